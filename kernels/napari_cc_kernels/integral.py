"""Integral images (summed-area tables), and sums over boxes from them."""

import math
from collections.abc import Callable
from functools import cache, partial
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .calling.arguments import as_dtype, flag
from .calling.arrays import accept, is_raised, library_of, like, to_backend, value_range
from .calling.axes import Axes, Layout, layout_of, spatial_axes
from .calling.boxes import pixel_boxes
from .calling.demand import Demand
from .calling.devices import checked_device, dispatch, dispatcher
from .calling.lazy import chunked, is_lazy
from .calling.prepared import Form, Prepared, on_whole, prepared
from .common.corners import Table, sum_box
from .common.numbers import Summing, summable, summed_as
from .common.types import Array, Grid

Range = tuple[int, int]

_UINT32, _UINT64, _FLOAT64 = map(np.dtype, ["u4", "u8", "f8"])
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
    image, options = accept(image, "image"), (dtype, padded, squared, axes, device)
    if is_lazy(image):
        layout, dtype, padded, squared = _checked(Form.of(image), options)
        integral = chunked("integral").integral
        return integral(image, layout.spatial, dtype, padded, squared, checked_device(device))
    return prepared(_prepare, image, options)(image)


def _checked(form: Form, options: tuple[Any, ...]) -> tuple[Layout, np.dtype, bool, bool]:
    dtype, padded, squared, axes, _ = options
    layout = layout_of(form.shape, axes)
    padded = flag("padded", padded)
    squared = flag("squared", squared)
    count = math.prod(layout.lengths(layout.spatial))
    return layout, _table_dtype(form.dtype, dtype, count, squared), padded, squared


def _prepare(form: Form, options: tuple[Any, ...]) -> Prepared:
    layout, dtype, padded, squared = _checked(form, options)
    shape = tuple([n + (padded and axis in layout.spatial) for axis, n in enumerate(form.shape)])
    result, size = layout_of(shape, layout.spatial) if padded else layout, math.prod(shape)

    def on(backend: ModuleType) -> Prepared:
        if form.size == 0:
            return lambda image: np.zeros_like(image, dtype, shape=shape)
        grids = (layout.full_grid, result.full_grid)
        table_in = partial(_wrapping_table, grids, form.dtype, squared, backend)
        if dtype.kind == "f":
            on_flat = table_in(dtype)
        else:
            on_flat = _exact_table(table_in, (layout, result), form.dtype, dtype, squared)
        return on_whole(on_flat, layout.framing + layout.spatial, shape, form, backend)

    scratch = 8 * size * (dtype.itemsize < 4 or dtype == np.float32)
    demand = Demand("Integrating", size * dtype.itemsize, scratch, 0.3 * form.size)
    return dispatcher(on, form, options[-1], demand)


def _wrapping_table(
    grids: tuple[Grid, Grid],
    pixels: np.dtype,
    squared: bool,
    backend: ModuleType,
    dtype: np.dtype,
    narrow: bool = False,
) -> Prepared:
    """Integers are added up in 32 bits if `narrow`, and all else in 64."""
    sums = _FLOAT64 if dtype.kind == "f" else _UINT32 if narrow else _UINT64
    read, kind = summed_as(pixels, squared)
    integrate = backend.integral.prepare(Summing(*grids, kind, read, sums))
    made = dtype if dtype.itemsize == sums.itemsize else sums
    empty, size, widens = library_of(backend).empty, grids[1].size, read.itemsize > pixels.itemsize

    def table_of(image: Array) -> Array:
        table = empty(size, made)
        integrate(summable(image) if widens else image, table)
        return table if made is dtype else table.astype(dtype)

    return table_of


def _table_dtype(pixels: np.dtype, asked: object, count: int, squared: bool) -> np.dtype:
    if asked is not None:
        if pixels.kind == "f":
            return as_dtype("dtype", asked, "f", "a float dtype for a float image")
        return as_dtype("dtype", asked, "iuf", "an integer or float dtype")
    if pixels.kind in "if":
        return np.dtype(f"{pixels.kind}8")
    return np.dtype("u4" if _terms(_limits(pixels), squared)[1] * count < 2**32 else "u8")


def _exact_table(
    table_in: Callable[..., Prepared],
    layouts: tuple[Layout, Layout],
    pixels: np.dtype,
    dtype: np.dtype,
    squared: bool,
) -> Prepared:
    """Kernels wrap around, so this adds the cheapest proof at hand that they did not."""
    lengths, padded = (layout.lengths(layout.spatial) for layout in layouts)
    count, (low, high) = math.prod(lengths), _terms(_limits(pixels), squared)
    is_safe = cannot_overflow(pixels, count, squared, dtype)
    # If no step along the first axis can add a whole wrap, a wrap makes the far edge's sums fall.
    shows_at_edge = low == 0 and high * math.prod(lengths[1:]) <= _limits(dtype)[1]
    table_of = table_in(dtype, dtype.itemsize <= 4 and (is_safe or shows_at_edge))

    def checked(image: Array) -> Array:
        table = table_of(image)
        if shows_at_edge:
            edge = table.reshape(layouts[0].grid.frames, padded[0], -1)[..., -1]
            fits = not (edge[:, 1:] < edge[:, :-1]).any()
        else:
            fits = _always_fit(_terms(value_range(image), squared), count, dtype)
            fits = fits or not has_wrapped(table, table_in(_FLOAT64)(image))
        if not fits:
            raise overflow(dtype)
        return table

    return table_of if is_safe else checked


def overflow(dtype: np.dtype) -> OverflowError:
    wider = "a wider dtype" if dtype.itemsize < 8 else "dtype=float for rounded sums"
    return OverflowError(f"a sum of this image does not fit {dtype}: pass {wider}")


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
        sums, wrapped = library_of(backend).zeros(shape, wide), library_of(backend).zeros(1, bool)
        if sums.size and table.size:
            arguments = (flat, to_backend(boxes, backend), sums.reshape(-1), wrapped)
            backend.pixelwise.for_each(sum_box, sums.size, arguments, _SUM_ONE_BOX)
        if sums.dtype.kind != "f" and is_raised(wrapped):
            raise OverflowError(f"the sum over a box does not fit {sums.dtype}")
        return like(table, sums)

    demand = Demand("Summing boxes of", 8 * math.prod(shape), 0, 0)
    return dispatch(work, table, device, demand)
