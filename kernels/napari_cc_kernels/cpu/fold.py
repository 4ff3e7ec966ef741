"""Call one of `common.visits` on every stretch of every object."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ..common.bits import divide, popcount, signed, trailing_zeros, unsigned, without_lowest
from ..common.runs import Counter, run_at, segments
from ..common.types import Array
from ..common.visits import Stretch, Visitor
from .crew import shared
from .objects import Objects, private_columns
from .runs import band_at, rows_of


def fold(objects: Objects, visitor: Visitor, *arguments: Any) -> Array:
    """Return a row for each object, with the visitor's sums and minima."""
    columns, hosts = private_columns(objects, visitor.sums + visitor.minima)
    table = np.zeros((objects.total + len(hosts), visitor.sums + visitor.minima))
    table[:, visitor.sums :] = np.inf
    crew, bands = objects.runs.crew, len(objects.piece_ranges)
    _loop_over(visitor.visit)(crew, bands, objects, columns, table, arguments)
    own, guests = table[: objects.total], table[objects.total :][hosts >= 0]
    hosts = hosts[hosts >= 0]
    with np.errstate(invalid="ignore", over="ignore"):
        np.add.at(own[:, : visitor.sums], hosts, guests[:, : visitor.sums])
        np.minimum.at(own[:, visitor.sums :], hosts, guests[:, visitor.sums :])
    return own


@cache
def _loop_over(visit: Callable[..., None]) -> Callable[..., None]:
    def loop(band: int, objects: Objects, columns: Array, table: Array, more: Any) -> None:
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
                        stretch = Stretch(signed(owner[this]), origin, z, y, *ends)
                        visit(stretch, table[columns[this]], *more)
                        heads, tails = without_lowest(heads), without_lowest(tails)
                    before += popcount(counter.starts)

    loop.__qualname__ = f"fold_{visit.__name__}"  # its name in the compile cache
    return shared(loop)
