"""Count pixels by bin."""

import numpy as np

from ..common.bins import Bins, bin_of
from ..common.bits import unsigned
from ..common.threads import run_all, split, threads_for
from ..common.types import Array
from .jit import kernel

_COUNT_ONE_PIXEL = 0.7  # nanoseconds, roughly
#: Neighbours often share a bin, and would wait for each other if they shared its counter too.
_COPIES = 4


def count(pixels: Array, bins: Bins) -> Array:
    """For a flat image. The last count is that of the values that are not finite."""

    def count_part(part: tuple[int, int]) -> Array:
        counts = np.zeros((_COPIES if bins.number <= 2**12 else 1, bins.number + 1), np.int64)
        _count(pixels[part[0] : part[1]], bins, counts)
        return counts.sum(axis=0)

    cost = len(pixels) * _COUNT_ONE_PIXEL
    return np.sum(run_all(count_part, split(len(pixels), threads_for(cost)), cost), axis=0)


@kernel
def _count(pixels: Array, bins: Bins, counts: Array) -> None:
    turn = unsigned(len(counts) - 1)
    for at in range(unsigned(len(pixels))):
        counts[at & turn, unsigned(bin_of(pixels[at], bins))] += 1
