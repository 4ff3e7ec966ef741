import numpy as np
import pytest
from napari.components import ViewerModel


@pytest.fixture
def viewer():
    return ViewerModel()


@pytest.fixture
def image(viewer):
    """A dim object on pixels 1..2 × 2..5, and a bright one on pixel (6, 8)."""
    pixels = np.zeros((8, 10), np.uint8)
    pixels[1:3, 2:6], pixels[6, 8] = 150, 200
    return viewer.add_image(pixels, name="cells")
