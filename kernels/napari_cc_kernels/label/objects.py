"""The objects of an image in memory, held as runs on a back end.

`dask.ChunkedObjects` has the same `total`, `accumulate`, `paint` and `fill` for a chunked image.
"""

from dataclasses import dataclass
from functools import cache, partial
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from .. import _cpu
from .._arrays.axes import Layout
from .._arrays.devices import Cost
from .._arrays.kinds import elementwise, is_readable, to_backend
from .._base import memory
from .._base.bits import unsigned
from .._base.jit import jitable
from .._base.pixels import as_pixels, unsigned_like
from .._base.types import Array
from . import cpu
from .accumulators import Fields
from .cpu.pack import sample_run_density

_ONE_RUN = 4.5  # nanoseconds on one core; see docs/performance.md
_SAMPLES, _SAMPLE_LENGTH = 32, 64


class Adjacency(NamedTuple):
    """Which neighbouring pixels belong together."""

    steps: int  # the most axes along which they may differ
    by_value: bool = False
    background: bool = False  # the objects are the gaps in the foreground


@dataclass
class Objects:
    """Objects are numbered from 0. Tables and values are on the back end."""

    image: Array
    flat: Array  # the image on the back end
    layout: Layout
    backend: ModuleType
    runs: Any  # the back end's `GroupedRuns`

    @property
    def total(self) -> int:
        """On a GPU, this waits for the kernels."""
        return self.runs.total

    def require(self, bytes_each: int, *, paints: bool = True) -> None:
        """Refuse unless the host has so many bytes for each object, and for any label image."""
        size = bytes_each * self.total + 4 * self.flat.size * (paints and not self.backend.ON_GPU)
        if size > memory.ALWAYS_FITS:
            memory.require(size, f"Holding the {self.total:,} objects of", self.layout.shape)

    def accumulate(self, fields: Fields) -> Array:
        """The table that `fields` describes."""
        return label_kernels(self.backend).accumulate(self.runs, fields)

    def numbered(self, dtype: np.dtype, ids: Array | None = None) -> Array:
        """The flat image in which object `k` has `ids[k]`, by default `k + 1`."""
        return label_kernels(self.backend).paint(self.runs, ids, dtype)

    def paint(self, values: Array) -> Array:
        """An image like the input, in which each object has its value and all else is 0."""
        return self.layout.unflatten(self._painted(values), self.image)

    def fill(self, values: Array | None) -> Array:
        """The input, with each of these gaps in it set to its value if that is given and not 0."""
        if values is None:
            size = 0 if self.backend.ON_GPU else self.flat.nbytes
            memory.require(size, "Copying", self.layout.shape)
            return self.layout.unflatten(self.flat.copy(), self.image)
        result, bits = self._painted(values), unsigned_like(values.dtype)
        if values.dtype.kind == "b":
            elementwise(np.logical_or, result, result, self.flat)
        else:
            arguments = (result.view(bits), self.flat.view(bits))
            self.backend.for_each(copy_where_zero, len(result), arguments, 0.1 * bits.itemsize)
        return self.layout.unflatten(result, self.image)

    def _painted(self, values: Array) -> Array:
        bits = to_backend(values.view(unsigned_like(values.dtype)), self.backend)
        return self.numbered(bits.dtype, bits).view(values.dtype)


@jitable
def copy_where_zero(at: int, target: Array, source: Array) -> None:
    painted, original = target[unsigned(at)], source[unsigned(at)]
    target[unsigned(at)] = painted if painted else original


@cache
def label_kernels(backend: ModuleType) -> ModuleType:
    if not backend.ON_GPU:
        return cpu
    from . import cuda

    return cuda


def components(
    image: Array, layout: Layout, adjacency: Adjacency, backend: ModuleType, flat: Array = None
) -> Objects:
    """The connected components of an image that is not empty, in raster order."""
    flat = layout.flatten(image, backend) if flat is None else flat
    pixels = as_pixels(flat).inverted() if adjacency.background else as_pixels(flat)
    runs = label_kernels(backend).connect(pixels, layout.grid, adjacency.steps, adjacency.by_value)
    return Objects(image, flat, layout, backend, runs)


def cost_of_runs(purpose: str, layout: Layout, output: int, per_pixel: float = 0.2) -> Cost:
    """The cost of an operation whose work follows the number of runs."""
    size, density = layout.grid.size, partial(_run_density, layout)
    return Cost(purpose, output, size // 2, size * per_pixel, size * _ONE_RUN, density)


def _run_density(layout: Layout, image: np.ndarray) -> float:
    """Runs for each pixel, from short samples at scattered places."""
    pixels, length = layout.transposed(image), _SAMPLE_LENGTH + 1
    step = int(image.size / (_SAMPLES + 0.618))  # the fraction spreads them across the rows
    if not is_readable(pixels):
        places = np.arange(_SAMPLES)[:, None] * step + np.arange(min(length, step))
        pixels, step = pixels.flat[places], length
    sample = as_pixels(to_backend(pixels, _cpu))
    return sample_run_density(sample, max(step, length), _SAMPLE_LENGTH)
