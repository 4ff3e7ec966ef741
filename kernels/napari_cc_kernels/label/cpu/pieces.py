"""Runs grouped into objects: what labelling and measuring produce on the CPU."""

from typing import NamedTuple

import numpy as np

from ..._base.bits import unsigned
from ..._base.jit import kernel
from ..._base.types import Array
from .pack import Runs

_APART = 16  # columns


class GroupedRuns(NamedTuple):
    """Each band groups its own runs into pieces, and each piece belongs to one object.

    A band numbers its pieces from the number of its first run, so `owner` has unused gaps.
    """

    runs: Runs
    piece: Array  # of each run
    piece_ranges: Array  # a row for each band, which begins with a start and a stop
    owner: Array  # the object of each piece, from 0
    total: int


def private_columns(objects: GroupedRuns, rows: int) -> tuple[Array, Array]:
    """A column for each piece, so that no two threads write one cell, and the spares' objects.

    Only an object's first piece uses the object's column. Further pieces get spare columns at the
    end, to be merged into it afterwards. Each band's spare columns are followed by unused ones, of
    the object -1: threads that share a large object would otherwise fight over a cache line.
    A table of so many 64-bit `rows` must fit in memory.
    """
    ranges = objects.piece_ranges
    pieces = int((ranges[:, 1] - ranges[:, 0]).sum())
    spares = pieces - objects.total
    size = objects.owner.nbytes + (8 * rows + 1) * (pieces + spares)
    objects.runs.require(size, objects.total, "objects")
    columns = np.empty_like(objects.owner)
    gap = _APART if spares else 0
    targets = np.empty(spares + gap * len(ranges), np.int64)
    _assign_columns(ranges, gap, objects.owner, np.zeros(objects.total, np.bool_), columns, targets)
    return columns, targets


@kernel
def _assign_columns(
    ranges: Array, gap: int, owner: Array, taken: Array, columns: Array, targets: Array
) -> None:
    spares = 0
    for band in range(len(ranges)):
        for piece in range(unsigned(ranges[band, 0]), unsigned(ranges[band, 1])):
            number = owner[piece]
            if taken[number]:
                columns[piece] = len(taken) + spares
                targets[spares] = number
                spares += 1
            else:
                columns[piece] = number
                taken[number] = True
        targets[spares : spares + gap] = -1
        spares += gap
