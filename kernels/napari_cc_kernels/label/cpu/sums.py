"""Add up each object's accumulators from its runs, without reading the image again."""

import numpy as np

from ..._base.bits import divide, popcount, trailing_zeros, unsigned, without_lowest
from ..._base.jit import as_job, jitable, kernel
from ..._base.types import Array
from ..._cpu.pool import parallel_for
from ..accumulators import UNSET, Fields, column_sum, recorder, row_part
from ..runs import Counter, run_at, segments
from .pack import Runs, band_at, rows_of
from .pieces import GroupedRuns, private_columns


def accumulate(objects: GroupedRuns, fields: Fields) -> Array:
    """Return the table that `fields` describes."""
    columns, targets = private_columns(objects, fields.rows)
    table = np.empty((fields.rows, objects.total + len(targets)), np.int64)
    _accumulate_bands(objects, columns, targets, table, fields)
    return table[:, : objects.total]


@kernel
def _accumulate_bands(
    objects: GroupedRuns, columns: Array, targets: Array, table: Array, fields: Fields
) -> None:
    bands = len(objects.piece_ranges)
    parallel_for(objects.runs.pool, bands, as_job(_add_band, (objects, columns, table, fields)))
    _merge_spare_columns(table, fields, targets)


@jitable
def _reset(table: Array, fields: Fields, columns: Array) -> None:
    for row in range(fields.rows):
        value = UNSET if fields.minima <= row < fields.maxima else 0
        for column in columns:
            table[row, column] = value


@jitable
def _add(table: Array, row: int, column: int, value: int) -> None:
    table[unsigned(row), column] += value


@jitable
def _keep_least(table: Array, row: int, column: int, value: int) -> None:
    table[unsigned(row), column] = min(table[unsigned(row), column], value)


@jitable
def _keep_most(table: Array, row: int, column: int, value: int) -> None:
    table[unsigned(row), column] = max(table[unsigned(row), column], value)


_record = jitable(recorder(_add, _keep_least, _keep_most))


@jitable
def _add_band(
    band: int, objects: GroupedRuns, columns: Array, table: Array, fields: Fields
) -> None:
    runs, piece, ranges = objects.runs, objects.piece, objects.piece_ranges
    _reset(table, fields, columns[ranges[band, 0] : ranges[band, 1]])
    for strip in range(*band_at(runs, band)):
        if runs.first[strip + 1] > runs.first[strip]:
            row, rows = rows_of(runs, strip)
            for side in range(rows):
                foreground = runs.bottom if side else runs.top
                _add_row(runs, (strip, row + side), foreground, (piece, columns), table, fields)


@jitable
def _add_row(
    runs: Runs,
    where: tuple[int, int],
    foreground: Array,
    lookup: tuple[Array, Array],
    table: Array,
    fields: Fields,
) -> None:
    """Successive runs of one piece are summed in registers, so a giant object is cheap."""
    (strip, row), (piece, columns) = where, lookup
    width = runs.width
    words = (width + 63) >> 6
    plane, y = divide(row, runs.height)
    place = (row * width, divide(plane, runs.depth)[1], y)
    before = runs.first[strip] - 1
    current = piece[before + 1]
    area = x_sum = left = right = 0
    for column in range(words):
        at = unsigned(strip * words + column)
        counter = Counter(runs.starts[at], before)
        heads, tails = segments(foreground[at], counter.starts)
        while heads:
            x = column * 64 + trailing_zeros(heads)
            this = piece[unsigned(run_at(counter, heads))]
            if this != current or area == 0:
                if area:
                    part = row_part(place, (area, x_sum, left, right))
                    _record(table, fields, columns[current], part)
                current, area, x_sum, left = this, 0, 0, x
            right = column * 64 + trailing_zeros(tails) + 1
            area += right - x
            x_sum += column_sum(x, right)
            heads, tails = without_lowest(heads), without_lowest(tails)
        before += popcount(counter.starts)
    if area:
        _record(table, fields, columns[current], row_part(place, (area, x_sum, left, right)))


@jitable
def _merge_spare_columns(table: Array, fields: Fields, targets: Array) -> None:
    total = table.shape[1] - len(targets)
    for row in range(fields.rows):
        for spare, target in enumerate(targets):
            if target < 0:
                continue
            if row < fields.minima:
                _add(table, row, target, table[row, total + spare])
            elif row < fields.maxima:
                _keep_least(table, row, target, table[row, total + spare])
            else:
                _keep_most(table, row, target, table[row, total + spare])
