"""Erosion, dilation, and what is built from them."""

from collections.abc import Sequence
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from .calling.arrays import accept, elementwise
from .calling.axes import Axes
from .calling.demand import Demand
from .calling.devices import checked_device, dispatch
from .calling.lazy import chunked, is_lazy
from .common.per_pixel import subtract
from .common.types import Array
from .plans.sweeps import extreme, sweeping_work
from .plans.window import Window, fit_window
from .quantized import Quantized

Anchor = int | Sequence[int] | None
#: The filters to apply in turn, each as whether it takes the maximum. A second one is mirrored.
Chain = tuple[bool, ...]

_SUBTRACT_ONE_BYTE = 0.05  # nanoseconds, roughly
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
    options = (footprint, anchor, iterations, border, border_value, axes)
    return _apply([_EROSION], image, options, device)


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
    options = (footprint, anchor, iterations, border, border_value, axes)
    return _apply([_DILATION], image, options, device)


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
    options = (footprint, anchor, iterations, border, border_value, axes)
    return _apply([_OPENING], image, options, device)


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
    options = (footprint, anchor, iterations, border, border_value, axes)
    return _apply([_CLOSING], image, options, device)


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
    options = (footprint, anchor, iterations, border, border_value, axes)
    return _apply([_DILATION, _EROSION], image, options, device)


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
    options = (footprint, anchor, iterations, border, border_value, axes)
    return _apply([_IMAGE, _OPENING], image, options, device)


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
    options = (footprint, anchor, iterations, border, border_value, axes)
    return _apply([_CLOSING, _IMAGE], image, options, device)


def _apply(terms: list[Chain], image: Any, options: tuple[Any, ...], device: str) -> Array:
    """The first of `terms`, less the second if there is one."""
    if isinstance(image, Quantized):
        return _apply_to_codes(terms, image, options, device)
    image = accept(image, "image")
    window = fit_window(image, *options)
    if is_lazy(image):
        on_block = partial(_apply, terms, device=checked_device(device))
        return chunked("windows").filtered(on_block, image, options, window, max(map(len, terms)))

    def work(backend: ModuleType) -> Array:
        flat = window.arrangement.flatten(image, backend)
        result, *others = (_chain(flat, chain, window, backend) for chain in terms)
        if others:
            result = _difference(result, others[0], terms.index(max(terms)), backend)
        return window.arrangement.restore(result, image)

    filters = sum(map(len, terms))
    scratch = image.nbytes * (filters > 1 or window.iterations > 1)
    demand = Demand("Filtering", image.nbytes, scratch, filters * sweeping_work(image, window))
    return dispatch(work, image, device, demand)


def _apply_to_codes(
    terms: list[Chain], image: Quantized, options: tuple[Any, ...], device: str
) -> Quantized:
    *others, border_value, axes = options
    codes = None if border_value is None else image.codes_of("border_value", border_value)
    if image.scale < 0:  # the largest code is the least value
        terms = [tuple(not maximum for maximum in chain) for chain in reversed(terms)]
    values = _apply(terms, image.values, (*others, codes, axes), device)
    if len(terms) == 1:
        return Quantized(values, image.scale, image.zero_point)
    return Quantized(values, abs(image.scale), 0)


def _chain(image: Array, chain: Chain, window: Window, backend: ModuleType) -> Array:
    for index, maximum in enumerate(chain):
        window = window._replace(footprint=window.footprint.mirrored()) if index else window
        image = extreme(image, window, maximum, backend)
    return image


def _difference(a: Array, b: Array, spare: int, backend: ModuleType) -> Array:
    """`a - b` without wrapping. Operand number `spare` is ours to overwrite."""
    kind, size = a.dtype.kind, a.dtype.itemsize
    if kind == "i" and size < 8:
        wider = np.dtype(f"i{2 * size}")
        return elementwise(lambda a, b: a.astype(wider) - b, np.empty_like(a, wider), a, b)
    result = (a, b)[spare]
    if kind == "b":
        return elementwise(lambda a, b: np.logical_and(a, np.logical_not(b)), result, a, b)
    if kind == "f":
        return elementwise(np.errstate(all="ignore")(np.subtract), result, a, b)
    # The difference of two int64 always fits uint64, where their wrapped difference is exact.
    arguments = (result, (b, a)[spare], bool(spare))
    backend.pixelwise.for_each(subtract, len(a), arguments, _SUBTRACT_ONE_BYTE * size)
    return result.view(f"u{size}")
