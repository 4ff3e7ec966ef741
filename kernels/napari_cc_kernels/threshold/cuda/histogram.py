"""Count pixels by bin. Each block first counts the low bins in shared memory."""

import numpy as np

from ..._base.bits import unsigned
from ..._base.types import Array
from ..._cuda.device import SIMULATED, arrays
from ..._cuda.runtime import BLOCK, Blocks, Kernel, cuda
from ..bins import Bins, bin_of

_SHARED_BINS = 8 if SIMULATED else 4096
_PIXELS_PER_THREAD = 128


def count_bins(pixels: Array, bins: Bins) -> Array:
    """For a flat image. The last count is that of the values that are in no bin."""
    counts = arrays().zeros(bins.number + 1, np.int64)
    _count[Blocks(len(pixels) // (BLOCK * _PIXELS_PER_THREAD) + 1)](pixels, bins, counts)
    return counts


@Kernel
def _count(pixels: Array, bins: Bins, counts: Array) -> None:
    own, shared = cuda.shared.array(_SHARED_BINS, np.int32), min(len(counts), _SHARED_BINS)
    for number in range(cuda.threadIdx.x, shared, cuda.blockDim.x):
        own[number] = 0
    cuda.syncthreads()
    for at in range(cuda.grid(1), len(pixels), cuda.gridsize(1)):
        number = bin_of(pixels[unsigned(at)], bins)
        if number < _SHARED_BINS:
            cuda.atomic.add(own, number, 1)
        else:
            cuda.atomic.add(counts, number, 1)
    cuda.syncthreads()
    for number in range(cuda.threadIdx.x, shared, cuda.blockDim.x):
        if own[number]:
            cuda.atomic.add(counts, number, np.int64(own[number]))
