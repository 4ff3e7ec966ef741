"""The Morphology panel."""
