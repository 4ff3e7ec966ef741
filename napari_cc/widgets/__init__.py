"""The magicgui panels and their parts. The only code that uses Qt."""
