"""What the panels are built from."""
