"""Minimum filters on the CPU: each thread gathers a tile, runs the program on it, and writes it."""

from typing import Any, NamedTuple

import numpy as np

from .._base.bits import ALL, NONE, first_bits, signed, unsigned
from .._base.borders import CONSTANT, OUTSIDE
from .._base.cache import cached_plan
from .._base.jit import as_job, jitable, kernel
from .._base.types import Array
from .._cpu import simd
from .._cpu.copying import read_only
from .._cpu.pool import get_threads, parallel_for, part_of, pool_for, threads_of
from .chords import TAP_ONE_BYTE
from .keys import Coding, from_key, to_key
from .tiles import (
    Mask,
    Schedule,
    Sweep,
    Tile,
    TileFormat,
    Tiling,
    buffer_row,
    image_row,
    pixel_at,
    schedule,
    tile_at,
)

_TILE_BYTES = 420_000  # for all of a tile's buffers: most of a core's L2 cache
_LINE = 64  # bytes in a cache line
_BLOCK = 256  # bytes that a stage takes at once: eight AVX2 registers
_LONG_ROW = 3 * _BLOCK
_COPY_ONE_BYTE = 0.15  # nanoseconds, roughly
#: The least `Program.cost` at which it pays to try a uint8 image as a mask.
WORTH_PACKING = 0
#: The bytes from which several filters in a row are run on a part of the image at a time.
WORTH_SLABS = 2**20
_WORD = np.dtype(np.uint64)

#: Constants, stages, taps, the number of tiles, a `Tiling` and a `Coding`. Numba takes much longer
#: to check the type of a named tuple, which would be a good part of a call on a megapixel.
_Job = tuple[Array, Array, Array, int, tuple[Any, ...], tuple[Any, ...]]


class _Reading(NamedTuple):
    image: Array
    constants: Array
    coding: Coding
    outside: int  # the constant of the tile's frame, or of its first channel


def run_sweep(sweep: Sweep, mask: Mask | None, image: Array, result: Array) -> bool:
    """Fill the flat `result`, and say whether the pixels were all the `mask`'s, if there is one."""
    job, nanoseconds, buffers, cell = _plan(sweep, mask is not None, get_threads())
    bits = sweep.constants.dtype
    source = image.view(bits)
    source.setflags(write=False)  # or it would be a second signature to compile
    return _filter(
        pool_for(nanoseconds), source, result.view(bits), job, mask, np.empty(buffers, cell)
    )


@cached_plan
def _plan(
    sweep: Sweep, is_packed: bool, most_threads: int
) -> tuple[_Job, float, tuple[int, int], np.dtype]:
    """What the kernel needs, its time on one core, and the shape and dtype of its buffers."""
    bits = sweep.constants.dtype
    cell, per_cell = (_WORD, 64) if is_packed else (bits, 1)
    tap_cost = sweep.stencil.program.cost * (TAP_ONE_BYTE / 4 if is_packed else TAP_ONE_BYTE)
    cost = sweep.grid.size * bits.itemsize * (_COPY_ONE_BYTE + tap_cost)
    threads = threads_of(pool_for(cost))
    plan = _schedule(sweep, cell.itemsize, per_cell, threads)
    buffers = (min(threads, plan.tiles), plan.cells + _LINE)
    job = (
        read_only(sweep.constants),
        plan.stages,
        plan.taps,
        plan.tiles,
        (*plan.tiling,),
        (*sweep.coding,),
    )
    return job, cost, buffers, cell


def _schedule(sweep: Sweep, cell_bytes: int, per_cell: int, threads: int) -> Schedule:
    budget = _TILE_BYTES // cell_bytes
    if threads > 1:  # at least a few tiles for each
        part = sweep.grid.size // per_cell * sweep.stencil.program.buffers // (3 * threads)
        budget = min(budget, max(part, budget // 8))
    slack = (_BLOCK + _LINE) // cell_bytes
    alignment, row_cost = (1, 4) if per_cell > 1 else (32 // cell_bytes, 256 // cell_bytes)
    return schedule(sweep, TileFormat(per_cell, 8 * cell_bytes, alignment, slack, row_cost), budget)


@kernel
def _filter(
    pool: Array, image: Array, result: Array, job: _Job, mask: Mask | None, buffers: Array
) -> bool:
    """Each thread has a buffer, and sets its last cell on meeting a value not the mask's."""
    buffers[:, -1] = 0
    parallel_for(pool, len(buffers), as_job(_filter_tiles, (image, result, job, mask, buffers)))
    strays = 0
    for part in range(len(buffers)):
        strays += buffers[part, -1] != 0
    return strays == 0


@jitable
def _filter_tiles(
    part: int, image: Array, result: Array, job: _Job, mask: Mask | None, buffers: Array
) -> None:
    (constants, stages, taps, tiles), tiling, coding = job[:4], Tiling(*job[4]), Coding(*job[5])
    scratch = buffers[part]
    scratch = scratch[-signed(scratch.ctypes.data) % _LINE // scratch.itemsize :]
    for index in range(*part_of(tiles, part, len(buffers))):
        tile = tile_at(tiling, index)
        first_outside = constants[tile.frame if len(constants) > 1 else 0, 0]
        reading = _Reading(image, constants, coding, first_outside)
        for z in range(tile.depth + tiling.halo_z):
            for y in range(tile.height + tiling.halo_y):
                place = (tile.z + z - tiling.anchor_z, tile.y + y - tiling.anchor_y)
                row = image_row(tiling, tile.frame, place[0], place[1])
                at = buffer_row(tiling, z, y)
                if mask is None:
                    _gather_keys(reading, tiling, tile, row, scratch, at)
                elif not _gather_bits(reading, tiling, tile, row, mask, scratch[at:]):
                    buffers[part, -1] = 1
                    return
        # Long rows of integers take their last stage straight to the result, which spares a pass.
        is_direct = mask is None and not coding.sign and tile.width * scratch.itemsize >= _LONG_ROW
        for stage in range(len(stages) - is_direct):
            target, start, stop, first, last = stages[stage]
            _run_stage(scratch, target, (start, stop - tile.unused), taps[first:last], mask)
        last_taps = taps[stages[-1, 3] : stages[-1, 4]]
        for z in range(tile.depth):
            top = image_row(tiling, tile.frame, tile.z + z, tile.y) + tile.x
            for y in range(tile.height):
                to, at = top + y * tiling.width, buffer_row(tiling, z, y)
                if mask is not None:
                    row = result[to : to + tile.width]
                    _write_mask(scratch[tiling.result + at :], coding.flip, mask[0], row)
                elif is_direct:
                    _write_stage(scratch, at, last_taps, coding.flip, result[to : to + tile.width])
                else:
                    _write_values(scratch, tiling.result + at, coding, result, to, tile.width)


@jitable
def _run_stage(
    scratch: Array, target: int, span: tuple[int, int], taps: Array, mask: object
) -> None:
    for at in range(span[0], span[1], _BLOCK // scratch.itemsize):
        simd.store(scratch, target + at, _least(scratch, at, taps, mask))


@jitable
def _least(scratch: Array, at: int, taps: Array, mask: object) -> Array:
    least = _tap(scratch, at, taps, 0, mask)
    for tap in range(1, len(taps)):
        block = _tap(scratch, at, taps, tap, mask)
        least = simd.minimum(least, block) if mask is None else simd.both(least, block)
    return least


@jitable
def _tap(scratch: Array, at: int, taps: Array, tap: int, mask: object) -> Array:
    at += taps[unsigned(tap), 0]
    lanes = simd.lanes_in(scratch, _BLOCK)
    block = simd.load(scratch, at, lanes)
    if mask is not None:  # noqa: SIM102  (Numba drops this branch only if it stands alone)
        if taps[unsigned(tap), 1]:
            block = simd.straddle(block, simd.load(scratch, at + 1, lanes), taps[unsigned(tap), 1])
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
def _key(value: int, coding: Coding, keys: Array) -> int:
    narrow = keys.dtype.type
    flip, sign, infinity = narrow(coding.flip), narrow(coding.sign), narrow(coding.infinity)
    return narrow(to_key(value, flip, sign, infinity) if sign else value ^ flip)


@jitable
def _gather_keys(
    reading: _Reading, tiling: Tiling, tile: Tile, row: int, keys: Array, at: int
) -> None:
    """Put a padded row at `keys[at]`. Vectors spill into the next row, which overwrites them."""
    (image, constants, coding, outside), lanes = reading, simd.lanes_in(keys, _LINE)
    left, length, start, stop = _inside(tiling, tile, row)
    uniform = _is_uniform_outside(tiling, constants)
    border = simd.splat(_key(outside, coding, keys), lanes)
    for x in range(0, start if uniform else 0, lanes):
        simd.store(keys, at + x, border)
    if coding.sign:
        pixels, middle = image[row + left + start :], keys[at + start : at + stop]
        for x in range(len(middle)):
            middle[x] = _key(pixels[x], coding, keys)
    else:
        flip = simd.splat(keys.dtype.type(coding.flip), lanes)
        for x in range(start, stop, lanes):
            vector = simd.converted(simd.load_padded(image, row + left + x, lanes), keys)
            simd.store(keys, at + x, simd.flipped(vector, flip))
    if uniform:
        for x in range(stop, length, lanes):
            simd.store(keys, at + x, border)
        return
    for first, last in ((0, start), (stop, length)):
        for x in range(first, last):
            value = pixel_at(image, constants, tiling, tile.frame, row, left + x)
            keys[unsigned(at + x)] = _key(value, coding, keys)


@jitable
def _write_stage(keys: Array, at: int, taps: Array, flip: int, row: Array) -> None:
    lanes = simd.lanes_in(keys, _BLOCK)
    flips = simd.splat(keys.dtype.type(flip), lanes)
    for start in range(0, len(row), lanes):
        x = min(start, len(row) - lanes)  # the last block overlaps the one before
        least = simd.flipped(_least(keys, at + x, taps, None), flips)
        simd.store(row, x, simd.converted(least, row))


@jitable
def _write_values(keys: Array, at: int, coding: Coding, result: Array, to: int, width: int) -> None:
    flip, sign = keys.dtype.type(coding.flip), keys.dtype.type(coding.sign)
    lanes = simd.lanes_in(keys, _LINE)
    if sign or width < lanes:
        source, target = keys[at:], result[to:]
        for x in range(unsigned(width)):
            target[x] = from_key(source[x], flip, sign)
        return
    for start in range(0, width, lanes):
        x = min(start, width - lanes)  # the last vector overlaps the one before
        vector = simd.flipped(simd.load(keys, at + x, lanes), simd.splat(flip, lanes))
        simd.store(result, to + x, simd.converted(vector, result))


@jitable
def _gather_bits(
    reading: _Reading, tiling: Tiling, tile: Tile, row: int, mask: Mask, words: Array
) -> bool:
    """Pack a padded row."""
    image, constants = reading.image, reading.constants
    flip, value, check = unsigned(reading.coding.flip), np.uint8(mask[0]), mask[1]
    left, length, start, stop = _inside(tiling, tile, row)
    uniform, outside = _is_uniform_outside(tiling, constants), ALL if reading.outside else NONE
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
