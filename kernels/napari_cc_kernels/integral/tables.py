"""Plan an integral image, make it, and prove that no sum has wrapped around."""

import math
from functools import cache, partial
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from .._arrays.axes import Layout, layout_of
from .._arrays.devices import Cost, dispatch
from .._arrays.kinds import library_of, native, value_range
from .._base.cache import cached_plan
from .._base.scalars import summable, summed_as
from .._base.types import Array
from . import cpu
from .summing import Summing

Range = tuple[int, int]

_UINT32, _UINT64, _FLOAT64 = map(np.dtype, ["u4", "u8", "f8"])


class TablePlan(NamedTuple):
    layout: Layout
    result: Layout  # larger, if it is padded
    dtype: np.dtype
    squared: bool
    summing: Summing
    may_wrap: bool
    #: If no step along the first axis can add a whole wrap, a wrap makes the far edge's sums fall.
    shows_at_edge: bool
    cost: Cost


@cached_plan
def plan_table(
    shape: tuple[int, ...],
    pixels: np.dtype,
    axes: tuple[int, ...],
    dtype: Any,
    padded: bool,
    squared: bool,
) -> TablePlan:
    """Integers are added up in 32 bits where the result and its check allow, and all else in 64."""
    layout, pixels = layout_of(shape, axes), native(pixels)
    result = layout_of(tuple(n + (padded and axis in axes) for axis, n in enumerate(shape)), axes)
    count, *rest = layout.lengths(layout.spatial)
    count *= math.prod(rest)
    if dtype is None and pixels.kind in "if":
        dtype = np.dtype(f"{pixels.kind}8")
    elif dtype is None:
        dtype = _UINT32 if cannot_overflow(pixels, count, squared, _UINT32) else _UINT64
    sums, may_wrap, shows_at_edge = _FLOAT64, False, False
    if dtype.kind != "f":
        low, high = _terms(_limits(pixels), squared)
        may_wrap = not cannot_overflow(pixels, count, squared, dtype)
        shows_at_edge = low == 0 and high * math.prod(rest) <= _limits(dtype)[1]
        sums = _UINT32 if dtype.itemsize <= 4 and (shows_at_edge or not may_wrap) else _UINT64
    read, kind = summed_as(pixels, squared)
    summing, size = Summing(layout.full_grid, result.full_grid, kind, read, sums), result.grid.size
    scratch = size * sums.itemsize * (dtype.itemsize != sums.itemsize)
    cost = Cost("Integrating", size * dtype.itemsize, scratch, 0.3 * layout.grid.size)
    return TablePlan(layout, result, dtype, squared, summing, may_wrap, shows_at_edge, cost)


def make_table(plan: TablePlan, image: Array, device: str) -> Array:
    """For an image in memory."""
    return dispatch(partial(_run, plan, image), image, device, plan.cost)


def _run(plan: TablePlan, image: Array, backend: ModuleType) -> Array:
    if image.size == 0:
        return np.zeros_like(image, plan.dtype, shape=plan.result.shape)
    flat, dtype = plan.layout.flatten(image, backend), plan.dtype
    table = _wrapping_table(plan.summing, flat, dtype, backend)
    if plan.may_wrap and not _fits(plan, flat, table, backend):
        raise overflow(dtype)
    return plan.result.unflatten(table, image)


def _wrapping_table(summing: Summing, flat: Array, dtype: np.dtype, backend: ModuleType) -> Array:
    is_direct = dtype.itemsize == summing.sums.itemsize
    table = library_of(backend).empty(summing.padded.size, dtype if is_direct else summing.sums)
    _kernels(backend).integrate(
        summing, flat if flat.dtype == summing.pixels else summable(flat), table
    )
    return table if is_direct else table.astype(dtype)


def _fits(plan: TablePlan, flat: Array, table: Array, backend: ModuleType) -> bool:
    """Kernels wrap around, so this is the cheapest proof at hand that they did not."""
    layout = plan.layout
    if plan.shows_at_edge:
        edge = table.reshape(layout.grid.frames, plan.result.shape[layout.spatial[0]], -1)[..., -1]
        return not (edge[:, 1:] < edge[:, :-1]).any()
    if _always_fit(_terms(value_range(flat), plan.squared), math.prod(layout.grid[1:]), plan.dtype):
        return True
    rounded = _wrapping_table(plan.summing._replace(sums=_FLOAT64), flat, _FLOAT64, backend)
    return not has_wrapped(table, rounded)


@cache
def _kernels(backend: ModuleType) -> ModuleType:
    if not backend.ON_GPU:
        return cpu
    from . import cuda

    return cuda


def overflow(dtype: np.dtype) -> OverflowError:
    wider = "a wider dtype" if dtype.itemsize < 8 else "dtype=float for rounded sums"
    return OverflowError(f"a sum of this image does not fit {dtype}: pass {wider}")


def cannot_overflow(pixels: np.dtype, count: int, squared: bool, sums: np.dtype) -> bool:
    return _always_fit(_terms(_limits(pixels), squared), count, sums)


def _always_fit(terms: Range, count: int, sums: np.dtype) -> bool:
    least, most = _limits(sums)
    return least <= min(terms[0], 0) * count and terms[1] * count <= most


def _limits(dtype: np.dtype) -> Range:
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def _terms(values: Range, squared: bool) -> Range:
    return (0, max(values[0] ** 2, values[1] ** 2)) if squared else values


def has_wrapped(sums: Array, rounded: Array) -> bool:
    """A wrap moves an integer much further than rounding moves the same sum in float64."""
    rounded -= sums
    return bool((np.abs(rounded, out=rounded) > 2.0 ** (8 * sums.itemsize - 1)).any())
