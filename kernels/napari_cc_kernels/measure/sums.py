"""The sums over each object's pixels that measurements are computed from.

Area, box and centroid come from labelling's accumulators. Each further kind of sum is declared as a
`Sums`: how to take it in memory, and how the shares of several chunks add up.
"""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from .. import _cpu
from .._arrays.axes import Layout
from .._arrays.kinds import (
    as_numbers,
    is_readable,
    native,
    near_zero,
    near_zero_bytes,
    to_backend,
    to_host,
)
from .._base import memory
from .._base.pixels import as_pixels
from .._base.types import Array
from .._cpu.pool import for_slices
from ..label.accumulators import Fields
from .by_id import measure_kernels
from .reductions import Reduction, add_intensity, add_moments, add_outline, add_surface


class Sums(NamedTuple):
    """Both functions give an array, or a dict of them, whose last axis counts the objects."""

    take: Callable[..., Any]  # from `ObjectSums`, and any further arguments
    #: From the `ObjectSums` of the pieces in all chunks, their sums, and the `ChunkedObjects`.
    merge: Callable[..., Any] = lambda pieces, sums, objects: objects.merged(sums)
    halo: int = 0  # how far `take` looks past an object's own pixels


@dataclass
class ObjectSums:
    """What a measurement is given. Lengths are in the unit of `spacing`.

    The last axis of each array counts the objects, and any before it the spatial axes.
    """

    layout: Layout
    fields: Fields
    table: np.ndarray  # of accumulators
    objects: Any = None  # in memory, `Objects`
    labels: Array = None  # flat on their back end, with all the pixels of a chunk's halo
    #: Intensity images, by the suffix of their columns.
    images: Mapping[str, Array] = field(default_factory=dict)
    calibration: Sequence[float] | None = None
    is_calibrated: bool = False
    channel: tuple[str, int] = ("", 0)  # the image and the channel that `intensity` is of
    origins: Any = None  # for the pieces in all chunks, where the block of each starts
    known: dict[Any, Any] = field(default_factory=dict)

    def sums(self, kind: Sums, *arguments: Any) -> Any:
        """Each kind is taken once, when it is first needed."""
        if (kind, *arguments) not in self.known:
            self.known[kind, *arguments] = kind.take(self, *arguments)
        return self.known[kind, *arguments]

    def reduce(self, reduction: Reduction, *arguments: Any) -> np.ndarray:
        """A row for each of the reduction's sums and minima."""
        if self.table.shape[1] == 0:
            return np.empty((reduction.sums + reduction.minima, 0))
        kernels = measure_kernels(self.backend)
        return to_host(kernels.reduce_runs(self.objects.runs, reduction, *arguments)).T

    @property
    def backend(self) -> ModuleType:
        return _cpu if self.objects is None else self.objects.backend

    @property
    def ndim(self) -> int:
        return len(self.layout.spatial)

    @property
    def spacing(self) -> np.ndarray:
        """The size of a pixel on each axis, as a column."""
        return np.array(self.calibration if self.is_calibrated else [1.0] * self.ndim)[:, None]

    @property
    def pixels(self) -> np.ndarray:
        """How many there are in each object."""
        return self.table[self.fields.area]

    @property
    def size(self) -> np.ndarray:
        """The length, area or volume."""
        return self.pixels * self.spacing.prod() if self.is_calibrated else self.pixels

    @property
    def starts(self) -> np.ndarray:
        """Of the bounding box, in pixels."""
        return self._by_axis(self.fields.start, 0)

    @property
    def stops(self) -> np.ndarray:
        return self._by_axis(self.fields.stop, 1)

    @property
    def centroid(self) -> np.ndarray:
        """In pixels. It takes the place of the sums of positions in the table."""
        if "centroid" not in self.known:
            self.known["centroid"] = _divide_in_place(
                self._by_axis(self.fields.moment, 0), self.pixels
            )
        return self.known["centroid"]

    @property
    def covariance(self) -> np.ndarray:
        """Of each object's pixel positions: (axis, axis, object)."""
        moments, count = self.sums(MOMENTS), self.pixels
        if "covariance" not in self.known:
            spread = count * moments["seconds"] - moments["firsts"] * moments["firsts"][:, None]
            self.known["covariance"] = spread / np.square(count, dtype=float)
        if not self.is_calibrated:
            return self.known["covariance"]
        return self.known["covariance"] * (self.spacing * self.spacing[:, None])

    @property
    def intensity(self) -> dict[str, np.ndarray]:
        """The "sum", "mean", "min", "max" and "std", and the sums of "weighted" positions."""
        suffix, channel = self.channel
        return {name: each[channel] for name, each in self.sums(INTENSITY, suffix).items()}

    @property
    def grid_axes(self) -> list[int]:
        """Which of a reduction's z, y and x each spatial axis is."""
        order = sorted(self.layout.spatial, key=self.layout.thick.__contains__)
        return [3 - self.ndim + order.index(axis) for axis in self.layout.spatial]

    def _by_axis(self, top: int, if_thin: int) -> np.ndarray:
        """The table has no rows for the axes of length 1."""
        rows = self.table[top : top + self.fields.ndim]
        if len(rows) == self.ndim:
            return rows
        every = np.full((self.ndim, rows.shape[1]), if_thin)
        every[[self.layout.spatial.index(axis) for axis in self.layout.thick]] = rows
        return every


def _divide_in_place(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    means = sums.view(np.float64)
    for_slices(lambda part: np.copyto(means[:, part], sums[:, part] / counts[part]), counts)
    return means


def _moments(objects: ObjectSums) -> dict[str, np.ndarray]:
    """The sums of positions within each object's box, and of their products."""
    corners, axes = np.zeros((len(objects.pixels), 3), np.int64), objects.grid_axes
    corners[:, axes] = objects.starts.T
    sums = objects.reduce(Reduction(add_moments, 9), to_backend(corners, objects.backend))
    products = np.array([[3, 4, 5], [4, 6, 7], [5, 7, 8]])[np.ix_(axes, axes)]
    return {"firsts": sums[axes], "seconds": sums[products]}


def _merged_moments(pieces: ObjectSums, sums: dict[str, np.ndarray], objects: Any) -> Any:
    """Each piece's are about its own corner, and move to that of its object."""
    shift = pieces.starts - objects.merged(pieces.starts, np.minimum)[:, objects.owners]
    firsts = sums["firsts"] + pieces.pixels.astype(float) * shift
    seconds = sums["seconds"] + firsts * shift[:, None] + shift * sums["firsts"][:, None]
    return {"firsts": objects.merged(firsts), "seconds": objects.merged(seconds)}


def _outline(objects: ObjectSums) -> np.ndarray:
    """Sixths of a step of each outline: along the two axes, and diagonally."""
    sums = objects.reduce(Reduction(add_outline, 3), _bits_of(objects), objects.layout.grid)
    return sums[[*(axis - 1 for axis in objects.grid_axes), 2]]


def _surface(objects: ObjectSums) -> np.ndarray:
    """The area of each surface: in pixels, and calibrated."""
    scales, areas = np.ones((2, 3)), np.empty((256, 2))
    scales[1, objects.grid_axes] = objects.calibration or 1
    triangles, cubes = _cube_triangles(tuple(objects.grid_axes))
    for column, scale in enumerate(scales):
        sides = (triangles[:, 1:] - triangles[:, :1]) * scale
        each = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1) / 2
        areas[:, column] = np.bincount(cubes, each, 256)
    arguments = (_bits_of(objects), objects.layout.grid, to_backend(areas, objects.backend))
    return objects.reduce(Reduction(add_surface, 2), *arguments)


def _bits_of(objects: ObjectSums) -> Array:
    return None if objects.labels is None else as_pixels(as_numbers(objects.labels)).values


@cache
def _cube_triangles(places: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """scikit-image's triangles for every kind of cube, in (z, y, x), and the cube of each."""
    from skimage.measure import marching_cubes

    triangles, cubes = [], []
    for cube in range(1, 255):
        corners = np.zeros((2, 2, 2))
        for x, z, y in itertools.product((0, 1), repeat=3):
            corners[z, y, x] = cube >> (4 * x + 2 * z + y) & 1
        points, faces, *_ = marching_cubes(corners.transpose(places), 0.5)
        triangles += list(points[:, np.argsort(places)][faces])
        cubes += [cube] * len(faces)
    return np.array(triangles, float), np.array(cubes)


def _intensity(objects: ObjectSums, suffix: str) -> dict[str, np.ndarray]:
    """With a first axis of channels."""
    layout, image, backend = objects.layout, objects.images[suffix], objects.backend
    channels = math.prod(image.shape[len(layout.shape) :])
    turned = image.transpose(*layout.order, *range(len(layout.shape), image.ndim))
    if not backend.ON_GPU:
        copy = 0 if isinstance(turned, np.ndarray) and is_readable(turned) else image.nbytes
        memory.require(copy + near_zero_bytes(image.dtype) * image.size, "Reading", image.shape)
    pixels, origin = near_zero(to_backend(turned, backend).ravel(), "intensity")
    each = [_channel(objects, pixels, (n, channels), origin, image.dtype) for n in range(channels)]
    return {name: np.stack([sums[name] for sums in each]) for name in (each[0] if each else ())}


def _channel(
    objects: ObjectSums, pixels: Array, channel: tuple[int, int], origin: int, dtype: np.dtype
) -> dict[str, np.ndarray]:
    """`origin` has been taken from the pixels."""
    first, backend, area = objects.table[objects.fields.first], objects.backend, objects.pixels
    typical = pixels[to_backend(first * channel[1] + channel[0], backend)]
    typical = np.nan_to_num(typical.astype(np.float64), nan=0, posinf=0, neginf=0)

    def reduce(values: Array) -> np.ndarray:
        arguments = (to_backend(values, backend), channel, typical)
        return objects.reduce(Reduction(add_intensity, 6, 2), *arguments)

    sums = reduce(pixels)
    total, least, most = sums[0], sums[6], -sums[7] + 0.0
    with np.errstate(all="ignore"):
        columns = {
            "mean": total / area + origin,
            "std": np.sqrt(np.maximum(sums[5] - sums[4] ** 2 / area, 0) / area),
            "weighted": sums[1:4][objects.grid_axes] + objects.centroid * area * float(origin),
            "mean_above_min": sums[4] / area + (to_host(typical) - least),
        }
    if dtype.kind == "f":
        least, most = (np.where(np.isnan(sums[5]), np.nan, each) for each in (least + 0.0, most))
    else:
        whole = np.uint64 if native(dtype) == np.uint64 else np.int64
        exact = np.abs(total).max(initial=0) < 2**53
        parts = [total] if exact else [reduce(pixels & 2**22 - 1)[0], reduce(pixels >> 22)[0]]
        total = _exact_sums(parts, area, origin, whole)
        least, most = (each.astype(whole) + whole(origin) for each in (least, most))
    return columns | {"sum": total, "min": least, "max": most}


@np.errstate(all="ignore")
def _merged_intensity(pieces: ObjectSums, sums: dict[str, np.ndarray], objects: Any) -> Any:
    """The variance is that within the pieces, plus that between their means."""
    merged, owners, sizes, parts = objects.merged, objects.owners, pieces.pixels, sums["sum"]
    least, total, area = merged(sums["min"], np.minimum), merged(parts), merged(sizes)
    if parts.dtype.kind != "f" and np.abs(parts.astype(float)).sum() > 2**62:
        total = _whole_sums(merged(parts.astype(object)), parts.dtype)
    above = (sums["min"] - least[:, owners]) + sums["mean_above_min"]
    between = above - (merged(sizes * above) / area)[:, owners]
    return {
        "sum": total,
        "mean": total / area,
        "min": least,
        "max": merged(sums["max"], np.maximum),
        "std": np.sqrt(merged(sizes * (sums["std"] ** 2 + between**2)) / area),
        "weighted": merged(sums["weighted"] + pieces.origins * parts.astype(float)[:, None]),
    }


def _exact_sums(parts: list[np.ndarray], area: np.ndarray, origin: int, dtype: Any) -> np.ndarray:
    """Exact sums, from those of each 22 bits of the pixels less `origin`."""
    if origin == 0 and len(parts) == 1:
        return parts[0].astype(dtype)
    whole = np.frompyfunc(int, 1, 1)
    sums = sum(whole(part) << 22 * place for place, part in enumerate(parts))
    return _whole_sums(sums + area.astype(object) * origin, dtype)


def _whole_sums(sums: np.ndarray, dtype: Any) -> np.ndarray:
    """Python's integers as `dtype`, which must hold them."""
    try:
        return sums.astype(dtype)
    except OverflowError:
        raise OverflowError(
            f"an intensity_sum does not fit {np.dtype(dtype)}: convert the intensity to float"
        ) from None


MOMENTS = Sums(_moments, _merged_moments)
OUTLINE = Sums(_outline, halo=2)
SURFACE = Sums(_surface, halo=1)
INTENSITY = Sums(_intensity, _merged_intensity)
