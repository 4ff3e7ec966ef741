"""Plan a filter, or the difference of two, for one back end, and run the plan."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from types import ModuleType
from typing import NamedTuple

import numpy as np

from .._arrays.devices import Cost, dispatch
from .._arrays.kinds import elementwise, library_of, to_backend, to_host
from .._base.bits import unsigned
from .._base.borders import WRAP
from .._base.cache import cached_plan
from .._base.jit import jitable
from .._base.pixels import unsigned_like
from .._base.types import Array
from . import cpu
from .keys import coding_for
from .stencils import rounds_of, sweeping_work
from .tiles import Mask, Sweep
from .window import Options, Window, fit_window

#: The filters to apply in turn, each as whether it takes the maximum. A second one is mirrored.
type Chain = tuple[bool, ...]
#: The result is the first chain's, less the second's if there is one.
type Terms = tuple[Chain, ...]

#: Smaller images are done before a look at their values would be.
_WORTH_SAMPLING, _SAMPLES = 2**18, 1021
_WORTH_COPYING_IN_PARTS = 2**25  # bytes; at a quarter of this, parts take up to 14% longer
_SLABS = 4
#: The most that a slab's halos may add to it.
_MOST_OVERLAP = 1 / 16
_COMBINE_ONE_BYTE = 0.05  # nanoseconds, roughly


class Filter(NamedTuple):
    """One erosion or dilation: its sweeps one after another, and all that `repeats` times."""

    window: Window
    sweeps: tuple[Sweep, ...]  # none for a plain copy
    repeats: int
    may_be_mask: bool  # worth a look at whether it could be done 64 pixels at a time


class Slab(NamedTuple):
    """Some rows of the flat image, from `first` to `stop`. Those before `start` are only halo."""

    first: int
    start: int
    stop: int
    terms: tuple[tuple[Filter, ...], ...]


@dataclass(frozen=True, eq=False)
class Job:
    """A call, as far as it can be planned before its back end is known."""

    window: Window
    terms: Terms
    dtype: np.dtype  # of the result
    cost: Cost
    copies_in_parts: bool  # the image has to be copied, and is large
    #: For two terms, what to do in place of subtracting: a function for `for_each`.
    combine: Callable[..., None] | None = None


def filtered(terms: Terms, image: Array, options: Options, device: str) -> Array:
    job = _job(terms, image.shape, image.dtype, memory_order(image), options)
    return dispatch(partial(run_job, job, image), image, device, job.cost)


def memory_order(image: Array) -> str:
    """ "C" or "F", or else "" for an array that has to be copied."""
    flags = image.flags
    if flags.c_contiguous:
        return "C" if image.dtype.isnative else ""
    return "F" if flags.f_contiguous else ""


@cached_plan
def _job(
    terms: Terms, shape: tuple[int, ...], dtype: np.dtype, order: str, options: Options
) -> Job:
    window = fit_window(shape, dtype, options, order == "F")
    made, size, filters = window.dtype, window.grid.size, sum(map(len, terms))
    if len(terms) > 1 and dtype.kind == "i":
        made = np.dtype(f"i{2 * dtype.itemsize}" if dtype.itemsize < 8 else "u8")
    scratch = size * dtype.itemsize * (filters > 1 or window.iterations > 1)
    cost = Cost("Filtering", size * made.itemsize, scratch, filters * sweeping_work(window))
    return Job(
        window, terms, made, cost, not order and size * dtype.itemsize >= _WORTH_COPYING_IN_PARTS
    )


def plan_filter(window: Window, maximum: bool, backend: ModuleType) -> Filter:
    """The minimum or the maximum over `window`."""
    dtype, grid = window.dtype, window.grid
    if window.iterations == 0 or grid.size == 0:
        return Filter(window, (), 1, False)
    stencils, repeats = rounds_of(window)
    constants = _never_winning(dtype, maximum) if window.constants is None else window.constants
    shared = (
        grid,
        window.step,
        window.border,
        coding_for(dtype, maximum),
        constants.view(unsigned_like(dtype)),
    )
    is_worth_packing = stencils[0].program.cost >= _kernels(backend).WORTH_PACKING
    may_be_mask = dtype == np.uint8 and is_worth_packing and grid.size >= _WORTH_SAMPLING
    return Filter(window, tuple(Sweep(each, *shared) for each in stencils), repeats, may_be_mask)


@cached_plan
def _slabs(job: Job, backend: ModuleType) -> tuple[Slab, ...]:
    """A job that holds an image between its steps, or a copy, takes a part of it at a time."""
    window, grid = job.window, job.window.grid
    axis = next((axis for axis, length in enumerate(grid) if length > 1), 3)
    length, row = grid[axis], math.prod(grid[axis + 1 :])
    unit = 4 // math.gcd(4, row)  # so that slabs start at whole words, as the GPU needs
    depth = max(map(len, job.terms)) * window.iterations
    reach = window.footprint.reach[axis - 1] * depth if axis else 0
    halo, thickness = -(-reach // unit) * unit, -(-length // (_SLABS * unit)) * unit
    is_large = grid.size * window.dtype.itemsize >= _kernels(backend).WORTH_SLABS
    pays = (
        is_large
        and (job.cost.scratch or job.copies_in_parts)
        and 2 * halo <= _MOST_OVERLAP * thickness
    )
    wraps_around = axis > 0 and window.border == WRAP
    differs_by_frame = window.constants is not None and len(window.constants) > 1
    if not pays or axis == 3 or wraps_around or differs_by_frame:
        return (Slab(0, 0, grid.size, _plan_terms(job.terms, window, backend)),)
    slabs = []
    for start in range(0, length, thickness):
        first, stop = max(start - halo, 0), min(start + thickness + halo, length)
        part = window._replace(grid=grid._replace(**{grid._fields[axis]: stop - first}))
        slabs.append(
            Slab(first * row, start * row, stop * row, _plan_terms(job.terms, part, backend))
        )
    return tuple(slabs)


def _plan_terms(
    terms: Terms, window: Window, backend: ModuleType
) -> tuple[tuple[Filter, ...], ...]:
    windows = (window, window.mirrored())
    return tuple(
        tuple(plan_filter(windows[n], maximum, backend) for n, maximum in enumerate(chain))
        for chain in terms
    )


def run_job(job: Job, image: Array, backend: ModuleType, flat: Array = None) -> Array:
    """`flat` may stand in for the flattened image."""
    layout, slabs = job.window.layout, _slabs(job, backend)
    if flat is None and not (job.copies_in_parts and len(slabs) > 1):
        flat = layout.flatten(image, backend)
    result = library_of(backend).empty(slabs[-1].stop, job.dtype)
    if len(slabs) == 1:
        _run_terms(job, slabs[0].terms, flat, result, backend)
        return layout.unflatten(result, image)
    for first, start, stop, terms in slabs:
        finished = result[first:start].copy()  # by the slab before; this one's halo will spoil it
        part = layout.flat_slice(image, backend, first, stop) if flat is None else flat[first:stop]
        _run_terms(job, terms, part, result[first:stop], backend)
        result[first:start] = finished
        del part
    return layout.unflatten(result, image)


def _run_terms(
    job: Job,
    terms: tuple[tuple[Filter, ...], ...],
    image: Array,
    result: Array,
    backend: ModuleType,
) -> None:
    if len(terms) == 1:
        _run_chain(terms[0], image, result, backend)
        return
    reverse = not terms[0]  # the first term is the image, so the second is made in the result
    first, second = terms[::-1] if reverse else terms
    own = result.view(image.dtype) if result.itemsize == image.itemsize else np.empty_like(image)
    other = np.empty_like(image) if second else image
    _run_chain(first, image, own, backend)
    _run_chain(second, image, other, backend)
    if job.combine is None:
        _subtract(own, other, reverse, result, backend)
    else:
        bits = unsigned_like(own.dtype)
        backend.for_each(
            job.combine, len(own), (own.view(bits), other.view(bits)), 4 * _COMBINE_ONE_BYTE
        )


def _run_chain(chain: tuple[Filter, ...], image: Array, result: Array, backend: ModuleType) -> None:
    for each in chain:
        target = result if each is chain[-1] else np.empty_like(result)
        run_filter(each, image, target, backend)
        image = target


def run_filter(plan: Filter, image: Array, result: Array, backend: ModuleType) -> None:
    """Fill the flat `result` from the flat `image`."""
    if not plan.sweeps:
        result[...] = image
        return
    value = _likely_mask_value(image, plan.window) if plan.may_be_mask else None
    if value is None or not _run_sweeps(plan, (value, True), image, result, backend):
        _run_sweeps(plan, (1, False) if image.dtype.kind == "b" else None, image, result, backend)


def _run_sweeps(
    plan: Filter, mask: Mask | None, image: Array, result: Array, backend: ModuleType
) -> bool:
    """False means that the image is not the `mask` that it was taken for."""
    sweep, sweeps = _kernels(backend).run_sweep, plan.sweeps
    if len(sweeps) * plan.repeats == 1:
        return sweep(sweeps[0], mask, image, result)
    return repeat([partial(sweep, each, mask) for each in sweeps], plan.repeats, image, result)


def repeat(
    steps: Sequence[Callable[[Array, Array], bool]], times: int, image: Array, result: Array
) -> bool:
    """Apply `step(source, target)` for each of the `steps`, and all that so many `times`.

    It gives up if a step says False. Now and then it looks whether a round has changed anything.
    """
    count, bits = times * len(steps), unsigned_like(image.dtype)
    targets = (
        result,
        np.empty_like(result) if count > 1 else None,
    )  # by turns, ending in the result
    for done in range(1, times + 1):
        looks = 8 <= done < times and done.bit_count() == 1
        before = image.copy() if looks and len(steps) > 1 else image
        for step in steps:
            count -= 1
            if not step(image, targets[count % 2]):
                return False
            image = targets[count % 2]
        if looks and (before.view(bits) == image.view(bits)).all():
            result[...] = image
            break
    return True


@cache
def _kernels(backend: ModuleType) -> ModuleType:
    if not backend.ON_GPU:
        return cpu
    from . import cuda

    return cuda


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
        function = subtract_floats if kind == "f" else subtract_integers
        arguments = (own, to_backend(other, backend), reverse)
        backend.for_each(function, len(own), arguments, _COMBINE_ONE_BYTE * own.itemsize)


@jitable
def subtract_integers(at: int, own: Array, other: Array, reverse: bool) -> None:
    """`own - other`, or the `reverse`, stopping at 0. A signed result is to be read as unsigned."""
    a, b = own[unsigned(at)], other[unsigned(at)]
    own[unsigned(at)] = max(a, b) - (a if reverse else b)


@jitable
def subtract_floats(at: int, own: Array, other: Array, reverse: bool) -> None:
    a, b = own[unsigned(at)], other[unsigned(at)]
    own[unsigned(at)] = b - a if reverse else a - b


def _never_winning(dtype: np.dtype, maximum: bool) -> np.ndarray:
    if dtype.kind in "iu":
        return np.array([[np.iinfo(dtype).min if maximum else np.iinfo(dtype).max]], dtype)
    return np.array([[(-np.inf if dtype.kind == "f" else 0) if maximum else np.inf]], dtype)


def _likely_mask_value(image: Array, window: Window) -> int | None:
    """The one value besides 0 in a sample of a uint8 image, if the border brings in no other."""
    sample = to_host(image[:: len(image) // _SAMPLES | 1])
    value = int(sample.max()) or 255
    if window.constants is not None:
        sample = np.append(sample, window.constants)
    elif value != 255 and not window.footprint.holds_anchor:
        return None
    return value if np.count_nonzero(sample) == np.count_nonzero(sample == value) else None
