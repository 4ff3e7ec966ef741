"""Write a value for each object into a fresh image, touching each pixel once."""

import numpy as np

from ..common.bits import ALL, NONE, popcount, signed, unsigned
from ..common.jitable import jitable
from ..common.types import Array, Word
from . import simd
from .crew import shared
from .objects import Objects
from .runs import Runs, band_at, bands_of, rows_of

_SPARE = 41  # ids: the background's, a vector's overrun, and a gap to the next thread's


def paint(objects: Objects, ids: Array | None, dtype: np.dtype) -> Array:
    """Return the flat image in which object `k` has `ids[k]`, by default `k + 1`."""
    runs = objects.runs
    width = runs.width
    image = np.empty((len(runs.first) - 1) // runs.strips * runs.height * width, dtype)
    shape = (bands_of(runs), min(width, len(objects.piece)) + _SPARE)
    run_ids = np.empty(shape, np.int64 if dtype.itemsize > 4 else np.int32)
    _paint(runs.crew, shape[0], runs, objects.piece, objects.owner, ids, run_ids, image)
    return image


@shared
def _paint(
    task: int,
    runs: Runs,
    piece: Array,
    owner: Array,
    ids: Array | None,
    scratch: Array,
    image: Array,
) -> None:
    band, run_ids = band_at(runs, task), scratch[task]
    width = runs.width
    words = (width + 63) >> 6
    ours = image[: rows_of(runs, band[1])[0] * width]
    for strip in range(band[0], band[1]):
        first = runs.first[strip]
        for run in range(runs.first[strip + 1] - first):
            number = owner[piece[unsigned(first + run)]]
            run_ids[run + 1] = signed(number) + 1 if ids is None else signed(ids[number])
        row, rows = rows_of(runs, strip)
        for side in range(rows):
            foreground = (runs.bottom if side else runs.top)[strip * words :]
            target = ours[(row + side) * width :]
            _paint_row(foreground, runs.starts[strip * words :], run_ids, target, width)


@jitable
def _paint_row(foreground: Array, starts: Array, run_ids: Array, target: Array, width: int) -> None:
    """The row's last vector spills into the next row, which then overwrites it."""
    begun = 0
    for column in range(width >> 6):
        word, word_starts = foreground[column], starts[column]
        if word == NONE or (word == ALL and word_starts == NONE):
            value = target.dtype.type(run_ids[unsigned(begun)] if word else 0)
            simd.store(target, column * 64, simd.splat(value, 64))
        else:
            for x in range(0, 64, 8):
                vector = _eight_pixels(run_ids, begun, word, word_starts, x)
                simd.store(target, column * 64 + x, simd.converted(vector, target))
        begun += popcount(word_starts)
    for x in range(0, width & 63, 8):
        vector = _eight_pixels(run_ids, begun, foreground[width >> 6], starts[width >> 6], x)
        simd.store_clipped(target, (width & ~63) + x, simd.converted(vector, target))


@jitable
def _eight_pixels(run_ids: Array, begun: int, foreground: Word, starts: Word, x: int) -> Array:
    """Pixels x to x + 7 of a word, without a branch: a shuffle of the next eight runs' ids."""
    current = begun + popcount(starts & (ALL >> unsigned(63 - x)))
    return simd.keep(simd.spread(simd.load(run_ids, current, 8), starts >> x), foreground >> x)
