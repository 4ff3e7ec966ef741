"""Integral images, with each output pixel written once.

A thread keeps the sums of its columns down to the current row, and a row of the table is their
running sum. A band of rows starts from the column sums of the bands above it.
"""

from typing import NamedTuple

import numpy as np

from .._base.bits import unsigned
from .._base.jit import as_job, jitable, kernel
from .._base.scalars import SQUARE, TRUTH, VALUE, cast
from .._base.types import Array, Grid
from .._cpu import simd
from .._cpu.copying import read_only
from .._cpu.pool import parallel_for, part_of, pool_for, threads_of
from .summing import Summing

_WRITE_ONE_BYTE, _START_ONE_ROW = 0.04, 8  # nanoseconds, roughly
_LANES = 16
_APART = 32  # sums after each thread's row: a vector's overrun, and a gap to the next


class _Job(NamedTuple):
    pixels: Array
    grid: Grid
    kind: int
    table: Array
    padded: Grid


def integrate(summing: Summing, pixels: Array, table: Array) -> None:
    """Fill the flat `table`, whose dtype is as wide as the sums."""
    (grid, padded, kind, _, sums), (frames, depth, height, width) = summing, summing.grid
    pool = pool_for(table.nbytes * _WRITE_ONE_BYTE + frames * depth * height * _START_ONE_ROW)
    threads = threads_of(pool)
    bands = 1 if frames >= 4 * threads else min(threads, height)
    halves = np.zeros((2 * (bands - 1), frames * depth, width + _APART), sums)
    columns = np.empty((min(threads // bands, frames) * bands, width + _APART), sums)
    pixels = read_only(pixels) if pixels.flags.writeable else pixels
    _integrate(pool, pixels, table.view(sums), (grid, kind, padded), halves, columns)


@kernel
def _integrate(
    pool: Array,
    pixels: Array,
    table: Array,
    plan: tuple[Grid, int, Grid],
    halves: Array,
    columns: Array,
) -> None:
    """The last band has none below it, so the others are summed in halves, to use every thread."""
    grid, kind, padded = plan
    parallel_for(pool, len(halves), as_job(_sum_columns, (pixels, grid, kind, halves)))
    parallel_for(
        pool,
        len(columns),
        as_job(_fill, (_Job(pixels, grid, kind, table, padded), halves, columns)),
    )


@jitable
def _add_vector(sums: Array, x: int, source: Array, at: int, kind: int) -> Array:
    """Add the terms from `source[at]` on to `sums[x:]`, and return those sums.

    Lanes past a row's end hold anything, and reach no lane before them.
    """
    terms = simd.converted(simd.load_padded(source, at, _LANES), sums)
    if kind == SQUARE:
        terms = simd.squared(terms)
    elif kind == TRUTH:
        terms = simd.minimum(terms, simd.splat(cast(sums, 1), _LANES))
    totals = simd.plus(simd.load(sums, x, _LANES), terms)
    simd.store(sums, x, totals)
    return totals


@jitable
def _add_row(sums: Array, source: Array, start: int, width: int, kind: int) -> None:
    for x in range(0, width, _LANES):
        _add_vector(sums, x, source, start + x, kind)


@jitable
def _sum_columns(half: int, pixels: Array, grid: Grid, kind: int, halves: Array) -> None:
    for plane in range(grid.frames * grid.depth):
        sums = halves[half, plane]
        for y in range(*part_of(grid.height, half, len(halves) + 2)):
            _add_row(sums, pixels, (plane * grid.height + y) * grid.width, grid.width, kind)


@jitable
def _fill(task: int, job: _Job, halves: Array, every: Array) -> None:
    (frames, depth, height, width), padded, bands = job.grid, job.padded, len(halves) // 2 + 1
    (part, band), columns = divmod(task, bands), every[task]
    (first, last), plane_size = part_of(height, band, bands), padded.height * padded.width
    front, top, left = padded.depth - depth, padded.height - height, padded.width - width
    ours = slice((top + first if band else 0) * padded.width, (top + last) * padded.width)
    for frame in range(*part_of(frames, part, len(every) // bands)):
        for z in range(-front, depth):
            origin, plane = (frame * padded.depth + front + z) * plane_size, frame * depth + z
            # A row's last vector spills into the next row, which then overwrites it.
            table = job.table[origin : origin + ours.stop]
            table[ours.start : ours.stop if z < 0 else (top + first) * padded.width] = 0
            if z < 0:
                continue
            columns[:] = 0
            for half in range(2 * band):
                _add_row(columns, halves[half, plane], 0, width, VALUE)
            for y in range(first, last):
                at = (top + y) * padded.width
                table[unsigned(at)] = 0
                _write_row(job, (plane * height + y) * width, columns, table, at + left)
                if z:
                    row, behind = table[at:], job.table[origin - plane_size + at :]
                    for x in range(unsigned(padded.width)):
                        row[x] += behind[x]


@jitable
def _write_row(job: _Job, start: int, columns: Array, table: Array, at: int) -> None:
    carry = simd.splat(cast(columns, 0), _LANES)
    for x in range(0, job.grid.width, _LANES):
        sums = simd.running_sum(_add_vector(columns, x, job.pixels, start + x, job.kind))
        simd.store_clipped(table, at + x, simd.plus(sums, carry))
        carry = simd.plus(carry, simd.last(sums))
