"""Erosion, dilation, and what is built from them.

`window.py` checks the arguments, `stencils.py` and `chords.py` turn the footprint into a program of
shifted minima, and `filters.py` plans and runs those on the tiles of `cpu.py` or `cuda/`.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from .._arrays.arguments import per_axis
from .._arrays.axes import Axes
from .._arrays.kinds import accept, is_lazy
from .._base.types import Array
from .filters import Chain, Terms, filtered
from .labels import dilated_labels, eroded_labels
from .quantized import Quantized
from .window import Options, checked_options

Anchor = int | Sequence[int] | None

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
    >>> import numpy as np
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
    >>> import numpy as np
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
    >>> import numpy as np
    >>> black_tophat(np.uint8([9, 9, 3, 9, 9]), [1, 1, 1])
    array([0, 0, 6, 0, 0], dtype=uint8)
    """
    options = (anchor, iterations, border, border_value, axes, device)
    return _apply((_CLOSING, _IMAGE), image, footprint, options)


def erode_labels(
    labels: Array,
    footprint: Array,
    *,
    anchor: Anchor = None,
    iterations: int = 1,
    border: str = "constant",
    border_value: Any = None,
    axes: Axes = None,
    device: str = "auto",
) -> Array:
    """Shrink each object by itself, also where two touch.

    A pixel keeps its id if the footprint around it covers only that id. The arguments are those of
    `erode`; ``border_value=0`` shrinks objects from the image's edge too.

    Examples
    --------
    >>> erode_labels([1, 1, 1, 2, 2, 2, 0], [1, 1, 1])
    array([1, 1, 0, 0, 2, 0, 0])
    """
    labels = accept(labels, "labels")
    options = checked_options(labels, footprint, anchor, iterations, border, border_value, axes)
    return _anywhere(eroded_labels, labels, options, device, 1)


def dilate_labels(
    labels: Array,
    footprint: Array,
    *,
    anchor: Anchor = None,
    iterations: int = 1,
    border: str = "constant",
    border_value: Any = None,
    spacing: float | Sequence[float] | None = None,
    axes: Axes = None,
    device: str = "auto",
) -> Array:
    """Grow objects into the background only.

    A background pixel takes the id of the nearest object under the footprint, and among equally
    near ones the lowest. The arguments are those of `erode`, and:

    Parameters
    ----------
    spacing : float, or one for each of `axes`, optional
        The size of a pixel, by which "nearest" is measured.

    Examples
    --------
    >>> dilate_labels([2, 0, 0, 0, 1, 0, 0, 0], [1, 1, 1, 1, 1])
    array([2, 2, 1, 1, 1, 1, 1, 0])
    """
    labels = accept(labels, "labels")
    options = checked_options(labels, footprint, anchor, iterations, border, border_value, axes)
    steps = per_axis("spacing", 1 if spacing is None else spacing, len(options.axes), zero=False)
    return _anywhere(partial(dilated_labels, tuple(steps)), labels, options, device, 1)


def _apply(terms: Terms, image: Any, footprint: object, arguments: tuple[Any, ...]) -> Any:
    anchor, iterations, border, border_value, axes, device = arguments
    if isinstance(image, Quantized):
        codes = None if border_value is None else image.codes_of("border_value", border_value)
        if image.scale < 0:  # the largest code is the least value
            terms = tuple(tuple(not maximum for maximum in chain) for chain in reversed(terms))
        values = _apply(terms, image.values, footprint, (*arguments[:3], codes, axes, device))
        if len(terms) == 1:
            return Quantized(values, image.scale, image.zero_point)
        return Quantized(values, abs(image.scale), 0)
    image = accept(image, "image")
    options = checked_options(image, footprint, anchor, iterations, border, border_value, axes)
    if not is_lazy(image):
        return filtered(terms, image, options, device)
    return _anywhere(partial(filtered, terms), image, options, device, max(map(len, terms)))


def _anywhere(
    operation: Callable[[Array, Options, str], Array],
    image: Array,
    options: Options,
    device: str,
    depth: int,
) -> Array:
    """In memory or in chunks. An iteration of `operation` applies the footprint `depth` times."""
    if not is_lazy(image):
        return operation(image, options, device)
    from . import dask

    return dask.filter_chunks(operation, image, options, device, depth)
