"""Erosion and dilation of label images, in which no object takes another's pixels."""

from dataclasses import dataclass
from functools import partial
from types import ModuleType

import numpy as np

from .._arrays.axes import Layout
from .._arrays.devices import Cost, dispatch
from .._arrays.kinds import elementwise, library_of, to_backend
from .._base.bits import unsigned
from .._base.cache import cached_plan
from .._base.jit import jitable
from .._base.pixels import as_pixels, unsigned_like
from .._base.types import Array
from .._cpu.copying import read_only
from .._cuda import transfer
from ..label.objects import label_kernels
from .filters import Filter, Job, memory_order, plan_filter, repeat, run_filter, run_job
from .nearest import LabelImage, Search, chords_from, find_gap, grow_pixel
from .stencils import sweeping_work
from .window import Options, Window, fit_window

_BOOL = np.dtype(bool)
_ONE_CHORD = 4  # nanoseconds for an average pixel, roughly


def eroded_labels(labels: Array, options: Options, device: str) -> Array:
    """A pixel keeps its id where the least and the greatest id around it are equal."""
    job = _erosion(labels.shape, labels.dtype, memory_order(labels) == "F", options)

    def work(backend: ModuleType) -> Array:
        return run_job(job, labels, backend, _flat_ids(labels, job.window.layout, backend))

    return dispatch(work, labels, device, job.cost)


@cached_plan
def _erosion(shape: tuple[int, ...], dtype: np.dtype, is_fortran: bool, options: Options) -> Job:
    window = _for_ids(fit_window(shape, dtype, options, is_fortran))
    terms = ((False,),) if dtype.kind == "b" else ((False,), (True,))
    size = window.grid.size * dtype.itemsize
    cost = Cost("Eroding", size, size, 2 * sweeping_work(window))
    return Job(window, terms, window.dtype, cost, False, keep_if_equal)


@jitable
def keep_if_equal(at: int, a: Array, b: Array) -> None:
    at = unsigned(at)
    a[at] = a[at] if a[at] == b[at] else a.dtype.type(0)


@dataclass(frozen=True, eq=False)
class _Dilation:
    window: Window
    chords: tuple[np.ndarray, np.ndarray]
    cost: Cost


def dilated_labels(
    spacing: tuple[float, ...], labels: Array, options: Options, device: str
) -> Array:
    job = _dilation(labels.shape, labels.dtype, memory_order(labels) == "F", options, spacing)
    window = job.window

    def work(backend: ModuleType) -> Array:
        ids = _flat_ids(labels, window.layout, backend)
        result, (plain, outside, search) = (
            library_of(backend).empty_like(ids),
            _growing(job, backend, backend.plan_key()),
        )
        if search is None:
            run_filter(plain, ids, result, backend)
        else:
            repeat(
                [partial(_grow, plain, outside, search, backend)], window.iterations, ids, result
            )
        return window.layout.unflatten(result, labels)

    return dispatch(work, labels, device, job.cost)


@cached_plan
def _dilation(
    shape: tuple[int, ...],
    dtype: np.dtype,
    is_fortran: bool,
    options: Options,
    spacing: tuple[float, ...],
) -> _Dilation:
    window = _for_ids(fit_window(shape, dtype, options, is_fortran, interleave=False))
    steps = [spacing[window.slots.index(slot)] if slot in window.slots else 1 for slot in range(3)]
    chords, size = (
        chords_from(window.footprint.cells, window.footprint.anchor, steps),
        window.grid.size,
    )
    work = size * len(chords[0]) * _ONE_CHORD * min(window.iterations, sum(shape))
    return _Dilation(window, chords, Cost("Dilating", size * dtype.itemsize, 3 * size, work))


@cached_plan
def _growing(job: _Dilation, backend: ModuleType, key: int) -> tuple[Filter, Array, Search | None]:
    """A plain dilation; and if that is not enough, the ids outside the image and the search."""
    window = job.window
    if window.dtype.kind == "b" or window.iterations == 0 or window.grid.size == 0:
        return plan_filter(window, True, backend), None, None
    outside = np.zeros((1, 1), window.dtype) if window.constants is None else window.constants
    reach = plan_filter(
        window._replace(dtype=_BOOL, iterations=1, constants=outside != 0), True, backend
    )
    move = transfer.resident if backend.ON_GPU else read_only
    constants, *chords = map(move, (outside.view(unsigned_like(window.dtype)).ravel(), *job.chords))
    return reach, constants, Search(window.grid, window.border, *chords)


def _grow(
    reach: Filter, outside: Array, search: Search, backend: ModuleType, ids: Array, result: Array
) -> bool:
    """One iteration. A plain dilation first finds the pixels that are worth a search."""
    mask = elementwise(lambda ids: ids != 0, np.empty_like(ids, bool), ids)
    packed = label_kernels(backend).foreground_bits(
        as_pixels(to_backend(mask, backend)), search.grid
    )
    own, reached = as_pixels(to_backend(ids, backend)).values, np.empty_like(mask)
    run_filter(reach, mask, reached, backend)
    image, gaps = LabelImage(own, packed, outside, reached), mask.view(np.uint8)
    backend.for_each(find_gap, len(ids), (image, search, gaps), _ONE_CHORD)
    arguments = (image, gaps, search, result.view(own.dtype))
    backend.for_each(grow_pixel, len(ids), arguments, len(search.chords) * _ONE_CHORD)
    return True


def _for_ids(window: Window) -> Window:
    if window.constants is not None:
        _refuse_negative("border_value", window.constants)
    return window._replace(footprint=window.footprint.with_anchor_cell())


def _flat_ids(labels: Array, layout: Layout, backend: ModuleType) -> Array:
    """With every kind of background as plain 0, the ids' bits are in the ids' order."""
    ids = layout.flatten(labels, backend)
    if ids.dtype.kind == "f":
        ids = np.where(np.isnan(ids) | (ids == 0), ids.dtype.type(0), ids)
    _refuse_negative("labels", ids)
    return ids


def _refuse_negative(name: str, ids: Array) -> None:
    if ids.size and ids.dtype.kind in "if" and not ids.min() >= 0:
        raise ValueError(f"{name} must hold no negative ids, got {ids.min()}")
