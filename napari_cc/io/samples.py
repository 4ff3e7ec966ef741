"""Sample images. They ship inside scikit-image, so nothing is downloaded."""

from pathlib import Path

import skimage

from .image_file import ImageFile


def galaxies() -> ImageFile:
    """NASA's Hubble eXtreme Deep Field (public domain)."""
    return ImageFile(skimage.data.hubble_deep_field(), "YXS", Path("galaxies"))


def coins() -> ImageFile:
    """Greek coins from Pompeii, from the Brooklyn Museum (no known copyright restrictions)."""
    return ImageFile(skimage.data.coins(), "YX", Path("coins"))
