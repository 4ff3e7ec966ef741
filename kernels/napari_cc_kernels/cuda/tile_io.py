"""Move a tile between the image and its buffer, with all the threads of a block.

The block first lists where each of the tile's rows lies in the image. A thread then takes one cell
of several rows, so that many loads are under way at once and none needs a look at the border. The
few cells that do are left to a slower loop.
"""

import numpy as np

from ..common.bits import NONE, bits_of, divide, signed, unsigned
from ..common.borders import OUTSIDE
from ..common.jitable import jitable
from ..common.keys import Coding
from ..common.tiles import Tile, Tiling, image_row, pixel_at
from ..common.types import Array
from .cells import Cell, bits_to_bytes, bytes_to_bits, lane_mask, nonzero_bytes, recode, straddle
from .runtime import WARP, cuda, device_function

ROWS_AT_ONCE = 8
#: Marks a row that is not in the image. Without these bits it is row 0, which is safe to read.
_OUTSIDE_BITS = -(2**62)

#: Pixels, and the same memory as cells.
Views = tuple[Array, Array]
#: A mask's value, and a flag to raise at any other non-zero one (None: they count as set).
Mask = tuple[int, Array | None]
#: A block's cells, and its table of rows.
Scratch = tuple[Array, Array]


@device_function
def gather(
    source: Views,
    constants: Array,
    where: tuple[Tiling, Tile],
    coding: Coding,
    mask: Mask | None,
    scratch: Scratch,
) -> None:
    """Fill buffer 0 with the keys of a tile and its halo."""
    (image, words), (tiling, tile), (keys, origins) = source, where, scratch
    per_word = bits_of(words) // bits_of(image)
    per_cell, at_once = (per_word, ROWS_AT_ONCE) if mask is None else (32, 1)
    rows = _list_rows(where, True, origins)
    left = tile.x - tiling.anchor_x
    cells = divide(tile.width + tiling.halo_x + per_cell - 1, per_cell)[0]
    # The `inner` cells from `start` on can be read as whole words of the row itself.
    start = min(divide(max(-left, 0) + per_cell - 1, per_cell)[0], cells)
    readable = max(tiling.width - left - (per_word if per_word > 1 else 0), 0)
    inner = max(min(divide(readable, per_cell)[0], cells) - start, 0)

    loaded = cuda.local.array(ROWS_AT_ONCE, words.dtype)
    for item in _share(divide(rows + at_once - 1, at_once)[0] * inner):
        group, cell = _small_divide(item, inner)
        row, x = group * at_once, left + (start + cell) * per_cell
        for step in range(at_once):
            at = (origins[unsigned(row + step)] & ~_OUTSIDE_BITS) + x
            loaded[step] = _word_at(source, at) if mask is None else _bits_at(source, at, mask)
        for step in range(at_once):
            loaded[step] = _recode(loaded[step], source, coding, mask, True)
        for step in range(at_once):
            if origins[unsigned(row + step)] >= 0:
                keys[unsigned((row + step) * tiling.pitch + start + cell)] = loaded[step]

    for item in _share(rows * (cells - inner)):
        row, edge = _small_divide(item, cells - inner)
        cell = edge if edge < start else edge + inner
        bits = _pixel_by_pixel(source, constants, where, max(origins[row], OUTSIDE), cell, mask)
        keys[row * tiling.pitch + cell] = _recode(bits, source, coding, mask, True)
    warp, lane = divide(cuda.threadIdx.x, WARP)
    for row in range(warp, rows, divide(cuda.blockDim.x, WARP)[0]):
        if origins[unsigned(row)] < 0:
            for cell in range(start + lane, start + inner, WARP):
                bits = _pixel_by_pixel(source, constants, where, OUTSIDE, cell, mask)
                keys[row * tiling.pitch + cell] = _recode(bits, source, coding, mask, True)


@device_function
def write(
    scratch: Scratch, where: tuple[Tiling, Tile], coding: Coding, mask: Mask | None, result: Views
) -> None:
    """Write a tile's result: whole words where they fit, and single pixels at the rows' ends."""
    (image, words), (tiling, tile), (keys, origins) = result, where, scratch
    per_word = bits_of(words) // bits_of(image)
    rows = _list_rows(where, False, origins)
    whole = divide(tile.width, per_word)[0]
    for item in _share(divide(rows + ROWS_AT_ONCE - 1, ROWS_AT_ONCE)[0] * whole):
        group, word = _small_divide(item, whole)
        for step in range(ROWS_AT_ONCE):
            row = group * ROWS_AT_ONCE + step
            origin = origins[unsigned(row)]
            x = word * per_word + (-origin & (per_word - 1))
            if origin >= 0 and (per_word == 1 or np.int32(x + per_word) <= np.int32(tile.width)):
                value = _result_at(
                    keys, tiling.result + row * tiling.pitch, x, coding, mask, result
                )
                words[unsigned(origin + x) // unsigned(per_word)] = value

    for item in _share(rows * 2 * per_word if tiling.width & (per_word - 1) else 0):
        row, edge = divide(item, 2 * per_word)
        head = min(-origins[row] & (per_word - 1), tile.width)
        x = edge if edge < head else edge + ((tile.width - head) & -per_word)
        if origins[row] >= 0 and x < tile.width:
            value = _result_at(keys, tiling.result + row * tiling.pitch, x, coding, mask, result)
            image[origins[row] + x] = value & lane_mask(image)


@device_function
def _list_rows(where: tuple[Tiling, Tile], with_halo: bool, origins: Array) -> int:
    """Count a buffer's rows in use, and note where each starts in the image.

    Rows with their halo are listed by the image row's start, and result rows by their own.
    """
    tiling, tile = where
    plane = tiling.tile_y + tiling.halo_y
    rows = (tile.depth - 1) * plane + tile.height
    rows += tiling.halo_z * plane + tiling.halo_y if with_halo else 0
    cuda.syncthreads()
    for row in _share(rows + ROWS_AT_ONCE):
        z, y = _small_divide(row, plane)
        used = row < rows and (with_halo or y < tile.height)
        if with_halo:
            z, y = z - tiling.anchor_z, y - tiling.anchor_y
        origin = image_row(tiling, tile.frame, tile.z + z, tile.y + y) if used else OUTSIDE
        origins[row] = _OUTSIDE_BITS if origin == OUTSIDE else origin + (0 if with_halo else tile.x)
    cuda.syncthreads()
    return rows


@device_function
def _share(items: int) -> range:
    """This thread's part of a block's items. A tile has few, so 32 bits spare a slow division."""
    return range(np.int32(cuda.threadIdx.x), np.int32(items), np.int32(cuda.blockDim.x))


@jitable
def _small_divide(item: int, length: int) -> tuple[int, int]:
    return divide(signed(np.uint32(item)), signed(np.uint32(length)))


@jitable
def _word_at(source: Views, at: int) -> Cell:
    """The cell of pixels from `at` on, wherever that lies within a word."""
    image, words = source
    if bits_of(image) == bits_of(words):
        return words[unsigned(at)]
    word, pixels = divide(at, bits_of(words) // bits_of(image))
    return straddle(words, word, pixels * bits_of(image))


@jitable
def _bits_at(source: Views, at: int, mask: Mask) -> Cell:
    bits = NONE
    for quad in range(8):
        bits |= _pack(_word_at(source, at + quad * 4), quad, mask[0], mask[1])
    return np.uint32(bits)


@jitable
def _pixel_by_pixel(
    source: Views,
    constants: Array,
    where: tuple[Tiling, Tile],
    origin: int,
    cell: int,
    mask: Mask | None,
) -> Cell:
    """A cell of a padded row, some or all of which may lie outside the image."""
    (image, words), (tiling, tile) = source, where
    per_word = bits_of(words) // bits_of(image)
    per_cell = per_word if mask is None else 32
    x, bits = tile.x - tiling.anchor_x + cell * per_cell, NONE
    word = NONE
    for pixel in range(per_cell):
        part, lane = divide(pixel, per_word)
        value = unsigned(pixel_at(image, constants, tiling, tile.frame, origin, x + pixel))
        word = value if lane == 0 else word | value << unsigned(lane * bits_of(image))
        if lane == per_word - 1:
            bits |= word if mask is None else _pack(word, part, mask[0], mask[1])
    return words.dtype.type(bits)


@jitable
def _pack(word: Cell, quad: int, value: int, strays: Array | None) -> Cell:
    ones = nonzero_bytes(unsigned(word))
    if strays is not None:  # noqa: SIM102  (Numba drops this branch only if it stands alone)
        if ones * unsigned(value) != word:
            strays[0] = 1
    return bytes_to_bits(ones) << unsigned(4 * quad)


@jitable
def _recode(cell: Cell, views: Views, coding: Coding, mask: Mask | None, as_keys: bool) -> Cell:
    if mask is None:
        return recode(cell, views[0], views[1], coding, as_keys)
    return views[1].dtype.type(cell ^ unsigned(coding.flip & 0xFFFFFFFF))


@jitable
def _result_at(
    keys: Array, row: int, x: int, coding: Coding, mask: Mask | None, result: Views
) -> Cell:
    """A word of output pixels, from `x` on."""
    image, words = result
    bits = bits_of(image) if mask is None else 1
    cell, pixels = divide(x, bits_of(words) // bits)
    key = straddle(keys, row + cell, pixels * bits) if bits < 32 else keys[unsigned(row + cell)]
    value = _recode(key, result, coding, mask, False)
    if mask is None:
        return value
    return words.dtype.type(bits_to_bytes(unsigned(value)) * unsigned(mask[0]))
