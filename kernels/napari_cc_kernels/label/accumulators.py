"""The integer sums and bounds from which every measurement is derived.

They are kept in an int64 table, with a column for each object and a row for each accumulator.
Integers make the result independent of the order in which runs are added.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from .._base.jit import jitable
from .._base.types import Array

ABSENT = -1
#: What a minimum starts from.
UNSET = np.iinfo(np.int64).max


class Fields(NamedTuple):
    """The first row of each accumulator in the table, or `ABSENT`. Some take a row for each axis.

    Sums come first, then minima from row `minima`, then maxima from row `maxima`.
    """

    ndim: int
    area: int
    moment: int  # sum of coordinates
    first: int  # flat index of the first pixel in the grid
    start: int
    stop: int
    minima: int
    maxima: int
    rows: int

    def picked_from(self, table: np.ndarray) -> np.ndarray:
        """These accumulators, from a table of `all_fields`."""
        ndim = self.ndim
        spans = zip(self[1:6], all_fields(ndim)[1:6], (1, ndim, 1, ndim, ndim), strict=True)
        return table[[top + n for own, top, rows in spans if own != ABSENT for n in range(rows)]]


def all_fields(ndim: int) -> Fields:
    return choose_fields(ndim, area=True, moment=True, first=True, box=True)


@cache
def choose_fields(
    ndim: int, *, area: bool = False, moment: bool = False, first: bool = False, box: bool = False
) -> Fields:
    heights = [int(area), moment * ndim, int(first), box * ndim, box * ndim]
    tops = [sum(heights[:i]) for i in range(6)]
    places = [top if height else ABSENT for top, height in zip(tops, heights, strict=False)]
    return Fields._make((ndim, *places, tops[2], tops[4], tops[5]))


class Part(NamedTuple):
    """The accumulators of some pixels of one object. Triples are (z, y, x)."""

    area: int
    first: int
    moment: tuple[int, int, int]
    start: tuple[int, int, int]
    stop: tuple[int, int, int]


@jitable
def empty_part() -> Part:
    return Part(0, UNSET, (0, 0, 0), (UNSET, UNSET, UNSET), (0, 0, 0))


@jitable
def column_sum(start: int, stop: int) -> int:
    """The sum of `range(start, stop)`."""
    return ((start + stop - 1) * (stop - start)) >> 1


@jitable
def row_part(place: tuple[int, int, int], extent: tuple[int, int, int, int]) -> Part:
    """Pixels of one row, from its (flat index, z, y) and their (area, sum of x, start, stop)."""
    origin, z, y = place
    area, x_sum, start, stop = extent
    moment = (z * area, y * area, x_sum)
    return Part(area, origin + start, moment, (z, y, start), (z + 1, y + 1, stop))


@jitable
def join_parts(a: Part, b: Part) -> Part:
    return Part(
        a.area + b.area,
        min(a.first, b.first),
        (a.moment[0] + b.moment[0], a.moment[1] + b.moment[1], a.moment[2] + b.moment[2]),
        (min(a.start[0], b.start[0]), min(a.start[1], b.start[1]), min(a.start[2], b.start[2])),
        (max(a.stop[0], b.stop[0]), max(a.stop[1], b.stop[1]), max(a.stop[2], b.stop[2])),
    )


Update = Callable[[Array, int, int, int], None]


def recorder(
    add: Update, keep_least: Update, keep_most: Update
) -> Callable[[Array, Fields, int, Part], None]:
    """Build `record(table, fields, column, part)` from a back end's three ways to update a cell."""

    def record(table: Array, fields: Fields, column: int, part: Part) -> None:
        if fields.area != ABSENT:
            add(table, fields.area, column, part.area)
        if fields.first != ABSENT:
            keep_least(table, fields.first, column, part.first)
        for axis in range(3):
            offset = axis - (3 - fields.ndim)
            if offset >= 0 and fields.moment != ABSENT:
                add(table, fields.moment + offset, column, part.moment[axis])
            if offset >= 0 and fields.start != ABSENT:
                keep_least(table, fields.start + offset, column, part.start[axis])
                keep_most(table, fields.stop + offset, column, part.stop[axis])

    return record
