"""Zeiss CZI."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from napari_cc_kernels import Region

from ..scene import Planes, Scene, Scenes, UnreadableError, by_position, known_axes
from ..units import in_one_unit

SUFFIXES = (".czi",)


@contextlib.contextmanager
def scenes(path: Path) -> Iterator[Scenes]:
    import czifile

    with czifile.CziFile(path) as file:
        if (
            max(file.header.directory_position, file.header.metadata_position)
            >= path.stat().st_size
        ):
            raise UnreadableError("it is cut short, as by an unfinished copy or download")
        yield [
            each
            for image in file.scenes.values()
            for each in by_position(image.name, _scene(image))
        ]


def _scene(image: Any) -> Scene:
    leading, (left, top, *_) = image.dims.index("Y"), image.bbox

    def read(index: tuple[int, ...], region: Region) -> np.ndarray:
        rows, columns, *samples = region
        place = {image.dims[axis]: image.start[axis] + n for axis, n in enumerate(index)}
        width, height = columns.stop - columns.start, rows.stop - rows.start
        box = (left + columns.start, top + rows.start, width, height)
        return image(**place, roi=box).asarray()[..., *samples]

    pixels = Planes(image.shape, image.dtype, leading, read)
    # A mosaic's plane can be far larger than memory.
    pixels.chunks = tuple(min(side, 4096) for side in pixels.chunks)
    lengths = {a: (step, image.coord_units.get(a)) for a, step in image.coord_scales.items()}
    return Scene(pixels, known_axes(image.dims), *in_one_unit(lengths, "µm"), list(image.channels))
