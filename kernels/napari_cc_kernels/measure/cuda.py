"""Measuring on the GPU: group runs by frame and id, and reduce each object's runs to sums."""

import math
from functools import cache
from typing import Any

import numpy as np

from .._base.bits import ONE, divide, signed, trailing_zeros, unsigned, without_lowest
from .._base.pixels import Pixels, index_dtype
from .._base.types import Array, Grid
from .._cuda.device import arrays, last_of
from .._cuda.runtime import Kernel, cuda, device_function, share_of
from ..label.cuda.pack import (
    GroupedRuns,
    RankedBits,
    Runs,
    counter_at,
    find_runs,
    rank_bits,
    run_values,
)
from ..label.cuda.sums import walks_over
from ..label.runs import run_at, segments
from .reductions import Reduction, Run


def group(pixels: Pixels, grid: Grid, by_value: bool) -> tuple[GroupedRuns, Array, Array]:
    """Return the objects, sorted by frame and then value, with the frame and value of each.

    Without `by_value`, all foreground has the value 1. Memory does not depend on the ids.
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
        GroupedRuns(runs, owner.astype(index_dtype(total), copy=False), lambda: len(ids)),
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


def reduce_runs(objects: GroupedRuns, reduction: Reduction, *arguments: Any) -> Array:
    """Return a row for each object, with the reduction's sums and minima.

    A thread walks down a column of words, and touches the table only when it meets another object.
    """
    table = arrays().zeros((objects.total, reduction.sums + reduction.minima))
    if table.size:
        table[:, reduction.sums :] = np.inf
        rows, threads = walks_over(objects.runs.grid)
        _kernel_for(reduction)[threads](
            objects.runs, objects.owner, table, rows, threads, arguments
        )
    return table


@cache
def _kernel_for(reduction: Reduction) -> Kernel:
    add_run, summed, length = reduction.add, reduction.sums, reduction.sums + reduction.minima

    @device_function
    def flush(sums: Array, table: Array, number: int) -> None:
        for place in range(length):
            if number >= 0 and place >= summed:
                cuda.atomic.min(table, (number, place), sums[place])
            elif number >= 0 and sums[place] != 0:
                cuda.atomic.add(table, (number, place), sums[place])
            sums[place] = 0.0 if place < summed else math.inf

    def loop(runs: Runs, owner: Array, table: Array, rows: int, threads: int, more: Any) -> None:
        grid, sums = runs.grid, cuda.local.array(length, np.float64)
        words, all_rows = (grid.width + 63) >> 6, grid.frames * grid.depth * grid.height
        for thread in share_of(threads):
            (band, word), current = divide(thread, words), -1
            for row in range(band * rows, min((band + 1) * rows, all_rows)):
                counter = counter_at(runs.starts, row * words + word)
                heads, tails = segments(runs.foreground[row * words + word], counter.starts)
                plane, y = divide(row, grid.height)
                z = divide(plane, grid.depth)[1]
                while heads:
                    number = signed(owner[run_at(counter, heads)])
                    if number != current:
                        flush(sums, table, current)
                        current = number
                    start = word * 64 + trailing_zeros(heads)
                    stop = word * 64 + trailing_zeros(tails) + 1
                    add_run(Run(number, row * grid.width, z, y, start, stop), sums, *more)
                    heads, tails = without_lowest(heads), without_lowest(tails)
            flush(sums, table, current)

    loop.__qualname__ = f"reduce_{add_run.__name__}"  # its name in the compile cache
    return Kernel(loop)
