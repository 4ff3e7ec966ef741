"""The pixels under a drawn shape, and their statistics."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from skimage.measure import grid_points_in_poly

from napari_cc_kernels import Region, Stats

from ..source import Source, blocks

#: In pixels. A centre this near a shape's edge is on it, whatever rounding did to the coordinates.
NEAR = 1e-3


class Patch(NamedTuple):
    number: int  # the shape's place in its layer, from 1
    region: Region
    plane: tuple[int, ...]  # the axes that the shape spans
    #: On those axes, from the region's start: a polygon, or the four corners around an ellipse.
    #: Empty if the shape is all of its region, or has no inside.
    outline: tuple[tuple[float, ...], ...] = ()
    is_ellipse: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(part.stop - part.start for part in self.region)

    def inside(self) -> np.ndarray:
        """Whether each pixel's centre is in the shape. It broadcasts to the region."""
        if not self.outline:
            return np.ones((1,) * len(self.region), bool)
        corners, lengths = np.array(self.outline), [self.shape[axis] for axis in self.plane]
        if self.is_ellipse:
            y, x = (
                grid - mid
                for grid, mid in zip(
                    np.ogrid[: lengths[0], : lengths[1]], corners.mean(0), strict=True
                )
            )
            (a, b), (c, d) = np.linalg.pinv((corners[[1, 3]] - corners[0]).T / 2)
            mask = (a * y + b * x) ** 2 + (c * y + d * x) ** 2 <= 1 + 1e-6
        else:
            mask = grid_points_in_poly(lengths, corners)
        return mask.reshape([n if axis in self.plane else 1 for axis, n in enumerate(self.shape)])


def statistics(source: Source, patch: Patch) -> list[tuple[int, float, float, float]]:
    """For each colour, the count, sum, mean and standard deviation. Integer sums are exact."""
    pixels = np.asarray(source.pixels[patch.region])
    if patch.outline:
        pixels = pixels[np.broadcast_to(patch.inside(), patch.shape)]
    channels = [pixels[..., colour] for colour in range(3)] if source.rgb else [pixels]
    return [_statistics(channel) for channel in channels]


def _statistics(values: np.ndarray) -> tuple[int, float, float, float]:
    if values.size == 0:
        return 0, 0, math.nan, math.nan
    with np.errstate(invalid="ignore", over="ignore"):
        total = sum(map(_sum, blocks(values, values.shape)))
        mean = total / values.size
        squares = sum(
            np.square(part - np.float64(mean)).sum() for part in blocks(values, values.shape)
        )
    return values.size, total, mean, math.sqrt(squares / values.size)


def _sum(values: np.ndarray) -> float:
    if values.dtype.kind == "f":
        return float(values.sum(dtype=float))
    if values.itemsize < 8:
        return int(values.sum(dtype=np.int64))
    return (int((values >> 32).sum()) << 32) + int((values & 2**32 - 1).sum())


def as_table(
    patches: Sequence[Patch], rows: Sequence[list[tuple[int, float, float, float]]], rgb: bool
) -> Stats:
    numbers = np.repeat([patch.number for patch in patches], 3 if rgb else 1)
    columns = {"shape": numbers} | ({"colour": np.tile([*"RGB"], len(patches))} if rgb else {})
    flat = [row for each in rows for row in each]
    for place, name in enumerate(["pixels", "sum", "mean", "std"]):
        columns[name] = np.array([row[place] for row in flat], object if name == "sum" else None)
    return Stats(columns)
