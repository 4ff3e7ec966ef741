"""Means and thresholds over a window around each pixel.

Windows are summed one axis at a time. An axis is cut into blocks as long as the window, so each
window is the end of one block plus the start of the next (van Herk's idea for minima). As with an
integral image, the cost ignores the window's size. But nothing is subtracted, so a NaN or a huge
value reaches only its own windows, and every device adds in the same order. Small integers
add up exactly in any order, so on the CPU their windows just slide, in far less memory.
"""

import math
from collections.abc import Sequence
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from .calling.arguments import choice, finite, sizes
from .calling.arrays import accept, library_of, near_zero, near_zero_bytes, to_backend
from .calling.axes import Axes, Layout, layout_of, spatial_axes
from .calling.demand import Demand
from .calling.devices import checked_device, dispatcher
from .calling.lazy import chunked, is_lazy
from .calling.prepared import Form, Prepared, on_whole, prepared
from .common.borders import BORDERS, WRAP, padded_indices
from .common.local import Averaging, Rule, has_exact_sums
from .common.types import Array

METHODS = ("mean", "niblack", "sauvola")
_AVERAGE_ONE_PIXEL = 0.8  # nanoseconds for each axis and power, as fitted for `auto`
#: A window may be four times as long as its axis, or this long.
_ALWAYS_ALLOWED = 1024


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
    return _over_windows(accept(image, "image"), None, (size, border, axes, device))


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
    method, k = choice("method", method, METHODS), finite("k", k)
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
    return _over_windows(image, rule, (size, border, axes, device))


class _Windows(NamedTuple):
    layout: Layout
    sizes: dict[int, int]  # by axis
    border: int

    @property
    def sides(self) -> tuple[int, ...]:
        """For the axes of the layout's grid."""
        return tuple(self.sizes[axis] for axis in self.layout.thick) or (1,)


def _windows(image: Form, size: object, border: object, axes: Axes) -> _Windows:
    spatial = spatial_axes(axes, len(image.shape))
    sides = dict(zip(spatial, sizes("size", size, len(spatial)), strict=True))
    for axis, side in sides.items():
        if side > (most := max(4 * image.shape[axis], _ALWAYS_ALLOWED)):
            raise ValueError(
                f"size must be at most {most} on an axis of length {image.shape[axis]}, got {side}"
            )
    layout = layout_of(image.shape, spatial)
    border = BORDERS.index(choice("border", border, BORDERS[1:]))
    return _Windows(layout, sides, border)


def _over_windows(image: Array, threshold: Rule | None, options: tuple[Any, ...]) -> Array:
    """The mean of each window, or given a `threshold`, a mask."""
    if not is_lazy(image):
        return prepared(_prepare, image, options, threshold)(image)
    size, border, axes, device = options
    windows = _windows(Form.of(image), size, border, axes)
    reach = {axis: side // 2 for axis, side in windows.sizes.items()}
    on_block = partial(_over_block, windows, threshold, checked_device(device))
    dtype = np.float64 if threshold is None else bool
    return chunked("blocks").mapped(on_block, image, reach, dtype, windows.border == WRAP)


def _over_block(windows: _Windows, threshold: Rule | None, device: str, block: Array) -> Array:
    layout = layout_of(block.shape, windows.layout.spatial)
    return _averaging(Form.of(block), windows._replace(layout=layout), threshold, device)(block)


def _prepare(form: Form, options: tuple[Any, ...], threshold: Rule | None) -> Prepared:
    size, border, axes, device = options
    return _averaging(form, _windows(form, size, border, axes), threshold, device)


def _averaging(form: Form, windows: _Windows, threshold: Rule | None, device: object) -> Prepared:
    layout, sides = windows.layout, windows.sides
    dtype = np.dtype(np.float64 if threshold is None else bool)
    powers = 2 if threshold and (threshold.niblack or threshold.sauvola) else 1
    shape = (layout.grid.frames, *layout.grid[-len(sides) :])
    cost = form.size * _AVERAGE_ONE_PIXEL * (len(sides) * powers + 1)

    def on(backend: ModuleType) -> Prepared:
        if form.size == 0:
            return lambda image: np.empty_like(image, dtype)
        empty = library_of(backend).empty
        whole = (threshold or Rule())._replace(area=float(math.prod(sides)))
        reads = tuple(
            to_backend(padded_indices(n, side, windows.border), backend)
            for n, side in zip(shape[1:], sides, strict=True)
        )

        def average(image: Array) -> Array:
            (pixels, origin), out = near_zero(image.reshape(shape), "image"), empty(shape, dtype)
            rounding = 2.0**-52 * (2 if has_exact_sums(pixels, 1) else 2 + sum(sides))
            rule = whole._replace(origin=float(origin), rounding=rounding)
            backend.window_sums.average(Averaging(pixels, reads, powers, rule, out))
            return out

        return on_whole(average, layout.framing + layout.spatial, form.shape, form, backend)

    scratch = 16 * powers * min(sides[0], shape[1]) * math.prod(shape[2:])
    scratch += near_zero_bytes(form.dtype) * form.size
    return dispatcher(
        on, form, device, Demand("Averaging", form.size * dtype.itemsize, scratch, cost)
    )
