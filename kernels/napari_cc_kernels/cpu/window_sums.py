"""Sums over a sliding window along one axis. `local.py` explains the method."""

from collections.abc import Callable

import numpy as np

from ..common.bits import unsigned
from ..common.numbers import term
from ..common.threads import run_all, split, threads_for
from ..common.types import Array
from .jit import kernel, read_only

#: Pixels whose sums stay in the cache from one axis to the next.
BAND = 2**15
#: Whether there is a `slide`, with which a band need not be as tall as the window.
SLIDES = True


def share_out(work: Callable[[range], None], bands: int, nanoseconds: float) -> None:
    """Call `work` on ranges that together cover `range(bands)`."""
    run_all(work, [range(*part) for part in split(bands, threads_for(nanoseconds))], nanoseconds)


def add_up(source: Array, kind: int, reads: Array, sums: Array) -> None:
    """Set `sums[:, i]` to the sum of `source[:, reads[i : i + side]]`. Both arrays are 3D.

    The window's side is what makes the last window end with `reads`.
    """
    source, side = read_only(source), len(reads) - sums.shape[1] + 1
    if sums.shape[2] == 1:
        _add_along_rows(source[..., 0], kind, reads, side, sums[..., 0])
    else:
        _add_rows(source, kind, reads, side, sums, np.empty(sums.shape[2]))


@kernel
def slide(source: Array, kind: int, reads: Array, run: Array, sums: Array, fresh: bool) -> None:
    """As `add_up`, for sums that are exact, and so can lose a row as they gain one.

    `run` is left with all but the last row of the next window. Unless `fresh`, it starts so too.
    """
    planes, count, width = sums.shape
    side = len(reads) - count + 1
    for plane in range(planes):
        if fresh:
            run[:] = 0
            for i in range(side - 1):
                row = source[plane, reads[i]]
                for x in range(unsigned(width)):
                    run[x] += term(run, row[x], kind)
        for i in range(count):
            gained, lost = source[plane, reads[i + side - 1]], source[plane, reads[i]]
            out = sums[plane, i]
            for x in range(unsigned(width)):
                out[x] = total = run[x] + term(run, gained[x], kind)
                run[x] = total - term(run, lost[x], kind)


@kernel
def _add_rows(source: Array, kind: int, reads: Array, side: int, sums: Array, run: Array) -> None:
    planes, count, width = sums.shape
    for plane in range(planes):
        for first in range(0, count, side):
            run[:] = 0
            for i in range(first + side - 1, first - 1, -1):
                row, out = source[plane, reads[i]], sums[plane, min(i, count - 1)]
                for x in range(unsigned(width)):
                    out[x] = run[x] = run[x] + term(run, row[x], kind)
            run[:] = 0
            for i in range(first + 1, min(first + side, count)):
                row, out = source[plane, reads[i + side - 1]], sums[plane, i]
                for x in range(unsigned(width)):
                    run[x] += term(run, row[x], kind)
                    out[x] += run[x]


@kernel
def _add_along_rows(source: Array, kind: int, reads: Array, side: int, sums: Array) -> None:
    """Four rows go side by side, since each addition in a row has to wait for the one before."""
    rows, count = sums.shape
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
