"""Erosion and dilation of label images, in which no object takes another's pixels."""

from collections.abc import Callable, Sequence
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from .calling.arguments import per_axis
from .calling.arrays import accept, elementwise, to_backend
from .calling.axes import Axes
from .calling.demand import Demand
from .calling.devices import checked_device, dispatch
from .calling.lazy import chunked, is_lazy
from .common.nearest import Search, grow_pixel, rays_of
from .common.per_pixel import keep_if_equal
from .common.pixels import as_pixels, unsigned_like
from .common.types import Array
from .morphology import Anchor
from .plans.sweeps import extreme, is_settled, sweeping_work
from .plans.window import Window, fit_window

_ONE_RAY, _COMPARE_ONE_ID = 2, 0.2  # nanoseconds for an average pixel, roughly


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
    options = (footprint, anchor, iterations, border, border_value, axes)
    window = fit_window(labels, *options)
    if is_lazy(labels):
        on_block = partial(_with_options, erode_labels, device=checked_device(device))
        return chunked("windows").filtered(on_block, labels, options, window, 1)
    window = window._replace(footprint=window.footprint.with_anchor_cell())

    def work(backend: ModuleType) -> Array:
        ids = _checked_ids(window.arrangement.flatten(labels, backend), window)
        result = extreme(ids, window, False, backend)
        if ids.dtype.kind != "b":
            most = extreme(ids, window, True, backend)
            pair = tuple(each.view(unsigned_like(ids.dtype)) for each in (result, most))
            backend.pixelwise.for_each(keep_if_equal, len(ids), pair, _COMPARE_ONE_ID)
        return window.arrangement.restore(result, labels)

    demand = Demand("Eroding", labels.nbytes, labels.nbytes, 2 * sweeping_work(labels, window))
    return dispatch(work, labels, device, demand)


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
    options = (footprint, anchor, iterations, border, border_value, axes)
    window = fit_window(labels, *options, interleave=False)
    window = window._replace(footprint=window.footprint.with_anchor_cell())
    slots = window.arrangement.slots
    given = per_axis("spacing", 1 if spacing is None else spacing, len(slots), zero=False)
    if is_lazy(labels):
        on_block = partial(
            _with_options, dilate_labels, spacing=given, device=checked_device(device)
        )
        return chunked("windows").filtered(on_block, labels, options, window, 1)
    steps = [given[slots.index(slot)] if slot in slots else 1 for slot in range(3)]
    rays = rays_of(window.footprint.cells, window.footprint.anchor, steps)

    def work(backend: ModuleType) -> Array:
        ids = _checked_ids(window.arrangement.flatten(labels, backend), window)
        if ids.dtype.kind == "b" or window.iterations == 0 or len(ids) == 0:
            return window.arrangement.restore(extreme(ids, window, True, backend), labels)
        search = Search(
            window.arrangement.grid, window.border, *(to_backend(part, backend) for part in rays)
        )
        for done in range(1, window.iterations + 1):
            before, ids = ids, _grow(ids, window, search, backend)
            if is_settled(before, ids, done, window.iterations):
                break
        return window.arrangement.restore(ids, labels)

    work_estimate = labels.size * len(rays[0]) * _ONE_RAY * min(iterations, sum(labels.shape))
    demand = Demand("Dilating", labels.nbytes, 3 * labels.size, work_estimate)
    return dispatch(work, labels, device, demand)


def _with_options(
    operation: Callable[..., Array], labels: Array, options: tuple, **more: Any
) -> Array:
    names = ("footprint", "anchor", "iterations", "border", "border_value", "axes")
    return operation(labels, **dict(zip(names, options, strict=True)), **more)


def _grow(ids: Array, window: Window, search: Search, backend: ModuleType) -> Array:
    """One iteration. A plain dilation first finds the pixels that are worth a search."""
    outside = np.zeros((1, 1), ids.dtype) if window.constants is None else window.constants
    mask = elementwise(lambda ids: ids != 0, np.empty_like(ids, bool), ids)
    reached = extreme(mask, window._replace(iterations=1, constants=outside != 0), True, backend)
    pixels = as_pixels(to_backend(ids, backend))
    foreground = backend.runs.foreground_bits(as_pixels(to_backend(mask, backend)), search.grid)
    constants = to_backend(outside.view(unsigned_like(ids.dtype)).ravel(), backend)
    result = np.empty_like(pixels.values)
    arguments = ((pixels.values, foreground, constants), reached, search, result)
    backend.pixelwise.for_each(grow_pixel, len(ids), arguments, len(search.rays) * _ONE_RAY)
    return result.view(ids.dtype)


def _checked_ids(ids: Array, window: Window) -> Array:
    """With every kind of background as plain 0, so that the ids' bits are in the ids' order."""
    if ids.dtype.kind == "f":
        ids = np.where(np.isnan(ids) | (ids == 0), ids.dtype.type(0), ids)
    for name, values in (("labels", ids), ("border_value", window.constants)):
        if values is not None and values.size and ids.dtype.kind in "if" and not values.min() >= 0:
            raise ValueError(f"{name} must hold no negative ids, got {values.min()}")
    return ids
