"""Erode or dilate a flat image by a `Window`, as a series of sweeps on one back end."""

from functools import cache, lru_cache
from types import ModuleType

import numpy as np

from ..calling.arrays import to_host
from ..common.borders import CONSTANT, REPLICATE, WRAP, nearest_equivalent
from ..common.keys import coding_for
from ..common.pixels import unsigned_like
from ..common.planner import TAP_ONE_BYTE, plan
from ..common.tiles import Sweep
from ..common.types import Array, Grid
from .window import Footprint, Window

#: Smaller images are done before a look at their values would be.
_WORTH_SAMPLING = 2**18
_SAMPLES = 1021
#: A box with a wider halo, summed over its axes, is swept one axis at a time.
_MOST_BOX_HALO = 128


def extreme(image: Array, window: Window, maximum: bool, backend: ModuleType) -> Array:
    """The minimum or maximum over `window`, as a new array."""
    if window.iterations == 0 or len(image) == 0:
        return image.copy()
    sweeps, repeats = _sweeps_of(window)
    dtype = image.dtype
    coding = coding_for(dtype, maximum)
    constants = _never_winning(dtype, maximum) if window.constants is None else window.constants
    unsigned = unsigned_like(dtype)
    image, constants = image.view(unsigned), constants.view(unsigned)
    mask_value = 1 if dtype.kind == "b" else None
    if dtype == np.uint8 and sweeps[0].program.cost >= backend.morphology.WORTH_PACKING:
        mask_value = _likely_mask_value(image, window)
    unchecked = dtype.kind != "b"

    for done in range(1, repeats + 1):
        before = image
        for sweep in sweeps:
            result = None
            if mask_value is not None:
                result = backend.morphology.filter_mask(
                    image, sweep, coding, constants, mask_value, unchecked
                )
                unchecked = False
            if result is None:
                mask_value = None
                result = backend.morphology.filter_values(image, sweep, coding, constants)
            image = result
        if is_settled(before, image, done, repeats):
            break
    return image.view(dtype)


def is_settled(before: Array, after: Array, done: int, iterations: int) -> bool:
    """Whether an iteration changed nothing, so that the rest will not. It looks now and then."""
    return 8 <= done < iterations and done.bit_count() == 1 and bool((before == after).all())


def sweeping_work(image: Array, window: Window) -> float:
    """Nanoseconds on one core for one `extreme`, beyond reading and writing the image once."""
    if window.iterations == 0 or image.size == 0:
        return 0
    sweeps, repeats = _sweeps_of(window)
    taps = min(repeats, sum(image.shape)) * sum([sweep.program.cost for sweep in sweeps])
    return taps * image.nbytes * TAP_ONE_BYTE / (4 if image.dtype.kind == "b" else 1)


@cache
def _never_winning(dtype: np.dtype, maximum: bool) -> np.ndarray:
    if dtype.kind in "iu":
        return np.array([[np.iinfo(dtype).min if maximum else np.iinfo(dtype).max]], dtype)
    return np.array([[(-np.inf if dtype.kind == "f" else 0) if maximum else np.inf]], dtype)


def _likely_mask_value(image: Array, window: Window) -> int | None:
    """The one value besides 0 in a sample of a uint8 image, if the border brings in no other."""
    if len(image) < _WORTH_SAMPLING:
        return None
    sample = to_host(image[:: len(image) // _SAMPLES | 1])
    value = int(sample.max()) or 255
    if window.constants is not None:
        sample = np.append(sample, window.constants)
    elif value != 255 and not window.footprint.holds_anchor:
        return None
    return value if np.count_nonzero(sample) == np.count_nonzero(sample == value) else None


def _sweeps_of(window: Window) -> tuple[tuple[Sweep, ...], int]:
    """The sweeps of one round, and the number of rounds."""
    layout = (window.arrangement.grid, window.arrangement.step)
    return _sweeps(window.footprint, window.iterations, window.border, layout)


@lru_cache(maxsize=16)
def _sweeps(
    footprint: Footprint, iterations: int, border: int, layout: tuple[Grid, int]
) -> tuple[tuple[Sweep, ...], int]:
    if not footprint.is_box:
        return (_sweep(footprint.cells, footprint.anchor, border, *layout),), iterations
    # Mirrored borders break the rule that a box applied twice is a larger box.
    merged = iterations if border in (CONSTANT, REPLICATE, WRAP) else 1
    limit = 2 * max(layout[0][1:])  # reaching further adds nothing
    before = [min(a * merged, limit) for a in footprint.anchor]
    after = [min(a * merged, limit) for a in footprint.mirrored().anchor]
    sides = np.add(before, after) + 1
    together = (sides - 1).sum() * (2 if sides[0] > 1 else 1) <= _MOST_BOX_HALO
    groups = [np.ones(3, bool)] if together else np.eye(3, dtype=bool)[sides > 1]
    sweeps = tuple(
        _sweep(np.ones(np.where(group, sides, 1), bool), tuple(before * group), border, *layout)
        for group in groups
    )
    return sweeps, iterations // merged


def _sweep(cells: np.ndarray, anchor: tuple[int, ...], border: int, grid: Grid, step: int) -> Sweep:
    """Plan for `cells`, less their empty margins, and folded where they outreach the image."""
    anchors = []
    for axis, length in enumerate((grid.depth, grid.height, grid.width // step)):
        used = np.flatnonzero(cells.any(axis=tuple({0, 1, 2} - {axis})))
        offsets = used - anchor[axis]
        if np.abs(offsets).max() > length:
            offsets = nearest_equivalent(offsets, length, border)
        moved = np.moveaxis(cells, axis, 0)
        folded = np.zeros((np.ptp(offsets) + 1, *moved.shape[1:]), bool)
        np.logical_or.at(folded, offsets - offsets.min(), moved[used])
        cells = np.moveaxis(folded, 0, axis)
        anchors.append(-int(offsets.min()))
    reach = (cells.shape[0] - 1, cells.shape[1] - 1, cells.shape[2] - 1)
    z, y, x = anchors
    return Sweep(grid, step, border, plan(cells), reach, (z, y, x), bool(cells.all()))
