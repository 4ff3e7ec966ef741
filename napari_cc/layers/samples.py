"""Sample images for File > Open Sample. They ship inside scikit-image, so nothing is downloaded."""

from typing import Any

import skimage


def galaxies() -> list[tuple[Any, ...]]:
    """NASA's Hubble eXtreme Deep Field (public domain)."""
    return [(skimage.data.hubble_deep_field(), {"name": "galaxies", "rgb": True}, "image")]


def coins() -> list[tuple[Any, ...]]:
    """Greek coins from Pompeii, from the Brooklyn Museum (no known copyright restrictions)."""
    return [(skimage.data.coins(), {"name": "coins"}, "image")]
