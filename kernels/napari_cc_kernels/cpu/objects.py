"""Runs grouped into objects: what labelling and measuring produce, and painting and tallies use."""

from typing import NamedTuple

import numpy as np

from ..common.bits import unsigned
from ..common.types import Array
from .jit import kernel
from .runs import Runs

_APART = 16  # columns


class Objects(NamedTuple):
    """Each band groups its own runs into pieces, and each piece belongs to one object.

    A band numbers its pieces from the number of its first run, so `owner` has unused gaps.
    """

    runs: Runs
    piece: Array  # of each run
    piece_ranges: Array  # a row for each band, which begins with a start and a stop
    owner: Array  # the object of each piece, from 0
    total: int


def private_columns(objects: Objects, rows: int) -> tuple[Array, Array]:
    """A table column for each piece, so that no two threads write one cell, and the guests' hosts.

    Only an object's first piece uses its column. Further pieces are guests, with spare columns at
    the end, to be folded into their hosts' afterwards. After each band's come columns that stay
    unused, with the host -1: threads that share a large object would else fight over a cache line.
    A table of so many 64-bit `rows` must fit in memory.
    """
    ranges = objects.piece_ranges
    pieces = int((ranges[:, 1] - ranges[:, 0]).sum())
    guests = pieces - objects.total
    size = objects.owner.nbytes + (8 * rows + 1) * (pieces + guests)
    objects.runs.require(size, objects.total, "objects")
    columns = np.empty_like(objects.owner)
    gap = _APART if guests else 0
    hosts = np.empty(guests + gap * len(ranges), np.int64)
    _assign_columns(ranges, gap, objects.owner, np.zeros(objects.total, np.bool_), columns, hosts)
    return columns, hosts


@kernel
def _assign_columns(
    ranges: Array, gap: int, owner: Array, taken: Array, columns: Array, hosts: Array
) -> None:
    guests = 0
    for band in range(len(ranges)):
        for piece in range(unsigned(ranges[band, 0]), unsigned(ranges[band, 1])):
            number = owner[piece]
            if taken[number]:
                columns[piece] = len(taken) + guests
                hosts[guests] = number
                guests += 1
            else:
                columns[piece] = number
                taken[number] = True
        hosts[guests : guests + gap] = -1
        guests += gap
