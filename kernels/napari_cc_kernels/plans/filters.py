"""Build a `Filter` for one back end from a window's stencils, and larger ones from smaller ones."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from types import ModuleType

import numpy as np

from ..calling.arrays import library_of, to_host
from ..calling.prepared import Prepared
from ..common.borders import WRAP
from ..common.keys import coding_for
from ..common.pixels import unsigned_like
from ..common.tiles import Sweep
from ..common.types import Array, Filter
from .stencils import rounds_of
from .window import Window

#: Smaller images are done before a look at their values would be.
_WORTH_SAMPLING = 2**18
_SAMPLES = 1021
_SLABS = 4
#: The most that a slab's halos may add to it.
_MOST_OVERLAP = 1 / 16


def extreme(window: Window, dtype: np.dtype, maximum: bool, backend: ModuleType) -> Filter:
    """The minimum or maximum over `window`."""
    grid, step = window.arrangement.grid, window.arrangement.step
    if window.iterations == 0 or grid.size == 0:
        return _copy
    stencils, repeats = rounds_of(window)
    coding = coding_for(dtype, maximum)
    constants = _never_winning(dtype, maximum) if window.constants is None else window.constants
    constants = constants.view(unsigned_like(dtype))

    def swept(mask: tuple[int, bool] | None) -> Filter:
        sweeps = [Sweep(each, grid, step, window.border, coding, constants) for each in stencils]
        return repeated(in_turn([backend.morphology.prepare(s, mask) for s in sweeps]), repeats)

    if dtype.kind == "b":
        return swept((1, False))
    is_worth_packing = stencils[0].program.cost >= backend.morphology.WORTH_PACKING
    if not (dtype == np.uint8 and is_worth_packing and grid.size >= _WORTH_SAMPLING):
        return swept(None)
    when_needed = cache(swept)

    def as_mask_or_values(image: Array, result: Array) -> bool:
        value = _likely_mask_value(image, window)
        is_done = value is not None and when_needed((value, True))(image, result)
        return is_done or when_needed(None)(image, result)

    return as_mask_or_values


def into_new(run: Filter, dtype: np.dtype, backend: ModuleType) -> Prepared:
    empty = library_of(backend).empty

    def filtered(image: Array) -> Array:
        result = empty(len(image), dtype)
        run(image, result)
        return result

    return filtered


def in_turn(steps: Sequence[Filter]) -> Filter:
    return _series(steps.__getitem__, len(steps), can_settle=False)


def repeated(step: Filter, times: int) -> Filter:
    """It ends early once a repeat changes nothing, which it looks for now and then."""
    return _series(lambda _: step, times, can_settle=True)


def _series(step_at: Callable[[int], Filter], count: int, can_settle: bool) -> Filter:
    if count == 1:
        return step_at(0)

    def run(image: Array, result: Array) -> bool:
        targets = (result, np.empty_like(result))  # by turns, ending with the result
        for done in range(1, count + 1):
            before, image = image, targets[(count - done) % 2]
            if not step_at(done - 1)(before, image):
                return False
            looks = can_settle and 8 <= done < count and done.bit_count() == 1
            if looks and _same_bits(before, image):
                break
        return True

    return run


def in_slabs(
    build: Callable[[Window], Filter],
    window: Window,
    depth: int,
    dtype: np.dtype,
    backend: ModuleType,
) -> Filter | None:
    """`build(window)` for a part of the image at a time, so that what it holds meanwhile is small.

    It applies the window `depth` times in a row. None means that parts would not pay.
    """
    grid = window.arrangement.grid
    if grid.size * dtype.itemsize < backend.morphology.WORTH_SLABS:
        return None
    axis = next((axis for axis, length in enumerate(grid) if length > 1), 3)
    length, row = grid[axis], math.prod(grid[axis + 1 :])
    unit = 4 // math.gcd(4, row)  # so that slabs start at whole words, as the GPU needs
    reach = window.footprint.reach[axis - 1] * depth * window.iterations if axis else 0
    halo, thickness = -(-reach // unit) * unit, -(-length // (_SLABS * unit)) * unit
    wraps_around = axis > 0 and window.border == WRAP
    differs_by_frame = window.constants is not None and len(window.constants) > 1
    if axis == 3 or wraps_around or differs_by_frame or 2 * halo > _MOST_OVERLAP * thickness:
        return None

    @cache
    def over(rows: int) -> Filter:
        part = grid._replace(**{grid._fields[axis]: rows})
        return build(window._replace(arrangement=window.arrangement._replace(grid=part)))

    def run(image: Array, result: Array) -> bool:
        for start in range(0, length, thickness):
            first, last = max(start - halo, 0), min(start + thickness + halo, length)
            slab, overlap = slice(first * row, last * row), result[first * row : start * row]
            finished = overlap.copy()  # of the slab before; this one's halo will spoil it
            over(last - first)(image[slab], result[slab])
            overlap[...] = finished
        return True

    return run


def _copy(image: Array, result: Array) -> bool:
    result.view(image.dtype)[...] = image
    return True


def _same_bits(a: Array, b: Array) -> bool:
    bits = unsigned_like(a.dtype)
    return bool((a.view(bits) == b.view(bits)).all())


@cache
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
