"""Erosion, dilation, and what is built from them."""

from collections.abc import Sequence
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from .calling.arrays import accept, elementwise, to_backend
from .calling.axes import Axes
from .calling.demand import Demand
from .calling.devices import dispatcher
from .calling.lazy import chunked, is_lazy
from .calling.prepared import Form, Prepared, on_whole, prepared
from .common.per_pixel import subtract, subtract_floats
from .common.types import Array, Filter
from .plans.filters import extreme, in_slabs, in_turn, into_new
from .plans.stencils import sweeping_work
from .plans.window import Cells, Window, cells_of, fit_window
from .quantized import Quantized

Anchor = int | Sequence[int] | None
#: The filters to apply in turn, each as whether it takes the maximum. A second one is mirrored.
Chain = tuple[bool, ...]
#: The result is the first, less the second if there is one.
Terms = tuple[Chain, ...]

_SUBTRACT_ONE_BYTE = 0.05  # nanoseconds, roughly
_WORTH_COPYING_IN_PARTS = 2**25  # bytes; at a quarter of this, parts take up to 14% longer
_IMAGE: Chain = ()
_EROSION, _DILATION = (False,), (True,)
_OPENING, _CLOSING = (False, True), (True, False)


def erode(
    image: Array,
    footprint: Array,
    *,
    anchor: Anchor = None,
    iterations: int = 1,
    border: str = "constant",
    border_value: Any = None,
    axes: Axes = None,
    device: str = "auto",
) -> Array:
    """Take the minimum over a footprint at each pixel.

    ``out[p]`` is the least ``image[p + q - anchor]`` over the footprint's true cells ``q``. A NaN
    among them gives NaN.

    Parameters
    ----------
    image : array or Quantized
        Of bool, integer or float dtype, on the host or the GPU.
    footprint : array
        With a dimension for each of `axes`, in their order. See `footprint`.
    anchor : sequence of int, optional
        The cell that lies on the output pixel. By default ``size // 2`` on each axis.
    iterations : int
        How many times to apply it; 0 gives a copy.
    border : {"constant", "replicate", "reflect", "reflect101", "wrap"}
        What lies outside: `numpy.pad`'s constant, edge, symmetric, reflect and wrap.
    border_value : number, or one for each channel, optional
        The constant. By default one that never wins.
    axes : int or sequence of int, optional
        The 1 to 3 spatial axes, by default all. Other axes hold independent frames.
    device : {"auto", "cpu", "cuda"}
        Where to compute. The result is the same.

    Returns
    -------
    array or Quantized
        Of the image's shape and dtype.

    Examples
    --------
    >>> erode([5, 3, 8, 9, 7], [1, 1, 1])
    array([3, 3, 3, 7, 7])
    """
    options = (anchor, iterations, border, border_value, axes, device)
    return _apply((_EROSION,), image, footprint, options)


def dilate(
    image: Array,
    footprint: Array,
    *,
    anchor: Anchor = None,
    iterations: int = 1,
    border: str = "constant",
    border_value: Any = None,
    axes: Axes = None,
    device: str = "auto",
) -> Array:
    """Take the maximum over a footprint at each pixel. The footprint is not mirrored.

    The arguments are those of `erode`.

    Examples
    --------
    >>> dilate([0, 0, 7, 0, 0], [1, 1])
    array([0, 0, 7, 7, 0])
    """
    options = (anchor, iterations, border, border_value, axes, device)
    return _apply((_DILATION,), image, footprint, options)


def opening(
    image: Array,
    footprint: Array,
    *,
    anchor: Anchor = None,
    iterations: int = 1,
    border: str = "constant",
    border_value: Any = None,
    axes: Axes = None,
    device: str = "auto",
) -> Array:
    """Erode, then dilate with the mirrored footprint: remove bright details smaller than it.

    The arguments are those of `erode`. Each of the two steps is repeated `iterations` times.

    Examples
    --------
    >>> opening([9, 0, 5, 5, 0], [1, 1], border_value=0)
    array([0, 0, 5, 5, 0])
    """
    options = (anchor, iterations, border, border_value, axes, device)
    return _apply((_OPENING,), image, footprint, options)


def closing(
    image: Array,
    footprint: Array,
    *,
    anchor: Anchor = None,
    iterations: int = 1,
    border: str = "constant",
    border_value: Any = None,
    axes: Axes = None,
    device: str = "auto",
) -> Array:
    """Dilate, then erode with the mirrored footprint: fill dark details smaller than it.

    The arguments are those of `erode`. Each of the two steps is repeated `iterations` times.

    Examples
    --------
    >>> closing([0, 0, 5, 0, 5, 0, 0], [1, 1])
    array([0, 0, 5, 5, 5, 0, 0])
    """
    options = (anchor, iterations, border, border_value, axes, device)
    return _apply((_CLOSING,), image, footprint, options)


def gradient(
    image: Array,
    footprint: Array,
    *,
    anchor: Anchor = None,
    iterations: int = 1,
    border: str = "constant",
    border_value: Any = None,
    axes: Axes = None,
    device: str = "auto",
) -> Array:
    """The dilation less the erosion: the range of values around each pixel.

    The arguments are those of `erode`. Nothing wraps around: int8, int16 and int32 give the next
    wider dtype and int64 gives uint64, and unsigned results stop at 0.

    Examples
    --------
    >>> gradient(np.int8([-100, 100, 100, 100]), [1, 1, 1])
    array([200, 200,   0,   0], dtype=int16)
    """
    options = (anchor, iterations, border, border_value, axes, device)
    return _apply((_DILATION, _EROSION), image, footprint, options)


def white_tophat(
    image: Array,
    footprint: Array,
    *,
    anchor: Anchor = None,
    iterations: int = 1,
    border: str = "constant",
    border_value: Any = None,
    axes: Axes = None,
    device: str = "auto",
) -> Array:
    """The image less its opening: the bright details smaller than the footprint.

    The arguments are those of `erode`. Nothing wraps around: int8, int16 and int32 give the next
    wider dtype and int64 gives uint64, and unsigned results stop at 0.

    Examples
    --------
    >>> white_tophat(np.uint8([3, 3, 9, 3, 3]), [1, 1, 1])
    array([0, 0, 6, 0, 0], dtype=uint8)
    """
    options = (anchor, iterations, border, border_value, axes, device)
    return _apply((_IMAGE, _OPENING), image, footprint, options)


def black_tophat(
    image: Array,
    footprint: Array,
    *,
    anchor: Anchor = None,
    iterations: int = 1,
    border: str = "constant",
    border_value: Any = None,
    axes: Axes = None,
    device: str = "auto",
) -> Array:
    """The closing less the image: the dark details smaller than the footprint.

    The arguments are those of `erode`. Nothing wraps around: int8, int16 and int32 give the next
    wider dtype and int64 gives uint64, and unsigned results stop at 0.

    Examples
    --------
    >>> black_tophat(np.uint8([9, 9, 3, 9, 9]), [1, 1, 1])
    array([0, 0, 6, 0, 0], dtype=uint8)
    """
    options = (anchor, iterations, border, border_value, axes, device)
    return _apply((_CLOSING, _IMAGE), image, footprint, options)


def _apply(terms: Terms, image: Any, footprint: object, options: tuple[Any, ...]) -> Array:
    if isinstance(image, Quantized):
        return _apply_to_codes(terms, image, footprint, options)
    image = accept(image, "image")
    if is_lazy(image):
        depth = max(map(len, terms))
        return chunked("windows").filtered(partial(_apply, terms), image, footprint, options, depth)
    return prepared(_prepare, image, options, cells_of(footprint), terms)(image)


def _apply_to_codes(
    terms: Terms, image: Quantized, footprint: object, options: tuple[Any, ...]
) -> Quantized:
    *others, border_value, axes, device = options
    codes = None if border_value is None else image.codes_of("border_value", border_value)
    if image.scale < 0:  # the largest code is the least value
        terms = tuple(tuple(not maximum for maximum in chain) for chain in reversed(terms))
    values = _apply(terms, image.values, footprint, (*others, codes, axes, device))
    if len(terms) == 1:
        return Quantized(values, image.scale, image.zero_point)
    return Quantized(values, abs(image.scale), 0)


def _prepare(form: Form, options: tuple[Any, ...], cells: Cells, terms: Terms) -> Prepared:
    *shaping, device = options
    window, dtype = fit_window(form, cells, shaping), form.dtype
    filters, depth = sum(map(len, terms)), max(map(len, terms))
    holds_more = filters > 1 or window.iterations > 1
    is_large_view = form.order == "" and form.nbytes >= _WORTH_COPYING_IN_PARTS
    made = dtype
    if len(terms) > 1 and dtype.kind == "i":
        made = np.dtype(f"i{2 * dtype.itemsize}" if dtype.itemsize < 8 else "u8")

    def on(backend: ModuleType) -> Prepared:
        build = partial(_combined, terms, dtype, backend)
        slabs = (
            in_slabs(build, window, depth, dtype, backend) if holds_more or is_large_view else None
        )
        on_flat = into_new(slabs or build(window), made, backend)
        in_parts = is_large_view and slabs is not None
        return on_whole(on_flat, window.arrangement.order, form.shape, form, backend, in_parts)

    output, work = form.size * made.itemsize, filters * sweeping_work(window, dtype)
    demand = Demand("Filtering", output, form.nbytes * holds_more, work)
    return dispatcher(on, form, device, demand)


def _combined(terms: Terms, dtype: np.dtype, backend: ModuleType, window: Window) -> Filter:
    def chained(chain: Chain) -> Filter:
        steps = [extreme(window, dtype, chain[0], backend)]
        steps += [extreme(window.mirrored(), dtype, maximum, backend) for maximum in chain[1:]]
        return in_turn(steps)

    if len(terms) == 1:
        return chained(terms[0])
    reverse = terms[0] == _IMAGE  # the other term is then the one to make in the result
    first, second = terms[::-1] if reverse else terms
    make_own = chained(first)
    make_other = into_new(chained(second), dtype, backend) if second else None

    def difference(image: Array, result: Array) -> bool:
        own = result.view(dtype) if result.itemsize == dtype.itemsize else np.empty_like(image)
        make_own(image, own)
        _subtract(own, make_other(image) if make_other else image, reverse, result, backend)
        return True

    return difference


def _subtract(own: Array, other: Array, reverse: bool, result: Array, backend: ModuleType) -> None:
    """`own - other` or the `reverse`, without wrapping. `own` is the result, if as wide."""
    kind, (a, b) = own.dtype.kind, (other, own) if reverse else (own, other)
    if result.itemsize > own.itemsize:
        elementwise(lambda a, b: a.astype(result.dtype) - b, result, a, b)
    elif kind == "b":
        elementwise(lambda a, b: np.logical_and(a, np.logical_not(b)), result, a, b)
    elif own.dtype == np.float16:  # which Numba lacks
        elementwise(np.subtract, own, a, b)
    else:  # the difference of two int64 always fits uint64, where their wrapped difference is exact
        function = subtract_floats if kind == "f" else subtract
        arguments = (own, to_backend(other, backend), reverse)
        backend.pixelwise.for_each(function, len(own), arguments, _SUBTRACT_ONE_BYTE * own.itemsize)
