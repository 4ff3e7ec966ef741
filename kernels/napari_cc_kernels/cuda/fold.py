"""Call one of `common.visits` on every stretch of every object.

A thread walks down a column of words, and touches the table only when it meets another object.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from ..common.bits import divide, signed, trailing_zeros, without_lowest
from ..common.runs import run_at, segments
from ..common.types import Array
from ..common.visits import Stretch, Visitor
from .device import arrays
from .objects import Objects
from .runs import Runs, counter_at
from .runtime import Kernel, cuda, device_function, share_of
from .tally import walks_over


def fold(objects: Objects, visitor: Visitor, *arguments: Any) -> Array:
    """Return a row for each object, with the visitor's sums and minima."""
    table = arrays().zeros((objects.total, visitor.sums + visitor.minima))
    if table.size:
        table[:, visitor.sums :] = np.inf
        rows, threads = walks_over(objects.runs.grid)
        kernel_over(visitor)[threads](objects.runs, objects.owner, table, rows, threads, arguments)
    return table


@cache
def kernel_over(visitor: Visitor) -> Kernel:
    visit, summed, length = visitor.visit, visitor.sums, visitor.sums + visitor.minima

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
                    visit(Stretch(number, row * grid.width, z, y, start, stop), sums, *more)
                    heads, tails = without_lowest(heads), without_lowest(tails)
            flush(sums, table, current)

    loop.__qualname__ = f"fold_{visit.__name__}"  # its name in the compile cache
    return Kernel(loop)
