"""Minimum filters on the CPU: each thread gathers a tile, runs the program on it, and writes it."""

from functools import lru_cache

import numpy as np

from ..common.bits import ALL, NONE, first_bits, signed, unsigned
from ..common.borders import CONSTANT, OUTSIDE
from ..common.jitable import jitable
from ..common.keys import Coding, from_key, to_key
from ..common.planner import TAP_ONE_BYTE
from ..common.tiles import (
    Machine,
    Schedule,
    Sweep,
    Tile,
    Tiling,
    buffer_row,
    image_row,
    pixel_at,
    schedule,
    tile_at,
)
from ..common.types import Array
from . import simd
from .crew import crew_for, part_of, shared, threads_of
from .jit import read_only

_TILE_BYTES = 420_000  # for all of a tile's buffers: most of a core's L2 cache
_LINE = 64  # bytes in a cache line
_COPY_ONE_BYTE = 0.15  # nanoseconds, roughly
#: The least `Program.cost` at which it pays to try a uint8 image as a mask.
WORTH_PACKING = 0


def filter_values(image: Array, sweep: Sweep, coding: Coding, constants: Array) -> Array:
    """Return the flat, unsigned `image` filtered by the minimum of its keys."""
    result = np.empty_like(image)
    _run(image, result, sweep, coding, constants, None)
    return result


def filter_mask(
    image: Array, sweep: Sweep, coding: Coding, constants: Array, value: int, check: bool
) -> Array | None:
    """The same for bytes that are 0 or `value`, packed. With `check`, None if some are not."""
    result = np.empty_like(image)
    return result if _run(image, result, sweep, coding, constants, (value, check)) else None


def _run(
    image: Array,
    result: Array,
    sweep: Sweep,
    coding: Coding,
    constants: Array,
    mask: tuple[int, bool] | None,
) -> bool:
    image = read_only(image)
    cell = image.dtype if mask is None else np.dtype(np.uint64)
    tap_cost = sweep.program.cost * (TAP_ONE_BYTE if mask is None else TAP_ONE_BYTE / 4)
    crew = crew_for(image.nbytes * (_COPY_ONE_BYTE + tap_cost))
    plan = _schedule(sweep, cell.itemsize, mask is not None, threads_of(crew))
    parts = min(threads_of(crew), plan.tiles)
    scratch, strayed = np.empty((parts, plan.cells + _LINE), cell), np.zeros(1, np.bool_)
    _filter_tiles(crew, parts, (image, constants), result, plan, coding, mask, scratch, strayed)
    return not strayed[0]


@lru_cache(maxsize=64)
def _schedule(sweep: Sweep, cell_bytes: int, packed: bool, threads: int) -> Schedule:
    per_cell = 64 if packed else 1
    budget = _TILE_BYTES // cell_bytes
    if threads > 1:  # at least a few tiles for each
        share = sweep.grid.size // per_cell * sweep.program.buffers // (3 * threads)
        budget = min(budget, max(share, budget // 8))
    slack = (simd.BLOCK_BYTES + _LINE) // cell_bytes
    alignment, row_cost = (1, 4) if packed else (32 // cell_bytes, 256 // cell_bytes)
    return schedule(sweep, Machine(per_cell, 8 * cell_bytes, budget, alignment, slack, row_cost))


@shared
def _filter_tiles(
    part: int,
    source: tuple[Array, Array],
    result: Array,
    plan: Schedule,
    coding: Coding,
    mask: tuple[int, bool] | None,
    buffers: Array,
    strayed: Array,
) -> None:
    scratch = buffers[part]
    scratch = scratch[-signed(scratch.ctypes.data) % _LINE // scratch.itemsize :]
    tiling, stages, taps = plan.tiling, plan.stages, plan.taps
    for index in range(*part_of(plan.tiles, part, len(buffers))):
        tile = tile_at(tiling, index)
        for z in range(tile.depth + tiling.halo_z):
            for y in range(tile.height + tiling.halo_y):
                place = (tile.z + z - tiling.anchor_z, tile.y + y - tiling.anchor_y)
                row = image_row(tiling, tile.frame, place[0], place[1])
                cells = scratch[buffer_row(tiling, z, y) :]
                if mask is None:
                    _gather_keys(source, tiling, tile, row, coding, cells)
                elif not _gather_bits(source, tiling, tile, row, (coding.flip, *mask), cells):
                    strayed[0] = True
                    return
        for stage in range(len(stages)):
            target, start, stop, first, last = stages[stage]
            _run_stage(scratch, target, (start, stop - tile.unused), taps[first:last], mask)
        for z in range(tile.depth):
            for y in range(tile.height):
                at = image_row(tiling, tile.frame, tile.z + z, tile.y + y) + tile.x
                cells = scratch[tiling.result + buffer_row(tiling, z, y) :]
                if mask is None:
                    _write_values(cells, coding, result[at : at + tile.width])
                else:
                    _write_mask(cells, coding.flip, mask[0], result[at : at + tile.width])


@jitable
def _run_stage(
    scratch: Array, target: int, span: tuple[int, int], taps: Array, mask: object
) -> None:
    for at in range(span[0], span[1], simd.BLOCK_BYTES // scratch.itemsize):
        least = _tap(scratch, at, taps, 0, mask)
        for tap in range(1, len(taps)):
            block = _tap(scratch, at, taps, tap, mask)
            least = simd.minimum(least, block) if mask is None else simd.both(least, block)
        simd.store(scratch, target + at, least)


@jitable
def _tap(scratch: Array, at: int, taps: Array, tap: int, mask: object) -> Array:
    at += taps[unsigned(tap), 0]
    block = simd.load_block(scratch, at)
    if mask is not None:  # noqa: SIM102  (Numba drops this branch only if it stands alone)
        if taps[unsigned(tap), 1]:
            block = simd.straddle(block, simd.load_block(scratch, at + 1), taps[unsigned(tap), 1])
    return block


@jitable
def _inside(tiling: Tiling, tile: Tile, row: int) -> tuple[int, int, int, int]:
    """A padded row's first x, its length, and the stretch of it that lies inside the image."""
    left, length = tile.x - tiling.anchor_x, tile.width + tiling.halo_x
    start = min(max(-left, 0), length)
    stop = start if row == OUTSIDE else max(min(tiling.width - left, length), start)
    return left, length, start, stop


@jitable
def _is_uniform_outside(tiling: Tiling, constants: Array) -> bool:
    return tiling.border == CONSTANT and constants.shape[1] == 1


@jitable
def _gather_keys(
    source: tuple[Array, Array], tiling: Tiling, tile: Tile, row: int, coding: Coding, keys: Array
) -> None:
    image, constants = source
    left, length, start, stop = _inside(tiling, tile, row)
    narrow = keys.dtype.type
    flip, sign, infinity = narrow(coding.flip), narrow(coding.sign), narrow(coding.infinity)
    pixels, middle = image[row + left + start :], keys[start:stop]
    if sign:
        for x in range(len(middle)):
            middle[x] = to_key(pixels[x], flip, sign, infinity)
    else:
        for x in range(len(middle)):
            middle[x] = pixels[x] ^ flip
    key, uniform = narrow(0), _is_uniform_outside(tiling, constants)
    for first, last in ((0, start), (stop, length)):
        for x in range(first, last):
            if x == first or not uniform:
                value = pixel_at(image, constants, tiling, tile.frame, row, left + x)
                key = narrow(to_key(value, flip, sign, infinity) if sign else value ^ flip)
            keys[unsigned(x)] = key


@jitable
def _write_values(keys: Array, coding: Coding, target: Array) -> None:
    flip, sign = keys.dtype.type(coding.flip), keys.dtype.type(coding.sign)
    if sign:
        for x in range(len(target)):
            target[x] = from_key(keys[x], flip, sign)
    else:
        for x in range(len(target)):
            target[x] = keys[x] ^ flip


@jitable
def _gather_bits(
    source: tuple[Array, Array],
    tiling: Tiling,
    tile: Tile,
    row: int,
    reading: tuple[int, int, bool],
    words: Array,
) -> bool:
    """Pack a padded row. `reading` is the flip, and the mask's value and whether to check it."""
    image, constants = source
    flip, value, check = unsigned(reading[0]), np.uint8(reading[1]), reading[2]
    left, length, start, stop = _inside(tiling, tile, row)
    uniform = _is_uniform_outside(tiling, constants)
    outside = ALL if constants[tile.frame if len(constants) > 1 else 0, 0] else NONE
    strays = NONE
    for at in range(0, length, 64):
        vector = simd.load_padded(image, row + left + at, 64)
        word = simd.differing(vector, simd.splat(np.uint8(0), 64))
        if check:  # reading past the row's ends can only raise a false alarm
            strays |= word & simd.differing(vector, simd.splat(value, 64))
        if at < start or at + 64 > stop:
            inside = _bits_below(stop - at) & ~_bits_below(start - at)
            word = word & inside | (outside & ~inside if uniform else NONE)
        words[unsigned(at >> 6)] = word ^ flip
    for first, last in ((0, start), (stop, length)):
        for x in range(first, first if uniform else last):
            pixel = pixel_at(image, constants, tiling, tile.frame, row, left + x)
            words[x >> 6] ^= unsigned(pixel != 0) << unsigned(x & 63)
            strays |= unsigned(check and pixel != 0 and pixel != value)
    return strays == NONE


@jitable
def _bits_below(count: int) -> np.uint64:
    return first_bits(count) if count > 0 else NONE


@jitable
def _write_mask(words: Array, flip: int, value: int, target: Array) -> None:
    pixels = simd.splat(np.uint8(value), 64)
    for at in range(0, len(target), 64):
        simd.store_clipped(target, at, simd.keep(pixels, words[unsigned(at >> 6)] ^ unsigned(flip)))
