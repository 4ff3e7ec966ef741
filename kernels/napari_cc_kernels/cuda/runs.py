"""Pack an image into the bit planes of `common.runs`."""

from typing import NamedTuple

import numpy as np

from ..common.bits import NONE, divide, popcount, trailing_zeros, without_lowest
from ..common.jitable import jitable
from ..common.pixels import Pixels, index_dtype
from ..common.runs import Counter
from ..common.types import Array, Grid
from .device import arrays
from .runtime import Kernel, cuda, device_function, share_of

#: Packing threads each take several bytes, so that few blocks have to report the value they saw.
_BYTES_PER_THREAD = 8


class RankedBits(NamedTuple):
    """Bits that are numbered in order."""

    words: Array
    through: Array  # how many are set up to the end of each word


class Runs(NamedTuple):
    foreground: Array
    starts: RankedBits
    grid: Grid


def find_runs(pixels: Pixels, by_value: bool) -> tuple[Runs, int, bool]:
    """Return the runs, how many there are, and whether their values have to be told apart."""
    xp, grid = arrays(), pixels.grid
    words = grid.rows * grid.words
    foreground, starts = xp.empty(words, np.uint64), xp.empty(words, np.uint64)
    seen = xp.zeros(2, np.uint64) if by_value else None
    planes = (foreground.view(np.uint8), starts.view(np.uint8))
    _pack[8 * words // _BYTES_PER_THREAD](pixels, planes, seen)
    ranked, total = rank_bits(starts, grid.size)
    return Runs(foreground, ranked, grid), total, seen is not None and bool(seen[1])


def rank_bits(words: Array, most: int) -> tuple[RankedBits, int]:
    """Number the set bits, of which there are at most `most`, and return how many there are."""
    through = arrays().empty(len(words), index_dtype(most))
    _count[len(words)](words, through)
    through.cumsum(dtype=through.dtype, out=through)
    return RankedBits(words, through), int(through[-1])


def run_values(pixels: Pixels, runs: Runs, total: int) -> Array:
    """The pixel value of each run."""
    values = arrays().empty(total, pixels.values.dtype)
    _read_values[len(runs.foreground)](pixels.values, runs, values)
    return values


@jitable
def counter_at(bits: RankedBits, at: int) -> Counter:
    word = bits.words[at]
    return Counter(word, np.int64(bits.through[at]) - popcount(word) - 1)


@Kernel
def _pack(pixels: Pixels, planes: tuple[Array, Array], seen: Array | None) -> None:
    """Eight pixels make a byte of each plane. `seen` is None when values do not matter."""
    values, width = pixels.values, pixels.grid.width
    magnitude = np.uint64(np.int64(pixels.magnitude))
    largest = np.uint64(np.int64(pixels.largest))
    sample, mixed = NONE, False
    for at in share_of(len(planes[0])):
        row, byte = divide(at, ((width + 63) >> 6) * 8)
        origin, inside = row * width + byte * 8, width - byte * 8
        foreground = starts = 0
        previous = np.uint64(values[origin - 1]) if byte > 0 and inside > 0 else NONE
        was_set = NONE < (previous & magnitude) <= largest
        for bit in range(8):
            value = np.uint64(values[np.uint64(origin + bit)]) if bit < inside else NONE
            is_set = NONE < (value & magnitude) <= largest
            if is_set:
                foreground |= 1 << bit
                if not was_set or (seen is not None and value != previous):
                    starts |= 1 << bit
                mixed |= sample != NONE and sample != value
                sample = value
            previous, was_set = value, is_set
        planes[0][at], planes[1][at] = foreground, starts
    if seen is not None:
        _report_values(seen, sample, mixed)


@device_function
def _report_values(seen: Array, sample: np.uint64, mixed: bool) -> None:
    """Leave some foreground value in `seen[0]`, and set `seen[1]` if there is another."""
    of_block = cuda.shared.array(1, np.uint64)
    if cuda.threadIdx.x == 0:
        of_block[0] = NONE
    cuda.syncthreads()
    if sample != NONE:
        known = cuda.atomic.cas(of_block, 0, NONE, sample)
        if known == NONE:
            known = cuda.atomic.cas(seen, 0, NONE, sample)
        if mixed or (known != NONE and known != sample):
            seen[1] = 1


@Kernel
def _count(words: Array, counts: Array) -> None:
    for at in share_of(len(words)):
        counts[at] = popcount(words[at])


@Kernel
def _read_values(image: Array, runs: Runs, values: Array) -> None:
    width = runs.grid.width
    for at in share_of(len(runs.foreground)):
        row, column = divide(at, (width + 63) >> 6)
        starts, run = counter_at(runs.starts, at)
        while starts:
            run += 1
            values[run] = image[row * width + column * 64 + trailing_zeros(starts)]
            starts = without_lowest(starts)
