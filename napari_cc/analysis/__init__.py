"""The whole analysis on plain arrays: an image and a `Recipe` in, labels and a table out."""
