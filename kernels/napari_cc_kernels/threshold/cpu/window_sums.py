"""Sums over a sliding window, an axis at a time. `threshold/__init__.py` explains the method.

A thread takes a band of rows through all the axes while it is in the cache.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._base.bits import divide, unsigned
from ..._base.jit import jitable
from ..._base.scalars import VALUE, term
from ..._base.types import Array
from ..._cpu import simd
from ..._cpu.copying import read_only
from ..._cpu.pool import parallel_kernel, part_of, pool_for, threads_of
from ..rule import Rule, Windows, has_exact_sums, write_mask, write_mean

_BAND = 2**13  # pixels
_SUM_ONE_PIXEL = 0.4  # nanoseconds for each axis and power, roughly
_LANES = 8
_NO_AXIS = read_only(np.zeros(1, np.int64))


class _Job(NamedTuple):
    pixels: Array  # a stack of frames
    reads: tuple[Array, ...]  # for each axis of a frame, its `Windows.reads`
    powers: int  # 2 if the squares are needed too
    rule: Rule


class _Bands(NamedTuple):
    """A frame is (length, height, width), of which a row is all but the first."""

    rows: int
    step: int  # of those rows, how many go through the other axes together
    height: int
    width: int
    slides: bool


class _Scratch(NamedTuple):
    """With a first axis of threads."""

    sums: Array  # a band for each power
    spare: Array  # for each further axis and each power, a step's rows
    runs: Array  # a row for each power
    line: Array  # a 0, and then one line with its border


def average(windows: Windows, flat: Array, flat_out: Array) -> None:
    """Fill `flat_out` with a mask if it is bool, or else with the means."""
    reads = tuple(map(read_only, windows.reads()))
    job = _Job(flat.reshape(windows.shape), reads, windows.powers, windows.rule)
    (frames, length, *inner), first, *others = job.pixels.shape, *job.reads
    (height, width), row = (1, 1, *inner)[-2:], math.prod(inner)
    slides = row > 1 and has_exact_sums(job.pixels, 2 * int(job.rule.area))
    block = 1 if slides else len(first) - length + 1
    rows = min(max(_BAND // (row * block), 1) * block, length)
    step = min(max(_BAND // row, 1 if height > 1 else 4), rows)
    pool = pool_for(job.pixels.size * _SUM_ONE_PIXEL * (len(job.reads) * job.powers + 1))
    threads = min(threads_of(pool), frames * -(-length // rows))
    reads = (first, *(_NO_AXIS, _NO_AXIS, *others)[-2:])
    scratch = _Scratch(
        np.empty((threads, job.powers, rows * row)),
        np.empty((threads, 1 + (height > 1), job.powers, step * row + _LANES)),
        np.empty((threads, job.powers, row + _LANES)),
        np.zeros((threads, len(reads[2]) + 2 * _LANES)),
    )
    pixels, out = read_only(job.pixels).reshape(frames, length, row), flat_out
    job = job._replace(pixels=pixels, reads=reads)
    means, mask = (out, np.empty(0, bool)) if out.dtype.kind == "f" else (np.empty(0), out)
    _average(pool, threads, job, _Bands(rows, step, height, width, slides), scratch, means, mask)


@parallel_kernel
def _average(
    thread: int, job: _Job, bands: _Bands, scratch: _Scratch, means: Array, mask: Array
) -> None:
    (frames, length, row), powers = job.pixels.shape, job.powers
    per_frame, side = -(-length // bands.rows), len(job.reads[0]) - length + 1
    first, last = part_of(frames * per_frame, thread, len(scratch.sums))
    for band in range(first, last):
        frame, top = divide(band, per_frame)
        top, sums = top * bands.rows, scratch.sums[thread]
        rows = min(bands.rows, length - top)
        source, reads = job.pixels[frame], job.reads[0][top:][: rows + side - 1]
        for kind in range(powers):
            run, each = scratch.runs[thread, kind, :row], sums[kind, : rows * row]
            if bands.slides:
                _slide_rows(source, kind, reads, run, each, top == 0 or band == first)
            elif row > 1:
                _add_rows(source, kind, reads, run, each.reshape(rows, row))
            else:
                _add_along_rows(source.reshape(1, length), kind, reads, each.reshape(1, rows))
        for done in range(0, rows, bands.step):
            size, start = min(bands.step, rows - done) * row, (top + done) * row
            for kind in range(powers):
                _add_within(job, bands, scratch, thread, kind, sums[kind, done * row :][:size])
            totals = scratch.spare[thread, 0, 0]
            squares = scratch.spare[thread, 0, powers - 1, : (powers - 1) * size]
            if len(means):
                out = means[frame * length * row + start :]
                for at in range(size):
                    write_mean(at, totals, job.rule, out)
            else:
                pixels, out = source.reshape(-1)[start:], mask[frame * length * row + start :]
                for at in range(size):
                    write_mask(at, pixels, totals, squares, job.rule, out)


@jitable
def _add_within(
    job: _Job, bands: _Bands, scratch: _Scratch, thread: int, kind: int, sums: Array
) -> None:
    """Take some rows of a band through the axes after the first, and into the first `spare`."""
    size, line, totals = len(sums), scratch.line[thread], scratch.spare[thread, 0, kind]
    if bands.height > 1:
        planes = sums.reshape(-1, bands.height, bands.width)
        sums = scratch.spare[thread, 1, kind, :size]
        targets = sums.reshape(planes.shape)
        for plane in range(len(planes)):
            _add_rows(planes[plane], VALUE, job.reads[1], line[1 : bands.width + 1], targets[plane])
    lines = sums.reshape(-1, bands.width)
    if bands.width == 1:
        for at in range(unsigned(size)):
            totals[at] = sums[at]
    elif bands.slides:
        _slide_along_rows(lines, job.reads[2], line, totals)
    else:
        _add_along_rows(lines, VALUE, job.reads[2], totals[:size].reshape(lines.shape))


@jitable
def _slide_rows(
    source: Array, kind: int, reads: Array, run: Array, sums: Array, fresh: bool
) -> None:
    """`run` ends with all but the last row of the next window, and unless `fresh`, starts so."""
    width = len(run)
    side = len(reads) - len(sums) // width + 1
    if fresh:
        run[:] = 0
        for i in range(side - 1):
            row = source[reads[i]]
            for x in range(unsigned(width)):
                run[x] += term(run, row[x], kind)
    for i in range(len(reads) - side + 1):
        gained, lost, out = source[reads[i + side - 1]], source[reads[i]], sums[i * width :]
        for x in range(unsigned(width)):
            out[x] = total = run[x] + term(run, gained[x], kind)
            run[x] = total - term(run, lost[x], kind)


@jitable
def _slide_along_rows(source: Array, reads: Array, line: Array, sums: Array) -> None:
    """A running sum of what the window gains less what it loses. It spills a vector at the end."""
    rows, count = source.shape
    side = len(reads) - count + 1
    for y in range(rows):
        row, padded, first = source[y], line[1:], 0.0
        middle = padded[side // 2 :]
        for x in range(unsigned(count)):
            middle[x] = row[x]
        for start, stop in ((0, side // 2), (side // 2 + count, len(reads))):
            for x in range(unsigned(start), unsigned(stop)):
                padded[x] = row[unsigned(reads[x])]
        for x in range(unsigned(side - 1)):
            first += padded[x]
        carry = simd.splat(first, _LANES)
        for x in range(0, count, _LANES):
            change = simd.minus(simd.load(line, x + side, _LANES), simd.load(line, x, _LANES))
            changes = simd.running_sum(change)
            simd.store(sums, y * count + x, simd.plus(changes, carry))
            carry = simd.plus(carry, simd.last(changes))


@jitable
def _add_rows(source: Array, kind: int, reads: Array, run: Array, sums: Array) -> None:
    """Set `sums[i]` to the sum of `source[reads[i : i + side]]`. The last window ends `reads`."""
    count, width = sums.shape
    side = len(reads) - count + 1
    for first in range(0, count, side):
        run[:] = 0
        for i in range(first + side - 1, first - 1, -1):
            row, out = source[reads[i]], sums[min(i, count - 1)]
            for x in range(unsigned(width)):
                out[x] = run[x] = run[x] + term(run, row[x], kind)
        run[:] = 0
        for i in range(first + 1, min(first + side, count)):
            row, out = source[reads[i + side - 1]], sums[i]
            for x in range(unsigned(width)):
                run[x] += term(run, row[x], kind)
                out[x] += run[x]


@jitable
def _add_along_rows(source: Array, kind: int, reads: Array, sums: Array) -> None:
    """Four rows go side by side, since each addition in a row has to wait for the one before."""
    rows, count = sums.shape
    side = len(reads) - count + 1
    for top in range(0, rows, 4):
        second, third, fourth = (
            min(top + 1, rows - 1),
            min(top + 2, rows - 1),
            min(top + 3, rows - 1),
        )
        a, b, c, d = source[top], source[second], source[third], source[fourth]
        to_a, to_b, to_c, to_d = sums[top], sums[second], sums[third], sums[fourth]
        for first in range(0, count, side):
            p = q = r = s = 0.0
            for i in range(first + side - 1, first - 1, -1):
                x, to = unsigned(reads[unsigned(i)]), unsigned(min(i, count - 1))
                p, q = p + term(sums, a[x], kind), q + term(sums, b[x], kind)
                r, s = r + term(sums, c[x], kind), s + term(sums, d[x], kind)
                to_a[to], to_b[to], to_c[to], to_d[to] = p, q, r, s
            p = q = r = s = 0.0
            for i in range(first + 1, min(first + side, count)):
                x, to = unsigned(reads[unsigned(i + side - 1)]), unsigned(i)
                p, q = p + term(sums, a[x], kind), q + term(sums, b[x], kind)
                r, s = r + term(sums, c[x], kind), s + term(sums, d[x], kind)
                totals = to_a[to] + p, to_b[to] + q, to_c[to] + r, to_d[to] + s
                to_a[to], to_b[to], to_c[to], to_d[to] = totals
