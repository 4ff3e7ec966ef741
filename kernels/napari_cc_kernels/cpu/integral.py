"""Integral images, with each output pixel written once.

A thread keeps the sums of its columns down to the current row, and a row of the table is their
running sum. A band of rows starts from the column sums of the bands above it.
"""

import numpy as np

from ..common.bits import unsigned
from ..common.jitable import jitable
from ..common.numbers import VALUE, cast, term
from ..common.types import Array
from . import simd
from .crew import crew_for, part_of, share, threads_of
from .jit import kernel

_WRITE_ONE_BYTE, _START_ONE_ROW = 0.04, 8  # nanoseconds, roughly
_LANES = 16
_APART = 32  # sums between the threads' rows, which then share no cache line


def integrate(stack: Array, kind: int, table: Array) -> None:
    """Fill `table` from `stack`, both (frames, depth, height, width). Integers wrap around.

    Where the table is longer on an axis, its first place there is left alone.
    """
    frames, depth, height, width = stack.shape
    crew = crew_for(table.nbytes * _WRITE_ONE_BYTE + frames * depth * height * _START_ONE_ROW)
    threads = threads_of(crew)
    bands = 1 if frames >= 4 * threads else min(threads, height)
    halves = np.zeros((2 * (bands - 1), frames, depth, width + _APART), table.dtype)
    columns = np.empty((min(threads // bands, frames) * bands, width + _APART), table.dtype)
    _integrate(crew, stack, kind, table, halves, columns)


@kernel
def _integrate(
    crew: Array, stack: Array, kind: int, table: Array, halves: Array, columns: Array
) -> None:
    """The last band has none below it, so the others are summed in halves, to use every thread."""
    share(crew, _sum_columns, len(halves), (stack, kind, halves))
    share(crew, _fill, len(columns), (stack, kind, table, halves, columns))


@jitable
def _add_row(sums: Array, row: Array, kind: int) -> None:
    for x in range(unsigned(len(sums))):
        sums[x] += term(sums, row[x], kind)


@jitable
def _sum_columns(half: int, stack: Array, kind: int, halves: Array) -> None:
    frames, depth, height, width = stack.shape
    for frame in range(frames):
        for z in range(depth):
            for y in range(*part_of(height, half, len(halves) + 2)):
                _add_row(halves[half, frame, z, :width], stack[frame, z, y], kind)


@jitable
def _fill(task: int, stack: Array, kind: int, table: Array, halves: Array, every: Array) -> None:
    (frames, depth, height, width), bands = stack.shape, len(halves) // 2 + 1
    front, top, left = table.shape[1] - depth, table.shape[2] - height, table.shape[3] - width
    (part, band), columns = divmod(task, bands), every[task, :width]
    rows = part_of(height, band, bands)
    for frame in range(*part_of(frames, part, len(every) // bands)):
        for z in range(depth):
            columns[:] = 0
            for half in range(2 * band):
                _add_row(columns, halves[half, frame, z], VALUE)
            for y in range(*rows):
                _add_row(columns, stack[frame, z, y], kind)
                row = table[frame, front + z, top + y, left:]
                _write_running_sum(columns, row)
                if z:
                    behind = table[frame, front + z - 1, top + y, left:]
                    for x in range(unsigned(width)):
                        row[x] += behind[x]


@jitable
def _write_running_sum(columns: Array, row: Array) -> None:
    carry = simd.splat(cast(columns, 0), _LANES)
    whole = len(row) & -_LANES
    for x in range(0, whole, _LANES):
        sums = simd.running_sum(simd.load(columns, x, _LANES))
        simd.store(row, x, simd.plus(sums, carry))
        carry = simd.plus(carry, simd.last(sums))
    total = row[unsigned(whole - 1)] if whole else cast(row, 0)
    for x in range(unsigned(whole), unsigned(len(row))):
        row[x] = total = cast(row, total + columns[x])
