"""The work behind the Morphology, Crop, Integral Image and Masks panels."""
