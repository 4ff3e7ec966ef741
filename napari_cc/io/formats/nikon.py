"""Nikon ND2."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from napari_cc_kernels import Region

from ..scene import UNNAMED, Planes, Scene, Scenes, UnreadableError, by_position, known_axes
from ..units import in_one_unit

SUFFIXES = (".nd2",)


@contextlib.contextmanager
def scenes(path: Path) -> Iterator[Scenes]:
    import nd2

    with nd2.ND2File(path) as file:
        shape, leading = file.shape, sum(axis not in "CYXS" for axis in file.sizes)
        if file.attributes.sequenceCount < math.prod(shape[:leading]):
            raise UnreadableError("planes are missing from it, as when an acquisition is stopped")

        def read(index: tuple[int, ...], region: Region) -> np.ndarray:
            number = np.ravel_multi_index(index, shape[:leading]) if index else 0
            return file.read_frame(number).reshape(shape[leading:])[region]

        channels = getattr(file.metadata, "channels", None) or []
        is_known = channels[0].volume.axesCalibrated if channels else (False,) * 3
        lengths = {
            axis: (step, "µm")
            for axis, step, known in zip("XYZ", file.voxel_size(), is_known, strict=True)
            if known
        }
        scene = Scene(
            Planes(shape, file.dtype, leading, read),
            known_axes(list(file.sizes), {"U": UNNAMED}),
            *in_one_unit(lengths),
            [each.channel.name for each in channels],
        )
        yield by_position("position", scene)
