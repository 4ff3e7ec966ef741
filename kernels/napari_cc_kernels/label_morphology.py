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
from .calling.devices import dispatcher
from .calling.lazy import chunked, is_lazy
from .calling.prepared import Form, Prepared, on_whole, prepared
from .common.nearest import Objects, Search, chords_from, find_gap, grow_pixel
from .common.per_pixel import keep_if_equal
from .common.pixels import as_pixels, unsigned_like
from .common.types import Array, Filter
from .morphology import Anchor
from .plans.filters import extreme, in_slabs, into_new, repeated
from .plans.stencils import sweeping_work
from .plans.window import Cells, Window, cells_of, fit_window

_BOOL = np.dtype(bool)
_ONE_CHORD, _COMPARE_ONE_ID = 4, 0.2  # nanoseconds for an average pixel, roughly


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
    options = (anchor, iterations, border, border_value, axes, device)
    return _apply(_prepare_erosion, labels, footprint, options)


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
    options = (anchor, iterations, border, border_value, axes, device, spacing)
    return _apply(_prepare_dilation, labels, footprint, options)


def _apply(
    prepare: Callable[..., Prepared], labels: Array, footprint: object, options: tuple[Any, ...]
) -> Array:
    labels = accept(labels, "labels")
    if is_lazy(labels):
        return chunked("windows").filtered(partial(_apply, prepare), labels, footprint, options, 1)
    return prepared(prepare, labels, options, cells_of(footprint))(labels)


def _prepare_erosion(form: Form, options: tuple[Any, ...], cells: Cells) -> Prepared:
    *shaping, device = options
    window, dtype = _fitted(form, cells, shaping, interleave=True), form.dtype

    def where_uniform(backend: ModuleType, window: Window) -> Filter:
        least, bits = extreme(window, dtype, False, backend), unsigned_like(dtype)
        if dtype.kind == "b":
            return least
        most = into_new(extreme(window, dtype, True, backend), bits, backend)

        def run(ids: Array, result: Array) -> bool:
            least(ids, result)
            pair = (result.view(bits), most(ids))
            backend.pixelwise.for_each(keep_if_equal, len(ids), pair, _COMPARE_ONE_ID)
            return True

        return run

    def on(backend: ModuleType) -> Prepared:
        build = partial(where_uniform, backend)
        run = in_slabs(build, window, 1, dtype, backend) or build(window)
        return _on_ids(run, window, form, backend)

    demand = Demand("Eroding", form.nbytes, form.nbytes, 2 * sweeping_work(window, dtype))
    return dispatcher(on, form, device, demand)


def _prepare_dilation(form: Form, options: tuple[Any, ...], cells: Cells) -> Prepared:
    *shaping, device, spacing = options
    window = _fitted(form, cells, shaping, interleave=False)
    slots, iterations = window.arrangement.slots, window.iterations
    given = per_axis("spacing", 1 if spacing is None else spacing, len(slots), zero=False)
    steps = [given[slots.index(slot)] if slot in slots else 1 for slot in range(3)]
    chords = chords_from(window.footprint.cells, window.footprint.anchor, steps)

    def on(backend: ModuleType) -> Prepared:
        if form.dtype.kind == "b" or iterations == 0 or form.size == 0:
            return _on_ids(extreme(window, form.dtype, True, backend), window, form, backend)
        run = repeated(_growing(window, form.dtype, chords, backend), iterations)
        return _on_ids(run, window, form, backend)

    work = form.size * len(chords[0]) * _ONE_CHORD * min(iterations, sum(form.shape))
    return dispatcher(on, form, device, Demand("Dilating", form.nbytes, 3 * form.size, work))


def _fitted(form: Form, cells: Cells, shaping: list[Any], interleave: bool) -> Window:
    window = fit_window(form, cells, shaping, interleave=interleave)
    if window.constants is not None:
        _refuse_negative("border_value", window.constants)
    return window._replace(footprint=window.footprint.with_anchor_cell())


def _growing(
    window: Window, dtype: np.dtype, chords: tuple[np.ndarray, ...], backend: ModuleType
) -> Filter:
    """One iteration. A plain dilation first finds the pixels that are worth a search."""
    outside = np.zeros((1, 1), dtype) if window.constants is None else window.constants
    bits = unsigned_like(dtype)
    once = window._replace(iterations=1, constants=outside != 0)
    reach = into_new(extreme(once, _BOOL, True, backend), _BOOL, backend)
    constants, *parts = (
        to_backend(part, backend) for part in (outside.view(bits).ravel(), *chords)
    )
    search = Search(window.arrangement.grid, window.border, *parts)
    cost = len(chords[0]) * _ONE_CHORD

    def grow(ids: Array, result: Array) -> bool:
        mask = elementwise(lambda ids: ids != 0, np.empty_like(ids, bool), ids)
        foreground = backend.runs.foreground_bits(as_pixels(to_backend(mask, backend)), search.grid)
        own = as_pixels(to_backend(ids, backend)).values
        objects, gaps = Objects(own, foreground, constants, reach(mask)), mask.view(np.uint8)
        for_each = backend.pixelwise.for_each
        for_each(find_gap, len(ids), (objects, search, gaps), _ONE_CHORD)
        for_each(grow_pixel, len(ids), (objects, gaps, search, result.view(bits)), cost)
        return True

    return grow


def _on_ids(run: Filter, window: Window, form: Form, backend: ModuleType) -> Prepared:
    filtered = into_new(run, form.dtype, backend)

    def on_flat(ids: Array) -> Array:
        """With every kind of background as plain 0, the ids' bits are in the ids' order."""
        if ids.dtype.kind == "f":
            ids = np.where(np.isnan(ids) | (ids == 0), ids.dtype.type(0), ids)
        _refuse_negative("labels", ids)
        return filtered(ids)

    return on_whole(on_flat, window.arrangement.order, form.shape, form, backend)


def _refuse_negative(name: str, ids: Array) -> None:
    if ids.size and ids.dtype.kind in "if" and not ids.min() >= 0:
        raise ValueError(f"{name} must hold no negative ids, got {ids.min()}")
