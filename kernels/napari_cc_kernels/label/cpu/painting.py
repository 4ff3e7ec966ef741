"""Write a value for each object into a fresh image, touching each pixel once."""

import numpy as np

from ..._base.bits import ALL, NONE, ONE, popcount, signed, unsigned
from ..._base.jit import jitable
from ..._base.types import Array, Word
from ..._cpu import simd
from ..._cpu.pool import parallel_kernel
from .pack import Runs, band_at, bands_of, rows_of
from .pieces import GroupedRuns

_BATCH = 1024  # pixels of narrow rows whose ids are looked up together
_SPARE = 41  # ids: the background's, a vector's overrun, and a gap to the next thread's


def paint(objects: GroupedRuns, ids: Array | None, dtype: np.dtype) -> Array:
    """Return the flat image in which object `k` has `ids[k]`, by default `k + 1`."""
    runs = objects.runs
    width = runs.width
    size = runs.grid.size
    runs.require(size * dtype.itemsize, objects.total, "objects")
    image = np.empty(size, dtype)
    shape = (bands_of(runs), min(width + _BATCH, len(objects.piece)) + _SPARE)
    run_ids = np.empty(shape, np.int64 if dtype.itemsize > 4 else np.int32)
    _paint(runs.pool, shape[0], runs, objects.piece, objects.owner, ids, run_ids, image)
    return image


@parallel_kernel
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
    batch = _BATCH // width + 1
    for start in range(band[0], band[1], batch):
        stop, first = min(start + batch, band[1]), runs.first[start]
        for run in range(unsigned(runs.first[stop] - first)):
            number = owner[piece[unsigned(first) + run]]
            run_ids[run + ONE] = signed(number) + 1 if ids is None else signed(ids[number])
        for strip in range(start, stop):
            row, rows = rows_of(runs, strip)
            at, begun = strip * words, runs.first[unsigned(strip)] - first
            _paint_row(runs, runs.top, at, run_ids, begun, ours, row * width)
            if rows > 1:
                _paint_row(runs, runs.bottom, at, run_ids, begun, ours, (row + 1) * width)


@jitable
def _paint_row(
    runs: Runs, foreground: Array, at: int, run_ids: Array, begun: int, target: Array, to: int
) -> None:
    """Paint the words from `at` to the pixels from `to`, after `begun` of the runs in `run_ids`.

    The row's last vector spills into the next row, which then overwrites it.
    """
    width = runs.width
    for _ in range(width >> 6):
        word, starts = foreground[unsigned(at)], runs.starts[unsigned(at)]
        if word == NONE or (word == ALL and starts == NONE):
            value = target.dtype.type(run_ids[unsigned(begun)] if word else 0)
            simd.store(target, to, simd.splat(value, 64))
        else:
            for x in range(0, 64, 8):
                vector = _eight_pixels(run_ids, begun, word, starts, x)
                simd.store(target, to + x, simd.converted(vector, target))
        begun, at, to = begun + popcount(starts), at + 1, to + 64
    x = 0
    while x < width & 63:
        word, starts = foreground[unsigned(at)], runs.starts[unsigned(at)]
        vector = _eight_pixels(run_ids, begun, word, starts, x)
        simd.store_clipped(target, to + x, simd.converted(vector, target))
        x += 8


@jitable
def _eight_pixels(run_ids: Array, begun: int, foreground: Word, starts: Word, x: int) -> Array:
    """Pixels x to x + 7 of a word, without a branch: a shuffle of the next eight runs' ids."""
    current = begun + popcount(starts & (ALL >> unsigned(63 - x)))
    return simd.keep(simd.spread(simd.load(run_ids, current, 8), starts >> x), foreground >> x)
