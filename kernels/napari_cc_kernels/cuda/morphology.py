"""Minimum filters on the GPU: each block gathers a tile, runs the program on it, and writes it.

Tiles live in shared memory. Those of very large footprints spill to global memory instead.
"""

from functools import lru_cache

import numpy as np

from ..common.bits import NONE, bits_of, divide, unsigned
from ..common.borders import OUTSIDE
from ..common.jitable import jitable
from ..common.keys import Coding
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
from .cells import (
    Cell,
    bits_to_bytes,
    bytes_to_bits,
    lane_mask,
    least_halves,
    nonzero_bytes,
    recode,
    straddle,
)
from .device import aligned, arrays, wait
from .runtime import BLOCK, WARP, Kernel, cuda, device_function

#: The least `Program.cost` at which it pays to try a uint8 image as a mask.
WORTH_PACKING = 40

_SHARED_BYTES = 40_000  # lets five blocks share a multiprocessor
_SPILLED_TILE_BYTES = 2**19
_MOST_SPILLED_BYTES = 2**28
_WARPS = BLOCK // WARP
_UNROLL = 4  # cells for each thread and step

#: Pixels, and the same memory as cells.
Views = tuple[Array, Array]
#: A mask's value, and a flag to raise at any other non-zero one (None: they count as set).
Mask = tuple[int, Array | None]


def filter_values(image: Array, sweep: Sweep, coding: Coding, constants: Array) -> Array:
    """Return the flat, unsigned `image` filtered by the minimum of its keys."""
    return _run(image, sweep, coding, constants, None)


def filter_mask(
    image: Array, sweep: Sweep, coding: Coding, constants: Array, value: int, check: bool
) -> Array | None:
    """The same for bytes that are 0 or `value`, packed. With `check`, None if some are not."""
    strays = arrays().zeros(1, np.int32) if check else None
    result = _run(image, sweep, coding, constants, (value, strays))
    return None if strays is not None and strays[0] else result


def _run(image: Array, sweep: Sweep, coding: Coding, constants: Array, mask: Mask | None) -> Array:
    xp = arrays()
    cell = np.dtype(np.uint64 if image.itemsize == 8 else np.uint32)
    per_cell = cell.itemsize // image.itemsize
    image = aligned(image)
    gpu = getattr(image.device, "id", None)
    plan = _schedule(sweep, cell.itemsize, per_cell if mask is None else 32, gpu)
    blocks, shared, spill = min(plan.tiles, 2**30), plan.cells * cell.itemsize, None
    if shared > _SHARED_BYTES:
        blocks = min(blocks, max(_MOST_SPILLED_BYTES // shared, 1))
        shared, spill = 0, xp.empty((blocks, plan.cells), cell)
    result = xp.empty_like(image)
    whole = len(image) // per_cell * per_cell
    _filter_tiles[blocks * BLOCK, shared](
        (image, image[:whole].view(cell)),
        _upload_constants(constants.tobytes(), constants.dtype, constants.shape, gpu),
        (result, result[:whole].view(cell)),
        plan,
        coding,
        mask,
        spill,
    )
    return result


def _resident(array: np.ndarray) -> Array:
    """A copy on the GPU that any stream may read from now on."""
    copy = arrays().array(array)
    wait()
    return copy


@lru_cache(maxsize=16)
def _upload_constants(data: bytes, dtype: np.dtype, shape: tuple[int, ...], gpu: object) -> Array:
    return _resident(np.frombuffer(data, dtype).reshape(shape))


@lru_cache(maxsize=64)
def _schedule(sweep: Sweep, cell_bytes: int, per_cell: int, gpu: object) -> Schedule:
    def within(budget: int) -> Schedule:
        alignment, row_cost = (1, 8) if per_cell == 32 else (WARP, WARP)
        slack = WARP * _UNROLL + 1
        machine = Machine(
            per_cell, 8 * cell_bytes, budget // cell_bytes, alignment, slack, row_cost
        )
        return schedule(sweep, machine)

    plan = within(_SHARED_BYTES // (2 if per_cell == 32 else 1))
    if plan.cells * cell_bytes > _SHARED_BYTES:
        plan = within(_SPILLED_TILE_BYTES)
    return plan._replace(stages=_resident(plan.stages), taps=_resident(plan.taps))


@Kernel
def _filter_tiles(
    source: Views,
    constants: Array,
    result: Views,
    plan: Schedule,
    coding: Coding,
    mask: Mask | None,
    spill: Array | None,
) -> None:
    scratch = cuda.shared.array(0, source[1].dtype) if spill is None else spill[cuda.blockIdx.x]
    tiling, (warp, lane) = plan.tiling, divide(cuda.threadIdx.x, WARP)
    for index in range(cuda.blockIdx.x, plan.tiles, cuda.gridDim.x):
        tile = tile_at(tiling, index)
        for z in range(tile.depth + tiling.halo_z):
            for y in range(warp, tile.height + tiling.halo_y, _WARPS):
                place = (tile.z + z - tiling.anchor_z, tile.y + y - tiling.anchor_y)
                row = (image_row(tiling, tile.frame, place[0], place[1]), buffer_row(tiling, z, y))
                _gather(source, constants, tiling, tile, row, coding, mask, scratch, lane)
        cuda.syncthreads()
        for stage in range(len(plan.stages)):
            _run_stage(scratch, plan, stage, tile.unused, source[0], mask)
            cuda.syncthreads()
        for z in range(tile.depth):
            for y in range(warp, tile.height, _WARPS):
                at = image_row(tiling, tile.frame, tile.z + z, tile.y + y) + tile.x
                row = (at, tiling.result + buffer_row(tiling, z, y))
                _write(scratch, row, tile.width, coding, mask, result, lane)
        cuda.syncthreads()


@jitable
def _gather(
    source: Views,
    constants: Array,
    tiling: Tiling,
    tile: Tile,
    row: tuple[int, int],
    coding: Coding,
    mask: Mask | None,
    scratch: Array,
    lane: int,
) -> None:
    """One warp turns a padded row into keys. `row` is its start in the image and in the buffer."""
    image, words = source
    per_word = bits_of(words) // bits_of(image)
    per_cell = per_word if mask is None else 32
    left = tile.x - tiling.anchor_x
    cells = divide(tile.width + tiling.halo_x + per_cell - 1, per_cell)[0]
    # Cells from `start` to `stop` lie inside the row, and need no look at the border.
    start = min(divide(max(-left, 0) + per_cell - 1, per_cell)[0], cells)
    readable = min(tiling.width, len(words) * per_word - row[0]) - left
    stop = start if row[0] == OUTSIDE else min(divide(max(readable, 0), per_cell)[0], cells)
    stop = max(stop, start)
    origin = row[0] + left

    if mask is None:
        for cell in range(start + lane, stop, WARP * _UNROLL):
            a = _word_at(source, origin + cell * per_word)
            b = _word_at(source, origin + min(cell + WARP, stop - 1) * per_word)
            c = _word_at(source, origin + min(cell + 2 * WARP, stop - 1) * per_word)
            d = _word_at(source, origin + min(cell + 3 * WARP, stop - 1) * per_word)
            for step in range(_UNROLL):  # all loads are under way before the first is needed
                if cell + step * WARP < stop:
                    key = recode((a, b, c, d)[step], image, words, coding, True)
                    scratch[unsigned(row[1] + cell + step * WARP)] = key
    else:
        for cell in range(start + lane, stop, WARP):
            bits = NONE
            for quad in range(8):
                bits |= _pack(
                    _word_at(source, origin + cell * 32 + quad * 4), quad, mask[0], mask[1]
                )
            scratch[unsigned(row[1] + cell)] = _flipped(bits, coding)

    for edge in range(lane, cells - (stop - start), WARP):
        cell, bits = edge if edge < start else edge + stop - start, NONE
        for part in range(per_cell // per_word):
            word = NONE
            for pixel in range(per_word):
                x = left + cell * per_cell + part * per_word + pixel
                value = unsigned(pixel_at(image, constants, tiling, tile.frame, row[0], x))
                word |= value << unsigned(pixel * bits_of(image))
            bits |= word if mask is None else _pack(word, part, mask[0], mask[1])
        key = recode(bits, image, words, coding, True) if mask is None else _flipped(bits, coding)
        scratch[unsigned(row[1] + cell)] = key


@jitable
def _word_at(source: Views, at: int) -> Cell:
    """The cell of pixels from `at` on, wherever that lies within a word."""
    image, words = source
    word, pixels = divide(at, bits_of(words) // bits_of(image))
    return straddle(words, word, pixels * bits_of(image)) if pixels else words[unsigned(word)]


@jitable
def _pack(word: Cell, quad: int, value: int, strays: Array | None) -> Cell:
    ones = nonzero_bytes(unsigned(word))
    if strays is not None:  # noqa: SIM102  (Numba drops this branch only if it stands alone)
        if ones * unsigned(value) != word:
            strays[0] = 1
    return bytes_to_bits(ones) << unsigned(4 * quad)


@jitable
def _flipped(bits: Cell, coding: Coding) -> Cell:
    return np.uint32(bits ^ unsigned(coding.flip & 0xFFFFFFFF))


@device_function
def _run_stage(
    scratch: Array, plan: Schedule, stage: int, unused: int, image: Array, mask: Mask | None
) -> None:
    """Bytes are compared as the upper halves of 16 bits: the even ones apart from the odd."""
    stages, taps, bits = plan.stages, plan.taps, bits_of(image) if mask is None else 1
    even, odd = cuda.local.array(_UNROLL, scratch.dtype), cuda.local.array(_UNROLL, scratch.dtype)
    warp, lane = divide(cuda.threadIdx.x, WARP)
    first = stages[stage, 1] + warp * WARP * _UNROLL
    for base in range(first, stages[stage, 2] - unused, BLOCK * _UNROLL):
        for step in range(_UNROLL):
            even[step] = odd[step] = lane_mask(scratch)
        for tap in range(unsigned(stages[stage, 3]), unsigned(stages[stage, 4])):
            at, shift = base + lane + taps[tap, 0], taps[tap, 1]
            if bits < 32 and shift:
                for step in range(_UNROLL):
                    _fold(even, odd, step, straddle(scratch, at + step * WARP, shift), bits)
            else:
                for step in range(_UNROLL):
                    _fold(even, odd, step, scratch[unsigned(at + step * WARP)], bits)
        for step in range(_UNROLL):
            least = odd[step] & 0xFF00FF00 | even[step] >> 8 & 0x00FF00FF
            target = unsigned(stages[stage, 0] + base + lane + step * WARP)
            scratch[target] = scratch.dtype.type(least) if bits == 8 else odd[step]


@jitable
def _fold(even: Array, odd: Array, step: int, cell: Cell, bits: int) -> None:
    if bits == 1:
        odd[step] &= cell
    elif bits >= 32:
        odd[step] = min(odd[step], cell)
    else:
        odd[step] = least_halves(np.uint32(odd[step]), np.uint32(cell))
        if bits == 8:
            even[step] = least_halves(np.uint32(even[step]), np.uint32(cell << 8))


@jitable
def _write(
    scratch: Array,
    row: tuple[int, int],
    width: int,
    coding: Coding,
    mask: Mask | None,
    result: Views,
    lane: int,
) -> None:
    """One warp writes a row: whole words where they fit, and single pixels at the two ends."""
    image, words = result
    per_word = bits_of(words) // bits_of(image)
    head = min(-row[0] & (per_word - 1), width)
    whole, tail = divide(width - head, per_word)
    first = divide(row[0] + head, per_word)[0]
    for word in range(lane, whole, WARP):
        x = head + word * per_word
        words[unsigned(first + word)] = _result_at(scratch, row[1], x, coding, mask, result)
    for edge in range(lane, head + tail, WARP):
        x = edge if edge < head else edge + whole * per_word
        image[row[0] + x] = _result_at(scratch, row[1], x, coding, mask, result) & lane_mask(image)


@jitable
def _result_at(
    scratch: Array, row: int, x: int, coding: Coding, mask: Mask | None, result: Views
) -> Cell:
    """A word of output pixels, from `x` on."""
    image, words = result
    bits = bits_of(image) if mask is None else 1
    cell, pixels = divide(x, bits_of(words) // bits)
    keys = straddle(scratch, row + cell, pixels * bits) if pixels else scratch[unsigned(row + cell)]
    if mask is None:
        return recode(keys, image, words, coding, False)
    return words.dtype.type(bits_to_bytes(unsigned(_flipped(keys, coding))) * unsigned(mask[0]))
