"""Group the runs of a label image by frame and id, in memory that does not depend on the ids."""

import numpy as np

from ..common.bits import ONE, signed, unsigned
from ..common.pixels import Pixels, index_dtype
from ..common.runs import run_at
from ..common.types import Array, Grid
from .device import arrays, last_of
from .objects import Objects
from .runs import RankedBits, counter_at, find_runs, rank_bits, run_values
from .runtime import Kernel, cuda, share_of


def group(pixels: Pixels, grid: Grid, by_value: bool) -> tuple[Objects, Array, Array]:
    """Return the objects, sorted by frame and then value, with the frame and value of each.

    Without `by_value`, all foreground has the value 1.
    """
    xp = arrays()
    runs, total, _ = find_runs(pixels, grid, by_value)
    values = run_values(pixels, runs, total) if by_value else xp.ones(total, np.uint8)
    ids, owner = _distinct(values)
    frames = xp.zeros(len(ids), np.int64)
    if grid.frames > 1 and total:
        runs_through_frame = runs.starts.through.reshape(grid.frames, -1)[:, -1].astype(np.int64)
        frame_of = xp.searchsorted(runs_through_frame, xp.arange(total), side="right")
        pairs, owner = xp.unique(frame_of * len(ids) + owner, return_inverse=True)
        frames, ids = pairs // len(ids), ids[pairs % len(ids)]
    return (
        Objects(runs, owner.astype(index_dtype(total), copy=False), lambda: len(ids)),
        frames,
        ids,
    )


def _distinct(values: Array) -> tuple[Array, Array]:
    """The distinct values in order, and each value's place among them.

    Ids are usually small enough to have a bit each, and ranking those is quicker than a sort.
    """
    xp, count = arrays(), len(values)
    words = (last_of(values.max(keepdims=True)) >> 6) + 1 if count else 1
    if words > count:
        ids = xp.unique(values)
        return ids, xp.searchsorted(ids, values)
    present = xp.zeros(words, np.uint64)
    _mark[count](values, present)
    ranked = rank_bits(present, count)
    ids, places = xp.empty(ranked.total(), values.dtype), xp.empty(count, index_dtype(count))
    _look_up[count](values, ranked, ids, places)
    return ids, places


@Kernel
def _mark(values: Array, present: Array) -> None:
    for at in share_of(len(values)):
        word, bit = signed(values[at]) >> 6, ONE << unsigned(signed(values[at]) & 63)
        if not present[word] & bit:
            cuda.atomic.or_(present, word, bit)


@Kernel
def _look_up(values: Array, present: RankedBits, ids: Array, places: Array) -> None:
    for at in share_of(len(values)):
        value = signed(values[at])
        places[at] = place = run_at(counter_at(present, value >> 6), ONE << unsigned(value & 63))
        ids[place] = values[at]
