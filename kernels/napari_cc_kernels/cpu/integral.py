"""Integral images, with each output pixel written once.

A thread keeps the sums of its columns down to the current row, and a row of the table is their
running sum. A band of rows starts from the column sums of the bands above it.
"""

from itertools import pairwise

import numpy as np

from ..common.bits import unsigned
from ..common.jitable import jitable
from ..common.numbers import cast, term
from ..common.threads import run_all, split, threads_for
from ..common.types import Array
from . import simd
from .jit import kernel

_WRITE_ONE_BYTE = 0.08  # nanoseconds, roughly
_LANES = 16


def integrate(stack: Array, kind: int, table: Array) -> None:
    """Fill `table` from `stack`, both (frames, depth, height, width). Integers wrap around.

    Where the table is longer on an axis, its first place there is left alone.
    """
    frames, _, height, width = stack.shape
    cost = table.nbytes * _WRITE_ONE_BYTE
    threads = threads_for(cost)
    bands = split(height, 1 if frames >= 4 * threads else threads)
    above = _sums_above(stack, kind, bands, table.dtype, cost / 4)

    def fill(task: tuple[tuple[int, int], int]) -> None:
        part, band = task
        _fill(stack, kind, table, above[band], np.empty(width, table.dtype), part, bands[band])

    parts = split(frames, threads // len(bands))
    run_all(fill, [(part, band) for part in parts for band in range(len(bands))], cost)


def _sums_above(
    stack: Array, kind: int, bands: list[tuple[int, int]], dtype: np.dtype, cost: float
) -> Array:
    """For each band, the sums of the columns above it in each plane."""
    if len(bands) == 1:
        return np.empty((1, 0, 0, 0), dtype)
    # The last band has none below it, so the others are halved to keep every thread at work.
    halves = [half for a, b in bands[:-1] for half in ((a, (a + b) // 2), ((a + b) // 2, b))]
    sums = np.zeros((len(halves) + 1, *stack.shape[:2], stack.shape[3]), dtype)
    run_all(lambda i: _sum_columns(stack, kind, sums[i + 1], halves[i]), range(len(halves)), cost)
    for before, after in pairwise(sums[1:]):
        after += before
    return sums[::2]


@jitable
def _add_row(sums: Array, row: Array, kind: int) -> None:
    for x in range(unsigned(len(sums))):
        sums[x] += term(sums, row[x], kind)


@kernel
def _sum_columns(stack: Array, kind: int, sums: Array, rows: tuple[int, int]) -> None:
    for frame in range(stack.shape[0]):
        for z in range(stack.shape[1]):
            for y in range(*rows):
                _add_row(sums[frame, z], stack[frame, z, y], kind)


@kernel
def _fill(
    stack: Array,
    kind: int,
    table: Array,
    above: Array,
    columns: Array,
    frames: tuple[int, int],
    rows: tuple[int, int],
) -> None:
    _, depth, height, width = stack.shape
    front, top, left = table.shape[1] - depth, table.shape[2] - height, table.shape[3] - width
    for frame in range(*frames):
        for z in range(depth):
            for x in range(unsigned(width)):
                columns[x] = above[frame, z, x] if rows[0] else cast(columns, 0)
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
