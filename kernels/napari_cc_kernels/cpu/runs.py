"""Pack an image into the bit planes of `common.runs`.

The unit here is a strip of one or two rows. In a fully connected mask, the pixels under one run of
two rows OR-ed together all touch, so such a pair is labelled as a single row. That halves the rows
and more than halves the runs. The idea is that of the BMRS algorithm.
"""

from typing import NamedTuple

import numpy as np

from ..common.bits import (
    NONE,
    divide,
    first_bits,
    popcount,
    trailing_zeros,
    unsigned,
    without_lowest,
)
from ..common.jitable import jitable
from ..common.pixels import Pixels
from ..common.runs import mask_span
from ..common.threads import run_all, split, threads_for
from ..common.types import Array, Grid, Word
from . import simd
from .jit import kernel

#: A stretch of strips, (start, stop), that one thread works on.
Band = tuple[int, int]

# Rough costs in nanoseconds. They only decide how many threads a step gets.
_LABEL_ONE_PIXEL = 0.4
_READ_ONE_BYTE = 0.07
_READ_ONE_RUN = 5


class Runs(NamedTuple):
    top: Array  # foreground of each strip's first row
    bottom: Array  # and of its last, which may be the same row; empty past a plane's end
    starts: Array
    first: Array  # the number of each strip's first run, then the number of runs
    depth: int
    height: int
    width: int
    strips: int  # in a plane


def mask_runs(
    pixels: Pixels, grid: Grid, paired: bool, by_value: bool
) -> tuple[Runs, list[Band]] | None:
    """Pack the foreground, in pairs of rows if `paired`.

    With `by_value`, gives up and returns None once it meets two different values.
    """
    runs, bands = _allocate(grid, paired)
    cost = pixels.values.nbytes * _READ_ONE_BYTE
    seen = run_all(lambda band: _pack_mask(pixels, by_value, runs, *band), bands, cost)
    if by_value and not (all(alone for _, alone in seen) and len({v for v, _ in seen} - {0}) <= 1):
        return None
    _accumulate(runs.first)
    return runs, bands


def is_mask(pixels: Pixels, grid: Grid) -> bool:
    """Whether all the foreground has one value."""
    return mask_runs(pixels, grid, paired=True, by_value=True) is not None


def foreground_bits(pixels: Pixels, grid: Grid) -> Array:
    """`grid.words` words for each row."""
    runs, bands = _allocate(grid, False)
    cost = pixels.values.nbytes * _READ_ONE_BYTE
    run_all(lambda band: _pack_mask(pixels, False, runs, *band), bands, cost)
    return runs.top


def value_runs(pixels: Pixels, grid: Grid) -> tuple[Runs, list[Band]]:
    """Pack runs of equal value, row by row."""
    runs, bands = _allocate(grid, False)
    cost = pixels.values.nbytes * _READ_ONE_BYTE
    run_all(lambda band: _pack_values(pixels, runs, *band), bands, cost)
    _accumulate(runs.first)
    return runs, bands


def run_values(pixels: Pixels, runs: Runs, bands: list[Band]) -> Array:
    """The pixel value of each of `value_runs`."""
    values = np.empty(runs.first[-1], pixels.values.dtype)
    cost = len(values) * _READ_ONE_RUN + len(runs.starts)
    run_all(lambda band: _read_values(pixels.values, runs, values, *band), bands, cost)
    return values


def _allocate(grid: Grid, paired: bool) -> tuple[Runs, list[Band]]:
    frames, depth, height, width = grid
    strips = (height + 1) >> 1 if paired else height
    count = frames * depth * strips
    words = count * ((width + 63) >> 6)
    top, starts = np.empty(words, np.uint64), np.empty(words, np.uint64)
    bottom = np.empty(words, np.uint64) if strips < height else top
    runs = Runs(top, bottom, starts, np.empty(count + 1, np.int64), depth, height, width, strips)
    return runs, split(count, threads_for(grid.size * _LABEL_ONE_PIXEL))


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
def _pack_mask(
    pixels: Pixels, by_value: bool, runs: Runs, start: int, stop: int
) -> tuple[int, bool]:
    """Pack a band and count each strip's runs.

    With `by_value`, returns a foreground value (or 0) and whether it is the only one.
    """
    width = runs.width
    words = (width + 63) >> 6
    sample = pixels.values.dtype.type(0)
    for strip in range(start, stop):
        row, rows = rows_of(runs, strip)
        top = runs.top[strip * words : (strip + 1) * words]
        bottom = runs.bottom[strip * words : (strip + 1) * words]
        if rows == 1:
            for column in range(words):
                bottom[column] = NONE
        for side in range(rows):
            packed = bottom if side else top
            strays = NONE
            for column in range(words):
                vector, foreground = _read_word(pixels, width, row + side, column)
                packed[column] = foreground
                if by_value:
                    if sample == 0 and foreground:
                        at = (row + side) * width + column * 64 + trailing_zeros(foreground)
                        sample = pixels.values[at]
                    strays |= foreground & simd.differing(vector, simd.splat(sample, 64))
            if strays:
                return sample, False
        count, previous = 0, NONE
        for column in range(words):
            merged = top[column] | bottom[column]
            starts = mask_span(merged, previous).starts
            runs.starts[unsigned(strip * words + column)] = starts
            count += popcount(starts)
            previous = merged
        runs.first[strip + 1] = count
    return sample, True


@kernel
def _pack_values(pixels: Pixels, runs: Runs, start: int, stop: int) -> None:
    width = runs.width
    words = (width + 63) >> 6
    for row in range(start, stop):
        count = 0
        for column in range(words):
            vector, foreground = _read_word(pixels, width, row, column)
            left = simd.load_padded(pixels.values, row * width + column * 64 - 1, 64)
            starts = foreground & (simd.differing(vector, left) | unsigned(column == 0))
            at = unsigned(row * words + column)
            runs.top[at], runs.starts[at] = foreground, starts
            count += popcount(starts)
        runs.first[row + 1] = count


@kernel
def _accumulate(first: Array) -> None:
    total = first[0] = 0
    for strip in range(1, len(first)):
        total += first[strip]
        first[strip] = total


@kernel
def _read_values(image: Array, runs: Runs, values: Array, start: int, stop: int) -> None:
    width = runs.width
    words = (width + 63) >> 6
    run = runs.first[start]
    for row in range(start, stop):
        for column in range(words):
            starts = runs.starts[row * words + column]
            while starts:
                values[run] = image[row * width + column * 64 + trailing_zeros(starts)]
                run += 1
                starts = without_lowest(starts)
