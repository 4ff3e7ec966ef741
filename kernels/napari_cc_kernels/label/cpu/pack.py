"""Pack an image into the bit planes of `label.runs`.

The unit here is a strip of one or two rows. In a fully connected mask, the pixels under one run of
two rows OR-ed together all touch, so such a pair is labelled as a single row. That halves the rows
and more than halves the runs. The idea is that of the BMRS algorithm.
"""

from typing import NamedTuple

import numpy as np

from ..._base import memory
from ..._base.bits import (
    NONE,
    divide,
    first_bits,
    popcount,
    trailing_zeros,
    unsigned,
    without_lowest,
)
from ..._base.jit import as_job, jitable, kernel
from ..._base.pixels import Pixels, is_foreground
from ..._base.types import Array, Grid, Word
from ..._cpu import simd
from ..._cpu.pool import parallel_for, parallel_kernel, part_of, pool_for, threads_of
from ..runs import mask_span, moved_right

#: A stretch of strips, (start, stop), that one thread works on.
Band = tuple[int, int]

_LABEL_ONE_PIXEL, _LABEL_ONE_ROW = 0.2, 20  # nanoseconds, roughly
_UNCHECKED = np.empty(0, np.uint64)


class Runs(NamedTuple):
    top: Array  # foreground of each strip's first row
    bottom: Array  # and of its last, which may be the same row; empty past a plane's end
    starts: Array
    first: Array  # the number of each strip's first run, then the number of runs
    depth: int
    height: int
    width: int
    strips: int  # in a plane
    pool: Array  # each of its threads has a band

    @property
    def grid(self) -> Grid:
        frames = (len(self.first) - 1) // (self.depth * self.strips)
        return Grid(frames, self.depth, self.height, self.width)

    def require(self, size: int, count: int, things: str) -> None:
        """Refuse `size` bytes for so many runs or objects, unless they are free."""
        if size > memory.ALWAYS_FITS:
            memory.require(size, f"Holding the {count:,} {things} of", self.grid.shape)


def mask_runs(pixels: Pixels, grid: Grid, paired: bool, by_value: bool) -> Runs | None:
    """Pack the foreground, in pairs of rows if `paired`.

    With `by_value`, gives up and returns None once it meets two different values.
    """
    runs = _allocate(grid, paired)
    seen = np.zeros(threads_of(runs.pool) + 1, np.uint64) if by_value else _UNCHECKED
    return runs if _pack_mask(pixels, runs, seen) else None


def mask_value(pixels: Pixels, grid: Grid) -> int | None:
    """The bits of the foreground's one value, or None if it has several."""
    runs = _allocate(grid, paired=True)
    seen = np.zeros(threads_of(runs.pool) + 1, np.uint64)
    return int(seen.max()) if _pack_mask(pixels, runs, seen) else None


def foreground_bits(pixels: Pixels, grid: Grid) -> Array:
    """`grid.words` words for each row."""
    runs = _allocate(grid, False)
    _pack_mask(pixels, runs, _UNCHECKED)
    return runs.top


def value_runs(pixels: Pixels, grid: Grid) -> Runs:
    """Pack runs of equal value, row by row."""
    runs = _allocate(grid, False)
    _pack_values(pixels, runs)
    return runs


def run_values(pixels: Pixels, runs: Runs) -> Array:
    """The pixel value of each of `value_runs`."""
    values = np.empty(runs.first[-1], pixels.values.dtype)
    _read_values(runs.pool, bands_of(runs), pixels.values, runs, values)
    return values


def _allocate(grid: Grid, paired: bool) -> Runs:
    frames, depth, height, width = grid
    strips = (height + 1) >> 1 if paired else height
    count = frames * depth * strips
    words = count * ((width + 63) >> 6)
    top, starts = np.empty(words, np.uint64), np.empty(words, np.uint64)
    bottom = np.empty(words, np.uint64) if strips < height else top
    pool = pool_for(frames * depth * height * (width * _LABEL_ONE_PIXEL + _LABEL_ONE_ROW))
    first = np.empty(count + 1, np.int64)
    return Runs(top, bottom, starts, first, depth, height, width, strips, pool)


@jitable
def bands_of(runs: Runs) -> int:
    return min(threads_of(runs.pool), len(runs.first) - 1)


@jitable
def band_at(runs: Runs, number: int) -> Band:
    return part_of(len(runs.first) - 1, number, bands_of(runs))


@jitable
def rows_of(runs: Runs, strip: int) -> tuple[int, int]:
    """The first image row of a strip, and how many it has."""
    if runs.strips == runs.height:
        return strip, 1
    plane, pair = divide(strip, runs.strips)
    return plane * runs.height + 2 * pair, min(2, runs.height - 2 * pair)


@jitable
def _read_word(pixels: Pixels, width: int, row: int, column: int) -> tuple[Array, Word]:
    """64 pixels, and which of them are foreground."""
    vector = simd.load_padded(pixels.values, row * width + column * 64, 64)
    foreground = simd.within(vector, pixels.magnitude, pixels.low, pixels.span)
    return vector, foreground & first_bits(width - column * 64)


@kernel
def _pack_mask(pixels: Pixels, runs: Runs, seen: Array) -> bool:
    """Pack, and say whether the foreground has one value. An empty `seen` skips that check.

    Each band puts a value that it met in `seen`, and sets the last item if it met two.
    """
    parallel_for(runs.pool, bands_of(runs), as_job(_pack_mask_band, (pixels, runs, seen)))
    if len(seen) and seen[-1]:
        return False
    value = NONE
    for other in seen:
        if value and other and other != value:
            return False
        value |= other
    _accumulate(runs.first)
    return True


@jitable
def _pack_mask_band(band: int, pixels: Pixels, runs: Runs, seen: Array) -> None:
    """Pack a band and count each strip's runs."""
    (start, stop), by_value, width = band_at(runs, band), len(seen) > 0, runs.width
    sample, words = pixels.values.dtype.type(0), (width + 63) >> 6
    for strip in range(start, stop):
        row, rows = rows_of(runs, strip)
        at = unsigned(strip * words)
        for column in range(unsigned(words if rows == 1 else 0)):
            runs.bottom[at + column] = NONE
        for side in range(rows):
            packed, strays = runs.bottom if side else runs.top, NONE
            for column in range(words):
                vector, foreground = _read_word(pixels, width, row + side, column)
                packed[at + unsigned(column)] = foreground
                if by_value:
                    if sample == 0 and foreground:
                        x = column * 64 + trailing_zeros(foreground)
                        sample = pixels.values[(row + side) * width + x]
                    strays |= foreground & simd.differing(vector, simd.splat(sample, 64))
            if strays:
                seen[-1] = strays
                return
        count, previous = 0, NONE
        for column in range(unsigned(words)):
            merged = runs.top[at + column] | runs.bottom[at + column]
            runs.starts[at + column] = starts = mask_span(merged, previous).starts
            count, previous = count + popcount(starts), merged
        runs.first[unsigned(strip + 1)] = count
    if by_value:
        seen[band] = sample


@kernel
def _pack_values(pixels: Pixels, runs: Runs) -> None:
    parallel_for(runs.pool, bands_of(runs), as_job(_pack_values_band, (pixels, runs)))
    _accumulate(runs.first)


@jitable
def _pack_values_band(band: int, pixels: Pixels, runs: Runs) -> None:
    width, (start, stop) = runs.width, band_at(runs, band)
    words = (width + 63) >> 6
    for row in range(start, stop):
        count, previous = 0, NONE
        for column in range(words):
            vector, foreground = _read_word(pixels, width, row, column)
            left = simd.load_padded(pixels.values, row * width + column * 64 - 1, 64)
            # The second term adds nothing unless the image changed between the two reads.
            starts = foreground & (
                simd.differing(vector, left) | ~moved_right(foreground, previous)
            )
            at = unsigned(row * words + column)
            runs.top[at], runs.starts[at] = foreground, starts
            count, previous = count + popcount(starts), foreground
        runs.first[row + 1] = count


@jitable
def _accumulate(first: Array) -> None:
    total = first[0] = 0
    for strip in range(1, len(first)):
        total += first[strip]
        first[strip] = total


@parallel_kernel
def _read_values(band: int, image: Array, runs: Runs, values: Array) -> None:
    width, (start, stop) = runs.width, band_at(runs, band)
    words = (width + 63) >> 6
    run = runs.first[start]
    for row in range(start, stop):
        for column in range(words):
            starts = runs.starts[row * words + column]
            while starts:
                values[run] = image[row * width + column * 64 + trailing_zeros(starts)]
                run += 1
                starts = without_lowest(starts)


@kernel
def sample_run_density(pixels: Pixels, step: int, stretch: int) -> float:
    """Runs for each pixel, in a short stretch at every `step`."""
    values, runs, seen = pixels.values, 0, 0
    for start in range(1, len(values) - stretch, step):
        for at in range(start, start + stretch):
            runs += values[at] != values[at - 1] and is_foreground(pixels, values[at])
        seen += stretch
    return runs / max(seen, 1)
