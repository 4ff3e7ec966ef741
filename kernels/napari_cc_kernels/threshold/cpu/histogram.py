"""Count pixels by bin."""

import numpy as np

from ..._base.bits import unsigned
from ..._base.types import Array
from ..._cpu.pool import parallel_kernel, part_of, pool_for, threads_of
from ..bins import Bins, bin_of

_COUNT_ONE_PIXEL = 0.7  # nanoseconds, roughly
#: Neighbours often share a bin, and would wait for each other if they shared its counter too.
_COPIES = 4


def count_bins(pixels: Array, bins: Bins) -> Array:
    """For a flat image. The last count is that of the values that are in no bin."""
    pool, copies = pool_for(len(pixels) * _COUNT_ONE_PIXEL), _COPIES if bins.number <= 2**12 else 1
    threads = min(threads_of(pool), len(pixels) // bins.number + 1)
    counts = np.zeros((threads, copies, bins.number + 1), np.int64)
    _count(pool, threads, pixels, bins, counts)
    return counts.sum(axis=(0, 1))


@parallel_kernel
def _count(part: int, image: Array, bins: Bins, every: Array) -> None:
    start, stop = part_of(len(image), part, len(every))
    pixels, counts = image[start:stop], every[part]
    turn = unsigned(len(counts) - 1)
    for at in range(unsigned(len(pixels))):
        counts[at & turn, unsigned(bin_of(pixels[at], bins))] += 1
