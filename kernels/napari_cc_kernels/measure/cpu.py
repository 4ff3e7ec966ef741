"""Measuring on the CPU: group runs by frame and id, and reduce each object's runs to sums."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from .._base.bits import (
    ALL,
    divide,
    leading_zeros,
    popcount,
    signed,
    trailing_zeros,
    unsigned,
    without_lowest,
)
from .._base.jit import kernel
from .._base.pixels import Pixels, index_dtype
from .._base.types import Array, Grid
from .._cpu.pool import parallel_kernel
from ..label.cpu.pack import Runs, band_at, bands_of, mask_runs, rows_of, run_values, value_runs
from ..label.cpu.pieces import GroupedRuns, private_columns
from ..label.runs import Counter, run_at, segments
from .reductions import Reduction, Run

_RUNS_PER_BUCKET = 4
_GOLDEN = unsigned(0x9E3779B97F4A7C15)


def group(pixels: Pixels, grid: Grid, by_value: bool) -> tuple[GroupedRuns, Array, Array]:
    """Return the objects, sorted by frame and then value, with the frame and value of each.

    Without `by_value`, all foreground has the value 1. Memory does not depend on the ids.
    """
    mask = None if by_value else mask_runs(pixels, grid, paired=False, by_value=False)
    runs = mask or value_runs(pixels, grid)
    total = int(runs.first[-1])
    index, value = np.dtype(index_dtype(total + 1)).itemsize, pixels.values.itemsize
    runs.require(total * (4 * index + 8 + value), total, "runs")
    values = run_values(pixels, runs) if by_value else np.ones(total, np.uint8)
    piece, chain, owner = np.empty((3, total), index_dtype(total + 1))
    frame_of = np.empty(total, np.int64)
    piece_ranges = np.empty((bands_of(runs), 2), np.int64)
    hash_table = (np.zeros(2 * total // _RUNS_PER_BUCKET + len(piece_ranges), chain.dtype), chain)
    _find_pieces(
        runs.pool, len(piece_ranges), runs, values, hash_table, piece, frame_of, piece_ranges
    )
    ranges = piece_ranges.tolist()
    pieces = sum(stop - start for start, stop in ranges)
    runs.require(pieces * (32 + 2 * value + index), pieces, "objects")
    frames = np.concatenate([frame_of[start:stop] for start, stop in ranges])
    ids = np.concatenate([values[start:stop] for start, stop in ranges])
    # Ids usually appear almost in order, which these stable sorts turn to account.
    order = np.lexsort((ids, frames)) if grid.frames > 1 else ids.argsort(kind="stable")
    keys = (np.empty_like(frames), np.empty_like(ids))
    numbers = np.empty(len(ids), owner.dtype)
    count = _number(order, (frames, ids), numbers, keys)
    for start, stop in ranges:
        owner[start:stop], numbers = numbers[: stop - start], numbers[stop - start :]
    objects = GroupedRuns(runs, piece, piece_ranges, owner, count)
    return objects, keys[0][:count], keys[1][:count]


@parallel_kernel
def _find_pieces(
    task: int,
    runs: Runs,
    values: Array,
    hash_table: tuple[Array, Array],
    piece: Array,
    frame_of: Array,
    ranges: Array,
) -> None:
    """Give the runs of each (frame, value) in a band one piece, and report the range of pieces.

    A piece's value is left in `values[piece]`, a place that has already been read. The hash keeps
    successive ids in successive buckets. Links hold a piece number plus 1, so that 0 ends a chain.
    """
    band, chain = band_at(runs, task), hash_table[1]
    rows_per_frame = runs.depth * runs.strips
    lowest = pieces = runs.first[band[0]]
    buckets = hash_table[0][2 * lowest // _RUNS_PER_BUCKET + task :]
    room = 2 * (runs.first[band[1]] - lowest) // _RUNS_PER_BUCKET + 1
    mask = ALL >> unsigned(leading_zeros(unsigned(room))) >> unsigned(1)  # to a power of 2
    for frame in range(band[0] // rows_per_frame, (band[1] - 1) // rows_per_frame + 1):
        start = runs.first[max(frame * rows_per_frame, band[0])]
        stop = runs.first[min((frame + 1) * rows_per_frame, band[1])]
        earlier = pieces  # links up to here belong to earlier frames
        for run in range(unsigned(start), unsigned(stop)):
            value = values[run]
            bucket = (value + (((value & ~mask) * _GOLDEN) >> 32) + (value >> 32)) & mask
            link = signed(buckets[bucket])
            while link > earlier and values[unsigned(link - 1)] != value:
                link = signed(chain[unsigned(link - 1)])
            if link <= earlier:
                values[pieces], frame_of[pieces], chain[pieces] = value, frame, buckets[bucket]
                link = pieces = pieces + 1
                buckets[bucket] = link
            piece[run] = link - 1
    ranges[task, 0], ranges[task, 1] = lowest, pieces


@kernel
def _number(
    order: Array, pieces: tuple[Array, Array], numbers: Array, keys: tuple[Array, Array]
) -> int:
    """Number the distinct (frame, id) pairs of `pieces` in `order`, and list them in `keys`."""
    frames, ids = pieces
    count = 0
    for at in order:
        if count == 0 or ids[at] != keys[1][count - 1] or frames[at] != keys[0][count - 1]:
            keys[0][count], keys[1][count] = frames[at], ids[at]
            count += 1
        numbers[at] = count - 1
    return count


def reduce_runs(objects: GroupedRuns, reduction: Reduction, *arguments: Any) -> Array:
    """Return a row for each object, with the reduction's sums and minima."""
    columns, targets = private_columns(objects, reduction.sums + reduction.minima)
    table = np.zeros((objects.total + len(targets), reduction.sums + reduction.minima))
    table[:, reduction.sums :] = np.inf
    pool, bands = objects.runs.pool, len(objects.piece_ranges)
    _loop_over(reduction.add)(pool, bands, objects, columns, table, arguments)
    own, spares = table[: objects.total], table[objects.total :][targets >= 0]
    targets = targets[targets >= 0]
    with np.errstate(invalid="ignore", over="ignore"):
        np.add.at(own[:, : reduction.sums], targets, spares[:, : reduction.sums])
        np.minimum.at(own[:, reduction.sums :], targets, spares[:, reduction.sums :])
    return own


@cache
def _loop_over(add_run: Callable[..., None]) -> Callable[..., None]:
    def loop(band: int, objects: GroupedRuns, columns: Array, table: Array, more: Any) -> None:
        runs, piece, owner = objects.runs, objects.piece, objects.owner
        words = (runs.width + 63) >> 6
        for strip in range(*band_at(runs, band)):
            first_row, rows = rows_of(runs, strip)
            for side in range(rows if runs.first[strip + 1] > runs.first[strip] else 0):
                foreground, before = runs.bottom if side else runs.top, runs.first[strip] - 1
                plane, y = divide(first_row + side, runs.height)
                origin, z = (first_row + side) * runs.width, divide(plane, runs.depth)[1]
                for word in range(words):
                    counter = Counter(runs.starts[unsigned(strip * words + word)], before)
                    heads, tails = segments(
                        foreground[unsigned(strip * words + word)], counter.starts
                    )
                    while heads:
                        this = piece[unsigned(run_at(counter, heads))]
                        start, last = trailing_zeros(heads), trailing_zeros(tails)
                        ends = (word * 64 + start, word * 64 + last + 1)
                        run = Run(signed(owner[this]), origin, z, y, *ends)
                        add_run(run, table[columns[this]], *more)
                        heads, tails = without_lowest(heads), without_lowest(tails)
                    before += popcount(counter.starts)

    loop.__qualname__ = f"reduce_{add_run.__name__}"  # its name in the compile cache
    return parallel_kernel(loop)
