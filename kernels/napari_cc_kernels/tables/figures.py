"""Objects that a back end has found, and the sums over them that go beyond a tally."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from types import ModuleType
from typing import Any

import numpy as np

from ..calling.arrays import is_readable, near_zero, near_zero_bytes, to_backend, to_host
from ..calling.axes import Layout
from ..common import memory, visits
from ..common.types import Array
from .stats import Stats


@dataclass
class Figures:
    """Per-axis results have a row for each spatial axis, in the array's order."""

    backend: ModuleType
    objects: Any
    layout: Layout
    labels: Array  # flat, as unsigned integers on the back end
    basics: Stats  # the default columns
    first: np.ndarray  # each object's first pixel in the grid
    spacing: Sequence[float]  # for the calibrated surface area

    @property
    def ndim(self) -> int:
        return len(self.layout.spatial)

    @property
    def area(self) -> np.ndarray:
        return self.basics["area"]

    @cached_property
    def bounds(self) -> np.ndarray:
        """The starts, and the stops."""
        columns = [self.basics[f"bbox-{place}"] for place in range(2 * self.ndim)]
        return np.reshape(columns, (2, self.ndim, -1))

    @cached_property
    def _places(self) -> list[int]:
        """Which of the grid's z, y and x each spatial axis is."""
        order = sorted(self.layout.spatial, key=self.layout.thick.__contains__)
        return [3 - self.ndim + order.index(axis) for axis in self.layout.spatial]

    def _fold(self, visitor: visits.Visitor, *arguments: Any) -> np.ndarray:
        if len(self.first) == 0:
            return np.empty((visitor.sums + visitor.minima, 0))
        return to_host(self.backend.fold.fold(self.objects, visitor, *arguments)).T

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The sums of positions within each object's box, and of their products."""
        corners = np.zeros((len(self.first), 3), np.int64)
        corners[:, self._places] = self.bounds[0].T
        sums = self._fold(visits.MOMENTS, to_backend(corners, self.backend))
        products = np.array([[3, 4, 5], [4, 6, 7], [5, 7, 8]])[np.ix_(self._places, self._places)]
        return sums[self._places], sums[products]

    @cached_property
    def covariance(self) -> np.ndarray:
        """Of each object's pixel positions: (axis, axis, object)."""
        firsts, seconds = self.moments
        return (self.area * seconds - firsts * firsts[:, None]) / np.square(self.area, dtype=float)

    @cached_property
    def outline_sixths(self) -> np.ndarray:
        """Of a step of each outline: along the two axes, and diagonally."""
        sums = self._fold(visits.OUTLINE, self.labels, self.layout.grid)
        return sums[[*(place - 1 for place in self._places), 2]]

    @cached_property
    def surfaces(self) -> np.ndarray:
        """In pixels, and at `spacing`."""
        scales = np.ones((2, 3))
        scales[1, self._places] = self.spacing
        triangles, cubes = _cube_triangles(tuple(self._places))
        areas = np.empty((256, 2))
        for column, scale in enumerate(scales):
            sides = (triangles[:, 1:] - triangles[:, :1]) * scale
            each = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1) / 2
            areas[:, column] = np.bincount(cubes, each, 256)
        areas = to_backend(areas, self.backend)
        return self._fold(visits.SURFACE, self.labels, self.layout.grid, areas)

    def intensities(self, suffix: str, image: Array) -> list[dict[str, Any]]:
        """Columns for each channel of the image that `suffix` names. Channels come last."""
        layout, channels = self.layout, int(np.prod(image.shape[len(self.layout.shape) :]))
        order = (*layout.framing, *layout.spatial, *range(len(layout.shape), image.ndim))
        if not self.backend.ON_GPU:
            turned = image.transpose(order)
            copy = 0 if isinstance(turned, np.ndarray) and is_readable(turned) else image.nbytes
            memory.require(copy + near_zero_bytes(image.dtype) * image.size, "Reading", image.shape)
        pixels = to_backend(image.transpose(order), self.backend).ravel()
        dtype = pixels.dtype
        pixels, origin = near_zero(pixels, "intensity")
        return [
            self._channel(pixels, (which, channels), origin, dtype) for which in range(channels)
        ]

    def _channel(
        self, pixels: Array, channel: tuple[int, int], origin: int, dtype: np.dtype
    ) -> dict[str, Any]:
        typical = pixels[to_backend(self.first * channel[1] + channel[0], self.backend)]
        typical = np.nan_to_num(typical.astype(np.float64), nan=0, posinf=0, neginf=0)

        def fold(values: Array) -> np.ndarray:
            return self._fold(visits.INTENSITY, to_backend(values, self.backend), channel, typical)

        sums, area = fold(pixels), self.area
        total, least, most = sums[0], sums[6], -sums[7] + 0.0
        centres = np.array([self.basics[f"centroid-{axis}"] for axis in range(self.ndim)])
        with np.errstate(all="ignore"):
            mean = total / area + origin
            std = np.sqrt(np.maximum(sums[5] - sums[4] ** 2 / area, 0) / area)
            weighted = sums[1:4][self._places] + centres * area * float(origin)
            above_least = sums[4] / area + (to_host(typical) - least)
        if dtype.kind == "f":
            least, most = (
                np.where(np.isnan(sums[5]), np.nan, each) for each in (least + 0.0, most)
            )
        else:
            whole = np.uint64 if dtype == np.uint64 else np.int64
            exact = np.abs(total).max(initial=0) < 2**53
            parts = [total] if exact else [fold(pixels & 2**22 - 1)[0], fold(pixels >> 22)[0]]
            total = _exact_sums(parts, area, origin, whole)
            least, most = (each.astype(whole) + whole(origin) for each in (least, most))
        names = (
            "intensity_mean",
            "intensity_min",
            "intensity_max",
            "intensity_sum",
            "intensity_std",
        )
        columns = dict(zip(names, (mean, least, most, total, std), strict=True))
        return columns | {"weighted": weighted, "above_least": above_least}


def _exact_sums(parts: list[np.ndarray], area: np.ndarray, origin: int, dtype: Any) -> np.ndarray:
    """Exact sums, from those of each 22 bits of the pixels less `origin`."""
    if origin == 0 and len(parts) == 1:
        return parts[0].astype(dtype)
    whole = np.frompyfunc(int, 1, 1)
    sums = sum(whole(part) << 22 * place for place, part in enumerate(parts))
    return whole_sums(sums + area.astype(object) * origin, dtype)


def whole_sums(sums: np.ndarray, dtype: Any) -> np.ndarray:
    """From Python's integers."""
    try:
        return sums.astype(dtype)
    except OverflowError:
        raise OverflowError(
            f"an intensity_sum does not fit {np.dtype(dtype)}: convert the intensity to float"
        ) from None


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
