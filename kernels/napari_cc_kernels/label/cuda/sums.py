"""Add up each object's accumulators from its runs, without reading the image again.

Atomics on one cell take turns, which would make a giant object slow. So each thread walks down a
column of words and keeps two objects' sums in registers: the largest it has met, and the latest.
"""

import numpy as np

from ..._base.bits import divide, signed, trailing_zeros, without_lowest
from ..._base.types import Array, Grid
from ..._cuda.device import arrays
from ..._cuda.runtime import Kernel, cuda, device_function, share_of
from ..accumulators import UNSET, Fields, column_sum, empty_part, join_parts, recorder, row_part
from ..runs import run_at, segments
from .pack import GroupedRuns, Runs, counter_at

_THREADS_TO_FILL_A_GPU = 2**16
_MOST_ROWS_PER_THREAD = 32


def accumulate(objects: GroupedRuns, fields: Fields) -> Array:
    """Return the table that `fields` describes."""
    table = arrays().empty((fields.rows, objects.total), np.int64)
    if table.size:
        _reset[objects.total](table, fields)
        rows, threads = walks_over(objects.runs.grid)
        _add_runs[threads](objects.runs, objects.owner, table, fields, rows, threads)
    return table


def walks_over(grid: Grid) -> tuple[int, int]:
    """How many rows a thread walks down, and how many threads that takes."""
    rows = min(grid.rows * grid.words // _THREADS_TO_FILL_A_GPU + 2, _MOST_ROWS_PER_THREAD)
    return rows, -(-grid.rows // rows) * grid.words


@Kernel
def _reset(table: Array, fields: Fields) -> None:
    for column in share_of(table.shape[1]):
        for row in range(fields.rows):
            table[row, column] = UNSET if fields.minima <= row < fields.maxima else 0


@device_function
def _add(table: Array, row: int, column: int, value: int) -> None:
    cuda.atomic.add(table, (row, column), value)


@device_function
def _keep_least(table: Array, row: int, column: int, value: int) -> None:
    cuda.atomic.min(table, (row, column), value)


@device_function
def _keep_most(table: Array, row: int, column: int, value: int) -> None:
    cuda.atomic.max(table, (row, column), value)


_record = device_function(recorder(_add, _keep_least, _keep_most))


@Kernel
def _add_runs(
    runs: Runs, owner: Array, table: Array, fields: Fields, rows: int, threads: int
) -> None:
    grid = runs.grid
    words = (grid.width + 63) >> 6
    for thread in share_of(threads):
        band, column = divide(thread, words)
        largest_id = latest_id = -1
        largest = latest = empty_part()
        for row in range(
            band * rows, min((band + 1) * rows, grid.frames * grid.depth * grid.height)
        ):
            counter = counter_at(runs.starts, row * words + column)
            heads, tails = segments(runs.foreground[row * words + column], counter.starts)
            plane, y = divide(row, grid.height)
            place = (row * grid.width, divide(plane, grid.depth)[1], y)
            while heads:
                start = column * 64 + trailing_zeros(heads)
                stop = column * 64 + trailing_zeros(tails) + 1
                part = row_part(place, (stop - start, column_sum(start, stop), start, stop))
                number = signed(owner[run_at(counter, heads)])
                if number == largest_id:
                    largest = join_parts(largest, part)
                elif number == latest_id:
                    latest = join_parts(latest, part)
                else:
                    if latest.area > largest.area:
                        largest_id, latest_id = latest_id, largest_id
                        largest, latest = latest, largest
                    if latest.area:
                        _record(table, fields, latest_id, latest)
                    latest_id, latest = number, part
                heads, tails = without_lowest(heads), without_lowest(tails)
        if largest.area:
            _record(table, fields, largest_id, largest)
        if latest.area:
            _record(table, fields, latest_id, latest)
