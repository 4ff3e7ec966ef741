"""What all else builds on: types, errors, limits, caches, and helpers for any kernel."""
