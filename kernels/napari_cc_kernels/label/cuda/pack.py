"""Pack an image into the bit planes of `label.runs`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._base.bits import (
    ALL,
    NONE,
    divide,
    first_bits,
    popcount,
    signed,
    trailing_zeros,
    unsigned,
    without_lowest,
)
from ..._base.jit import jitable
from ..._base.pixels import Pixels, index_dtype, is_foreground
from ..._base.types import Array, Grid, Word
from ..._cuda.device import SIMULATED, arrays, last_of
from ..._cuda.runtime import BLOCK, Blocks, Kernel, cuda, device_function, share_of
from ..runs import Counter, mask_span, run_at

#: Packing threads each take several bytes, so that few blocks have to report the value they saw.
_BYTES_PER_THREAD = 8
_RUNS_PER_THREAD = 3
#: Words are ranked in up to this many blocks, each of which adds up the counts of those before it.
_MOST_RANKING_BLOCKS = 2 if SIMULATED else 1024


class RankedBits(NamedTuple):
    """Bits that are numbered in order."""

    words: Array
    through: Array  # how many are set up to the end of each word

    def total(self) -> int:
        """Waits for the GPU."""
        return last_of(self.through)


class Runs(NamedTuple):
    foreground: Array
    starts: RankedBits
    grid: Grid
    #: Kernels that work run by run give each word `2 ** shift` threads, more where runs are dense.
    shift: int

    @property
    def slices(self) -> int:
        return len(self.foreground) << self.shift


@dataclass
class GroupedRuns:
    """Runs, and the object that each belongs to."""

    runs: Runs
    owner: Array  # the object of each run, from 0
    count: Callable[[], int]  # may wait for the GPU, which painting need not

    @cached_property
    def total(self) -> int:
        return self.count()


def find_runs(pixels: Pixels, grid: Grid, by_value: bool) -> tuple[Runs, int, Array | None]:
    """Return the runs, how many there are, and what `is_mixed` needs."""
    xp = arrays()
    words = grid.rows * grid.words
    foreground, starts = xp.empty(words, np.uint64), xp.empty(words, np.uint64)
    seen = xp.zeros(2, np.uint64) if by_value else None
    planes = (foreground.view(np.uint8), starts.view(np.uint8))
    _pack[8 * words // _BYTES_PER_THREAD](pixels, grid.width, planes, seen)
    ranked = rank_bits(starts, grid.size, foreground)
    total = ranked.total()
    shift = min((total // (_RUNS_PER_THREAD * words)).bit_length(), 3)
    return Runs(foreground, ranked, grid, shift), total, seen


def is_mixed(seen: Array | None) -> bool:
    """Whether the runs' values have to be told apart. Waits for the GPU."""
    return seen is not None and bool(last_of(seen))


def mask_value(pixels: Pixels, grid: Grid) -> int | None:
    """The bits of the foreground's one value, or None if it has several."""
    seen: Array = find_runs(pixels, grid, by_value=True)[2]
    value, has_others = seen.tolist()
    return None if has_others else value


def foreground_bits(pixels: Pixels, grid: Grid) -> Array:
    """`grid.words` words for each row."""
    return find_runs(pixels, grid, by_value=False)[0].foreground


def rank_bits(words: Array, most: int, foreground: Array | None = None) -> RankedBits:
    """Number the set bits, of which there are at most `most`.

    If they are the run starts of a `foreground`, any that are missing are added: two threads of
    `_pack` may have seen different values in a pixel that is being written to.
    """
    through = arrays().empty(len(words), index_dtype(most))
    blocks = Blocks(min(-(-len(words) // (4 * BLOCK)), _MOST_RANKING_BLOCKS))
    totals = arrays().empty(blocks.number, np.int64)
    if blocks.number > 1:
        _count[blocks](words, foreground, totals)
    _rank[blocks](words, foreground, totals, through)
    return RankedBits(words, through)


def run_values(pixels: Pixels, runs: Runs, total: int) -> Array:
    """The pixel value of each run."""
    values = arrays().empty(total, pixels.values.dtype)
    _read_values[runs.slices](pixels.values, runs, values)
    return values


@jitable
def counter_at(bits: RankedBits, at: int) -> Counter:
    word = bits.words[at]
    return Counter(word, signed(bits.through[at]) - popcount(word) - 1)


@jitable
def slice_of(runs: Runs, thread: int) -> tuple[int, Word]:
    """A thread's word, and its bits of that word."""
    bits = 64 >> runs.shift
    offset = (thread & ((1 << runs.shift) - 1)) * bits
    return thread >> runs.shift, first_bits(bits) << unsigned(offset)


@Kernel
def _pack(pixels: Pixels, width: int, planes: tuple[Array, Array], seen: Array | None) -> None:
    """Eight pixels make a byte of each plane. `seen` is None when values do not matter."""
    in_any, in_all = NONE, ALL  # bits of the foreground values: equal if there is just one
    for at in range(cuda.grid(1), len(planes[0]), cuda.gridsize(1)):
        row, byte = divide(at, ((width + 63) >> 6) * 8)
        origin, inside = row * width + byte * 8, width - byte * 8
        if inside >= 8:  # the same call, but with a count that lets its loop unroll
            found = _read_byte(pixels, origin, 8, byte == 0)
        else:
            found = _read_byte(pixels, origin, inside, byte == 0 or inside <= 0)
        foreground, follows, changes, any_bits, all_bits = found
        planes[0][at] = foreground
        planes[1][at] = foreground & (~follows if seen is None else changes)
        in_any, in_all = in_any | any_bits, in_all & all_bits
    if seen is not None:
        _report_values(seen, in_any, in_any != in_all)


@jitable
def _read_byte(
    pixels: Pixels, origin: int, count: int, row_start: bool
) -> tuple[int, int, int, Word, Word]:
    """Bits for: is foreground, follows foreground, differs from the last. Then the OR and AND."""
    values = pixels.values
    previous = values.dtype.type(0) if row_start else values[unsigned(origin - 1)]
    follows = int(is_foreground(pixels, previous) and not row_start)
    foreground = changes = 0
    in_any, in_all = NONE, ALL
    for bit in range(count):
        value = values[unsigned(origin + bit)]
        is_set = is_foreground(pixels, value)
        foreground |= int(is_set) << bit
        changes |= int(value != previous) << bit
        in_any |= value if is_set else NONE
        in_all &= unsigned(value) if is_set else ALL
        previous = value
    return foreground, follows | foreground << 1, changes, in_any, in_all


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


@device_function
def _words_of_block(count: int) -> tuple[int, int]:
    each = divide(count + cuda.gridDim.x - 1, cuda.gridDim.x)[0]
    return cuda.blockIdx.x * each, min((cuda.blockIdx.x + 1) * each, count)


@device_function
def _add_across_block(value: int) -> tuple[int, int]:
    """The sum of the values up to this thread's, and of all (Hillis and Steele's scan)."""
    sums, thread, step = cuda.shared.array(BLOCK, np.int64), cuda.threadIdx.x, 1
    while True:
        cuda.syncthreads()
        sums[thread] = value
        cuda.syncthreads()
        if step == BLOCK:
            return value, sums[BLOCK - 1]
        value += sums[thread - step] if thread >= step else 0
        step *= 2


@jitable
def _completed(words: Array, foreground: Array | None, at: int) -> Word:
    if foreground is None:
        return words[unsigned(at)]
    previous = foreground[unsigned(at - 1)] if at else NONE
    return words[unsigned(at)] | mask_span(foreground[unsigned(at)], previous).starts


@Kernel
def _count(words: Array, foreground: Array | None, totals: Array) -> None:
    (start, stop), count = _words_of_block(len(words)), 0
    for at in range(start + cuda.threadIdx.x, stop, BLOCK):
        count += popcount(_completed(words, foreground, at))
    total = _add_across_block(count)[1]
    if cuda.threadIdx.x == 0:
        totals[cuda.blockIdx.x] = total


@Kernel
def _rank(words: Array, foreground: Array | None, totals: Array, through: Array) -> None:
    """A thread takes four words at a time."""
    (start, stop), before = _words_of_block(len(words)), 0
    for block in range(cuda.threadIdx.x, cuda.blockIdx.x, BLOCK):
        before += totals[block]
    before = _add_across_block(before)[1]
    for first in range(start, stop, 4 * BLOCK):
        own, count = first + 4 * cuda.threadIdx.x, 0
        for at in range(own, min(own + 4, stop)):
            word = _completed(words, foreground, at)
            if word != words[unsigned(at)]:
                words[unsigned(at)] = word
            count += popcount(word)
        so_far, total = _add_across_block(count)
        count, before = before + so_far - count, before + total
        for at in range(own, min(own + 4, stop)):
            through[unsigned(at)] = count = count + popcount(words[unsigned(at)])


@Kernel
def _read_values(image: Array, runs: Runs, values: Array) -> None:
    width = runs.grid.width
    for thread in share_of(len(runs.foreground) << runs.shift):
        at, ours = slice_of(runs, thread)
        row, column = divide(at, (width + 63) >> 6)
        counter = counter_at(runs.starts, at)
        starts = counter.starts & ours
        while starts:
            pixel = row * width + column * 64 + trailing_zeros(starts)
            values[run_at(counter, starts)] = image[pixel]
            starts = without_lowest(starts)
