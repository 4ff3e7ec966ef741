"""Integral images (summed-area tables), and sums over boxes from them."""

import math
from functools import cache, lru_cache
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .calling.arguments import as_dtype, flag
from .calling.arrays import accept, like, to_backend, value_range
from .calling.axes import Axes, layout_of, spatial_axes
from .calling.boxes import pixel_boxes
from .calling.demand import Demand
from .calling.devices import checked_device, dispatch
from .calling.lazy import chunked, is_lazy
from .common.corners import Table, sum_box
from .common.numbers import summable
from .common.types import Array

Range = tuple[int, int]

_SUM_ONE_BOX = 15  # nanoseconds, roughly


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
    if is_lazy(image):
        integral = chunked("integral").integral
        return integral(image, layout.spatial, dtype, padded, squared, checked_device(device))
    shape = tuple(n + (padded and axis in layout.spatial) for axis, n in enumerate(image.shape))
    result = layout_of(shape, layout.spatial)

    def work(backend: ModuleType) -> Array:
        stack = layout.stack(image, backend).reshape(layout.full_grid)

        def table_in(sums: DTypeLike) -> Array:
            table = np.empty_like(stack, sums, shape=result.full_grid)
            if stack.size:
                backend.integral.integrate(*summable(stack, squared), table)
            else:
                table.fill(0)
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

    is_safe = cannot_overflow(stack.dtype, count, squared, dtype)
    low, high = _terms(_limits(stack.dtype), squared)
    step = high * math.prod(lengths[1:])  # the most that a step along the first axis adds
    narrow = dtype.itemsize <= 4 and (is_safe or (low == 0 and step <= limits[1]))
    sums = table_in(np.uint32 if narrow else np.uint64)
    table = sums.view(dtype) if sums.itemsize == dtype.itemsize else sums.astype(dtype)
    if stack.size == 0 or is_safe:
        return table
    if low == 0 and step <= limits[1]:
        # The sums at the far edge are the largest, and they fall only by wrapping.
        edge = table.reshape(len(table), table.shape[-len(lengths)], -1)[..., -1]
        fits = not (edge[:, 1:] < edge[:, :-1]).any()
    else:
        fits = _always_fit(_terms(value_range(stack), squared), count, dtype)
        fits = fits or not has_wrapped(table, table_in(np.float64))
    if not fits:
        raise overflow(dtype)
    return table


def overflow(dtype: np.dtype) -> OverflowError:
    wider = "a wider dtype" if dtype.itemsize < 8 else "dtype=float for rounded sums"
    return OverflowError(f"a sum of this image does not fit {dtype}: pass {wider}")


@lru_cache(maxsize=64)
def cannot_overflow(pixels: np.dtype, count: int, squared: bool, sums: np.dtype) -> bool:
    return _always_fit(_terms(_limits(pixels), squared), count, sums)


def _always_fit(terms: Range, count: int, sums: np.dtype) -> bool:
    least, most = _limits(sums)
    return least <= min(terms[0], 0) * count and terms[1] * count <= most


@cache
def _limits(dtype: np.dtype) -> Range:
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def _terms(values: Range, squared: bool) -> Range:
    return (0, max(values[0] ** 2, values[1] ** 2)) if squared else values


def has_wrapped(sums: Array, rounded: Array) -> bool:
    """A wrap moves an integer much further than rounding moves the same sum in float64."""
    rounded -= sums
    return bool((np.abs(rounded, out=rounded) > 2.0 ** (8 * sums.itemsize - 1)).any())


def box_sum(table: Array, boxes: Array, *, axes: Axes = None, device: str = "auto") -> Array:
    """Sum an image over boxes, from its integral image, at a cost that ignores their size.

    Parameters
    ----------
    table : array
        From `integral_image`, not padded.
    boxes : array
        A row for each box: the starts on each of `axes`, then the half-open stops. What lies
        outside the image adds nothing.
    axes : int or sequence of int, optional
        The table's spatial axes, by default all.
    device : {"auto", "cpu", "cuda"}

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
    boxes = pixel_boxes(boxes, len(spatial))
    if is_lazy(table):
        return chunked("integral").box_sum(table, boxes, spatial, checked_device(device))
    if table.dtype == np.float16:
        table = table.astype(np.float32)
    others = [axis for axis in range(table.ndim) if axis not in spatial]
    shape, wide = (len(boxes), *(table.shape[axis] for axis in others)), f"{table.dtype.kind}8"

    def work(backend: ModuleType) -> Array:
        # In its order in memory, a table that is only transposed needs no copy.
        order = sorted(range(table.ndim), key=lambda axis: -abs(table.strides[axis]))
        entries = to_backend(table.transpose(order), backend)
        steps = {axis: math.prod(entries.shape[n + 1 :]) for n, axis in enumerate(order)}
        frames = np.zeros(1, np.int64)
        for axis in others:
            frames = np.add.outer(frames, steps[axis] * np.arange(table.shape[axis])).ravel()
        flat = Table(
            entries.ravel(),
            (*(table.shape[axis] for axis in spatial), 1, 1)[:3],
            (*(steps[axis] for axis in spatial), 1, 1)[:3],
            to_backend(frames, backend),
        )
        sums, wrapped = (
            np.zeros_like(entries, wide, shape=shape),
            np.zeros_like(entries, bool, shape=1),
        )
        if sums.size and table.size:
            arguments = (flat, to_backend(boxes, backend), sums.reshape(-1), wrapped)
            backend.pixelwise.for_each(sum_box, sums.size, arguments, _SUM_ONE_BOX)
        if sums.dtype.kind != "f" and wrapped[0]:
            raise OverflowError(f"the sum over a box does not fit {sums.dtype}")
        return like(table, sums)

    demand = Demand("Summing boxes of", 8 * math.prod(shape), 0, 0)
    return dispatch(work, table, device, demand)
