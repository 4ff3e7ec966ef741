"""Turn a `Window` into stencils, which each take one sweep over the image."""

from typing import NamedTuple

import numpy as np

from .._base.borders import CONSTANT, REPLICATE, WRAP, nearest_equivalent
from .._base.cache import cached_plan
from .chords import TAP_ONE_BYTE, program_for
from .tiles import Stencil, Triple
from .window import Footprint, Window

#: A box with a wider halo, summed over its axes, is swept one axis at a time.
_MOST_BOX_HALO = 128


class Rounds(NamedTuple):
    """A filter applies its stencils one after another, and does all that `repeats` times."""

    stencils: tuple[Stencil, ...]
    repeats: int


def rounds_of(window: Window) -> Rounds:
    """For a window of at least one iteration, on an image that is not empty."""
    (_, depth, height, width), step = window.grid, window.step
    far = max(window.footprint.shape) * window.iterations  # longer axes are all planned alike
    lengths = (min(depth, far), min(height, far), min(width // step, far))
    return _rounds(window.footprint, window.iterations, window.border, lengths)


def sweeping_work(window: Window) -> float:
    """Nanoseconds on one core for one filter, beyond reading and writing the image once."""
    grid, dtype = window.grid, window.dtype
    if window.iterations == 0 or grid.size == 0:
        return 0
    stencils, repeats = rounds_of(window)
    taps = min(repeats, sum(grid)) * sum([stencil.program.cost for stencil in stencils])
    return taps * grid.size * dtype.itemsize * TAP_ONE_BYTE / (4 if dtype.kind == "b" else 1)


@cached_plan
def _rounds(footprint: Footprint, iterations: int, border: int, lengths: Triple) -> Rounds:
    if not footprint.is_box:
        return Rounds((_stencil(footprint.cells, footprint.anchor, border, lengths),), iterations)
    # A box applied twice is a larger box, except off its centre at a mirrored border.
    is_centred = footprint.anchor == footprint.mirrored().anchor
    merged = iterations if is_centred or border in (CONSTANT, REPLICATE, WRAP) else 1
    limit = 2 * max(lengths)  # reaching further adds nothing
    before = [min(a * merged, limit) for a in footprint.anchor]
    after = [min(a * merged, limit) for a in footprint.mirrored().anchor]
    sides = np.add(before, after) + 1
    together = (sides - 1).sum() * (2 if sides[0] > 1 else 1) <= _MOST_BOX_HALO
    groups = [np.ones(3, bool)] if together else np.eye(3, dtype=bool)[sides > 1]
    stencils = tuple(
        _stencil(np.ones(np.where(group, sides, 1), bool), tuple(before * group), border, lengths)
        for group in groups
    )
    return Rounds(stencils, iterations // merged)


def _stencil(cells: np.ndarray, anchor: tuple[int, ...], border: int, lengths: Triple) -> Stencil:
    """Plan for `cells`, less their empty margins, and folded where they outreach the image."""
    anchors = []
    for axis, length in enumerate(lengths):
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
    return Stencil(program_for(cells), reach, (z, y, x), bool(cells.all()))
