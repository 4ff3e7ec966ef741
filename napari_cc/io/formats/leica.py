"""Leica LIF."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from napari_cc_kernels import Region

from ..scene import Planes, Scene, Scenes, by_position, known_axes
from ..units import in_one_unit

SUFFIXES = (".lif", ".lof", ".xlef")


@contextlib.contextmanager
def scenes(path: Path) -> Iterator[Scenes]:
    import liffile

    with liffile.LifFile(path) as file:
        images = [image for image in file.images if not image.is_flim]
        yield [each for image in images for each in by_position(image.name, _scene(image))]


def _scene(image: Any) -> Scene:
    leading = max(image.ndim - 2 - ("S" in image.dims), 0)

    def read(index: tuple[int, ...], region: Region) -> np.ndarray:
        return image.frame(**dict(zip(image.dims, index, strict=False)))[region]

    lengths = {
        axis: (float(places[-1] - places[0]) / (len(places) - 1), "m")
        for axis, places in image.coords.items()
        if axis in "ZYX"
    }
    names = [str(name) for name in image.coords.get("C", ())]
    pixels = Planes(image.shape, image.dtype, leading, read)
    return Scene(pixels, known_axes(image.dims, {"λ": "C"}), *in_one_unit(lengths, "µm"), names)
