"""Means and thresholds over a window around each pixel, and histograms for global thresholds.

Windows are summed one axis at a time. An axis is cut into blocks as long as the window, so each
window is the end of one block plus the start of the next (van Herk's idea for minima). As with an
integral image, the cost ignores the window's size. But nothing is subtracted, so a NaN or a huge
value reaches only its own windows, and every device adds in the same order. Small integers
add up exactly in any order, so on the CPU their windows just slide, in far less memory.
"""

import math
from collections.abc import Sequence
from functools import cache, partial
from types import ModuleType
from typing import Any

import numpy as np

from .._arrays.arguments import choice, finite, sizes
from .._arrays.axes import Axes, layout_of, spatial_axes
from .._arrays.devices import Cost, checked_device, dispatch
from .._arrays.kinds import (
    accept,
    is_lazy,
    library_of,
    near_zero,
    near_zero_bytes,
    to_backend,
    to_host,
    value_range,
)
from .._base.borders import BORDERS, WRAP
from .._base.scalars import summable
from .._base.types import Array
from . import cpu
from .bins import Bins
from .rule import Rule, Windows, has_exact_sums

LOCAL_METHODS = ("mean", "niblack", "sauvola")
_AVERAGE_ONE_PIXEL = 0.8  # nanoseconds for each axis and power, as fitted for `auto`
#: A window may be four times as long as its axis, or this long.
_ALWAYS_ALLOWED = 1024
FLOAT_BINS = 256
_MOST_INTEGER_BINS = 2**20


def box_mean(
    image: Array,
    size: int | Sequence[int],
    *,
    border: str = "reflect",
    axes: Axes = None,
    device: str = "auto",
) -> Array:
    """Average over a box around each pixel, at a cost that does not grow with the box.

    Parameters
    ----------
    image : array
        Of bool, integer or float dtype. A NaN affects only the boxes that hold it.
    size : int or sequence of int
        The box's side, for all of `axes` or for each. Its cell ``size // 2`` lies on the pixel.
    border : {"reflect", "reflect101", "replicate", "wrap"}
        As for `erode`.
    axes, device
        As for `label`.

    Returns
    -------
    array of float64

    Examples
    --------
    >>> box_mean([3, 0, 0, 6], 3)
    array([2., 1., 2., 4.])
    """
    return _over_windows(accept(image, "image"), None, size, border, axes, device)


def threshold_local(
    image: Array,
    size: int | Sequence[int],
    method: str = "mean",
    *,
    offset: float = 0,
    k: float = 0.2,
    r: float | None = None,
    border: str | None = None,
    axes: Axes = None,
    device: str = "auto",
) -> Array:
    """Mark the pixels above a threshold that follows the mean and spread of their surroundings.

    Parameters
    ----------
    image, size, axes, device
        As for `box_mean`. A pixel whose window holds NaN or infinity is background.
    method : {"mean", "niblack", "sauvola"}
        With the window's mean m and standard deviation s, the threshold is m, ``m - k * s`` or
        ``m * (1 + k * (s / r - 1))``.
    offset : float
        Is taken from the threshold.
    k : float
    r : float, optional
        The largest standard deviation to expect. By default half the range of an integer dtype,
        or 1 for floats.
    border : str, optional
        As for `box_mean`. By default scikit-image's: "reflect" for the mean, else "reflect101".

    Returns
    -------
    array of bool

    Examples
    --------
    >>> threshold_local([1, 5, 1, 7, 9, 7], 3)
    array([False,  True, False,  True,  True, False])
    """
    image = accept(image, "image")
    method, k = choice("method", method, LOCAL_METHODS), finite("k", k)
    if r is None:
        r = {"b": 0.5, "f": 1}.get(image.dtype.kind, (2 ** (8 * image.itemsize) - 1) / 2)
    if finite("r", r) <= 0:
        raise ValueError(f"r must be above 0, got {r!r}")
    if border is None:
        border = "reflect" if method == "mean" else "reflect101"
    weights = {
        "mean": {},
        "niblack": {"niblack": -k},
        "sauvola": {"gain": -k, "sauvola": k / float(r)},
    }
    rule = Rule(offset=finite("offset", offset), **weights[method])
    return _over_windows(image, rule, size, border, axes, device)


def _over_windows(
    image: Array, threshold: Rule | None, size: object, border: object, axes: Axes, device: str
) -> Array:
    """The mean of each window, or given a `threshold`, a mask."""
    spatial = spatial_axes(axes, image.ndim)
    sides = dict(zip(spatial, sizes("size", size, len(spatial)), strict=True))
    for axis, side in sides.items():
        if side > (most := max(4 * image.shape[axis], _ALWAYS_ALLOWED)):
            raise ValueError(
                f"size must be at most {most} on an axis of length {image.shape[axis]}, got {side}"
            )
    mode = BORDERS.index(choice("border", border, BORDERS[1:]))
    if not is_lazy(image):
        return _averaged(sides, mode, threshold, device, image)
    from .._dask.blocks import map_chunks

    reach = {axis: side // 2 for axis, side in sides.items()}
    on_block = partial(_averaged, sides, mode, threshold, checked_device(device))
    return map_chunks(
        on_block, image, reach, np.float64 if threshold is None else bool, mode == WRAP
    )


def _averaged(
    sizes: dict[int, int], border: int, threshold: Rule | None, device: str, image: Array
) -> Array:
    """For an image in memory, with the windows' `sizes` by axis."""
    layout, dtype = (
        layout_of(image.shape, tuple(sizes)),
        np.dtype(float if threshold is None else bool),
    )
    sides = tuple([sizes[axis] for axis in layout.thick]) or (1,)
    powers = 2 if threshold and (threshold.niblack or threshold.sauvola) else 1
    shape = (layout.grid.frames, *layout.grid[-len(sides) :])

    def work(backend: ModuleType) -> Array:
        if image.size == 0:
            return np.empty_like(image, dtype)
        pixels, origin = near_zero(layout.flatten(image, backend), "image")
        rounding = 2.0**-52 * (2 if has_exact_sums(pixels, 1) else 2 + sum(sides))
        rule = Rule(float(math.prod(sides)), float(origin), *(threshold or Rule())[2:6], rounding)
        out = library_of(backend).empty(image.size, dtype)
        _kernels(backend).average(Windows(shape, sides, border, powers, rule), pixels, out)
        return layout.unflatten(out, image)

    scratch = 16 * powers * min(sides[0], shape[1]) * math.prod(shape[2:])
    scratch += near_zero_bytes(image.dtype) * image.size
    nanoseconds = image.size * _AVERAGE_ONE_PIXEL * (len(sides) * powers + 1)
    return dispatch(
        work, image, device, Cost("Averaging", image.size * dtype.itemsize, scratch, nanoseconds)
    )


def finite_range(image: Array) -> tuple[Any, ...]:
    """The least and the greatest finite value, or nothing if there is none."""
    ends = value_range(image) if image.size else ()
    return ends if all(map(math.isfinite, ends)) else finite_range(image[np.isfinite(image)])


def bin_width(low: int, high: int) -> int:
    """Integers have a bin each, unless there are very many."""
    return (high - low) // _MOST_INTEGER_BINS + 1


def bin_counts(image: Array, low: Any, high: Any, device: str = "auto") -> np.ndarray:
    """The bins reach from `low` to `high`, which differ. Values in no bin are not counted."""
    if image.dtype.kind == "f":
        # The least span is for two denormal numbers, whose halves may be equal.
        bins = Bins(FLOAT_BINS, half_least=low / 2, half_span=(high / 2 - low / 2) or math.ulp(0))
    else:
        width = bin_width(low, high)
        bins = Bins((high - low) // width + 1, (low + 2**63) % 2**64 - 2**63, width)

    def work(backend: ModuleType) -> np.ndarray:
        pixels = summable(to_backend(image, backend).ravel())
        return to_host(_kernels(backend).count_bins(pixels, bins))[:-1]

    return dispatch(work, image, device, Cost("Counting", 0, 0, 0))


@cache
def _kernels(backend: ModuleType) -> ModuleType:
    if not backend.ON_GPU:
        return cpu
    from . import cuda

    return cuda
