"""A module for each file format. Its `scenes(path)` opens the file and lists the images in it."""
