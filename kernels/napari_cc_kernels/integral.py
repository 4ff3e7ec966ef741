"""Integral images (summed-area tables), and sums over boxes from them."""

import itertools
import math
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .calling.arguments import as_dtype, flag
from .calling.arrays import accept, like, value_range
from .calling.axes import Axes, layout_of, spatial_axes
from .calling.boxes import pixel_boxes
from .calling.demand import Demand
from .calling.devices import dispatch
from .common.numbers import summable
from .common.types import Array

Range = tuple[int, int]


def integral_image(
    image: Array,
    *,
    dtype: DTypeLike | None = None,
    padded: bool = False,
    squared: bool = False,
    axes: Axes = None,
    device: str = "auto",
) -> Array:
    """Sum, for each pixel, all pixels up to and including it on every spatial axis.

    Parameters
    ----------
    image : array
        Of bool, integer or float dtype, on the host or the GPU.
    dtype : dtype, optional
        By default float64 for floats and int64 for signed integers. Bool and unsigned images give
        uint32 if no image of their shape and dtype could overflow it, and otherwise uint64.
    padded : bool
        Add a leading zero on each spatial axis, as OpenCV does.
    squared : bool
        Sum the squares of the pixels.
    axes, device
        As for `label`.

    Returns
    -------
    array

    Raises
    ------
    OverflowError
        If a sum does not fit an integer dtype.

    Examples
    --------
    >>> integral_image([[1, 2], [3, 4]])
    array([[ 1,  3],
           [ 4, 10]])
    """
    image = accept(image, "image")
    layout = layout_of(image.shape, axes)
    padded, squared = flag("padded", padded), flag("squared", squared)
    lengths = layout.lengths(layout.spatial)
    dtype = _table_dtype(image.dtype, dtype, math.prod(lengths), squared)
    shape = tuple(n + (padded and axis in layout.spatial) for axis, n in enumerate(image.shape))
    result = layout_of(shape, layout.spatial)

    def work(backend: ModuleType) -> Array:
        stack = layout.stack(image, backend).reshape(layout.full_grid)

        def table_in(sums: DTypeLike) -> Array:
            table = np.empty_like(stack, sums, shape=result.full_grid)
            if stack.size:
                backend.integral.integrate(*summable(stack, squared), table)
            for axis in range(-len(lengths), 0) if padded else ():
                table.swapaxes(axis, 1)[:, 0] = 0
            return table

        if dtype.kind == "f":
            return result.unstack(table_in(np.float64).astype(dtype, copy=False), image)
        return result.unstack(_exact_table(table_in, stack, lengths, dtype, squared), image)

    size = math.prod(shape) * dtype.itemsize
    scratch = 8 * math.prod(shape) * (dtype.itemsize < 4 or dtype == np.float32)
    return dispatch(work, image, device, Demand("Integrating", size, scratch, 0.3 * image.size))


def _table_dtype(pixels: np.dtype, asked: object, count: int, squared: bool) -> np.dtype:
    if asked is not None:
        if pixels.kind == "f":
            return as_dtype("dtype", asked, "f", "a float dtype for a float image")
        return as_dtype("dtype", asked, "iuf", "an integer or float dtype")
    if pixels.kind in "if":
        return np.dtype(f"{pixels.kind}8")
    return np.dtype("u4" if _terms(_limits(pixels), squared)[1] * count < 2**32 else "u8")


def _exact_table(
    table_in: Any, stack: Array, lengths: tuple[int, ...], dtype: np.dtype, squared: bool
) -> Array:
    """Kernels wrap around, so this is the cheapest proof at hand that they did not."""
    count, limits = math.prod(lengths), _limits(dtype)

    def cannot_overflow(terms: Range) -> bool:
        return limits[0] <= min(terms[0], 0) * count and terms[1] * count <= limits[1]

    low, high = terms = _terms(_limits(stack.dtype), squared)
    step = high * math.prod(lengths[1:])  # the most that a step along the first axis adds
    narrow = dtype.itemsize <= 4 and (cannot_overflow(terms) or (low == 0 and step <= limits[1]))
    sums = table_in(np.uint32 if narrow else np.uint64)
    table = sums.view(dtype) if sums.itemsize == dtype.itemsize else sums.astype(dtype)
    if stack.size == 0 or cannot_overflow(terms):
        return table
    if low == 0 and step <= limits[1]:
        # The sums at the far edge are the largest, and they fall only by wrapping.
        edge = table.reshape(len(table), table.shape[-len(lengths)], -1)[..., -1]
        fits = not (edge[:, 1:] < edge[:, :-1]).any()
    else:
        fits = cannot_overflow(_terms(value_range(stack), squared))
        fits = fits or not _has_wrapped(table, table_in(np.float64))
    if not fits:
        wider = "a wider dtype" if dtype.itemsize < 8 else "dtype=float for rounded sums"
        raise OverflowError(f"a sum of this image does not fit {dtype}: pass {wider}")
    return table


def _limits(dtype: np.dtype) -> Range:
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def _terms(values: Range, squared: bool) -> Range:
    return (0, max(values[0] ** 2, values[1] ** 2)) if squared else values


def _has_wrapped(sums: Array, rounded: Array) -> bool:
    """A wrap moves an integer much further than rounding moves the same sum in float64."""
    rounded -= sums
    return bool((np.abs(rounded, out=rounded) > 2.0 ** (8 * sums.itemsize - 1)).any())


def box_sum(table: Array, boxes: Array, *, axes: Axes = None) -> Array:
    """Sum an image over boxes, from its integral image, at a cost that ignores their size.

    Parameters
    ----------
    table : array
        From `integral_image`, not padded. The work is done where it lies.
    boxes : array
        A row for each box: the starts on each of `axes`, then the half-open stops. What lies
        outside the image adds nothing.
    axes : int or sequence of int, optional
        The table's spatial axes, by default all.

    Returns
    -------
    array
        A sum for each box, followed by the table's other axes. Of int64, uint64 or float64.

    Examples
    --------
    >>> box_sum(integral_image([[1, 2], [3, 4]]), [[0, 1, 2, 2], [1, 0, 9, 9]])
    array([6, 7])
    """
    table = accept(table, "table")
    as_dtype("the dtype of table", table.dtype, "iuf", "an integer or float dtype")
    spatial = spatial_axes(axes, table.ndim)
    ndim, wide = len(spatial), np.dtype(f"{table.dtype.kind}8")
    moved = np.moveaxis(table, spatial, range(ndim))
    ends = pixel_boxes(boxes, ndim).clip(0, moved.shape[:ndim] * 2)
    sums = np.zeros_like(table, wide, order="C", shape=(len(ends), *moved.shape[ndim:]))
    rounded = sums.astype(np.float64)
    for starts in itertools.product((True, False), repeat=ndim):
        corner = ends[:, [axis + ndim * (not start) for axis, start in enumerate(starts)]]
        counts = corner.all(axis=1) & (ends[:, :ndim] < ends[:, ndim:]).all(axis=1)
        rows = like(table, np.flatnonzero(counts))
        values = moved[tuple(like(table, index - 1) for index in corner[counts].T)]
        add = np.subtract if sum(starts) % 2 else np.add
        for total in (sums, rounded):
            total[rows] = add(total[rows], values.astype(total.dtype))
    if wide.kind != "f" and _has_wrapped(sums, rounded):
        raise OverflowError(f"the sum over a box does not fit {wide}")
    return sums
