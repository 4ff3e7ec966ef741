"""Move a tile between the image and its buffer, with all the threads of a block.

The block first lists where each of the tile's rows lies in the image. A thread then takes one cell
of several rows, so that many loads are under way at once and none needs a look at the border. The
few cells that do are left to a slower loop.
"""

import numpy as np

from ..._base.bits import NONE, bits_of, divide, signed, unsigned
from ..._base.borders import CONSTANT, OUTSIDE
from ..._base.jit import jitable
from ..._base.types import Array
from ..._cuda.runtime import WARP, cuda, device_function
from ..keys import Coding
from ..tiles import Tile, Tiling, image_row, pixel_at
from .cells import Cell, bits_to_bytes, bytes_to_bits, lane_mask, nonzero_bytes, recode, straddle

ROWS_AT_ONCE = 8

#: Pixels, and the same memory as cells.
Views = tuple[Array, Array]
#: A mask's value, and a flag to raise at any other non-zero one (None: they count as set).
Packing = tuple[int, Array | None]
#: A block's cells, and its table of rows.
Scratch = tuple[Array, Array]


@device_function
def gather(
    source: Views,
    constants: Array,
    where: tuple[Tiling, Tile],
    coding: Coding,
    mask: Packing | None,
    scratch: Scratch,
) -> None:
    """Fill buffer 0 with the keys of a tile and its halo."""
    (image, words), (tiling, tile), (keys, origins) = source, where, scratch
    per_word = bits_of(words) // bits_of(image)
    per_cell, at_once = (per_word, ROWS_AT_ONCE) if mask is None else (32, 1)
    rows = _rows_in_use(where) + tiling.halo_z * (tiling.tile_y + tiling.halo_y) + tiling.halo_y
    left = tile.x - tiling.anchor_x
    cells = divide(tile.width + tiling.halo_x + per_cell - 1, per_cell)[0]
    # The `inner` cells from `start` on can be read as whole words of the row itself.
    start = min(divide(max(-left, 0) + per_cell - 1, per_cell)[0], cells)
    readable = max(tiling.width - left - (per_word if per_word > 1 else 0), 0)
    inner = max(min(divide(readable, per_cell)[0], cells) - start, 0)

    cuda.syncthreads()
    for row in _share(rows + ROWS_AT_ONCE):  # a row outside the image reads row 0 for now
        origins[row] = max(_padded_row(where, row), 0) + left + start * per_cell
    cuda.syncthreads()
    loaded = cuda.local.array(ROWS_AT_ONCE, words.dtype)
    for item in _share(divide(rows + at_once - 1, at_once)[0] * inner):
        group, cell = _small_divide(item, inner)
        row = group * at_once
        for step in range(at_once):
            at = origins[unsigned(row + step)]
            loaded[step] = (
                _word_at(source, at, cell) if mask is None else _bits_at(source, at, cell, mask)
            )
        for step in range(at_once):
            loaded[step] = _recode(loaded[step], source, coding, mask, True)
        place, remaining = row * tiling.pitch + start + cell, np.int32(rows - row)
        for step in range(at_once):
            if step < remaining:
                keys[unsigned(place + step * tiling.pitch)] = loaded[step]

    for item in _share(rows * (cells - inner)):
        row, edge = _small_divide(item, cells - inner)
        cell = edge if edge < start else edge + inner
        bits = pixel_by_pixel(source, constants, where, _padded_row(where, row), cell, mask)
        keys[row * tiling.pitch + cell] = _recode(bits, source, coding, mask, True)
    if _has_constant_rows(where):
        cuda.syncthreads()
        warp, lane = divide(cuda.threadIdx.x, WARP)
        for row in range(warp, rows, divide(cuda.blockDim.x, WARP)[0]):
            if _padded_row(where, row) == OUTSIDE:
                for cell in range(start + lane, start + inner, WARP):
                    bits = pixel_by_pixel(source, constants, where, OUTSIDE, cell, mask)
                    keys[row * tiling.pitch + cell] = _recode(bits, source, coding, mask, True)


@device_function
def write(
    scratch: Scratch,
    where: tuple[Tiling, Tile],
    coding: Coding,
    mask: Packing | None,
    result: Views,
) -> None:
    """Write a tile's result: whole words where they fit, and single pixels at the rows' ends."""
    (image, words), (tiling, tile), (keys, origins) = result, where, scratch
    per_word, rows = bits_of(words) // bits_of(image), _rows_in_use(where)
    for row in _share(rows + ROWS_AT_ONCE):
        z, y = _small_divide(row, tiling.tile_y + tiling.halo_y)
        used = row < rows and y < tile.height
        origin = image_row(tiling, tile.frame, tile.z + z, tile.y + y) if used else OUTSIDE
        origins[row] = origin + tile.x if used else OUTSIDE
    cuda.syncthreads()
    if tiling.width & (per_word - 1) == 0:
        _write_words(scratch, where, coding, mask, result, True)
        return
    _write_words(scratch, where, coding, mask, result, False)
    for item in _share(rows * 2 * per_word):
        row, edge = divide(item, 2 * per_word)
        head = min(-origins[row] & (per_word - 1), tile.width)
        x = edge if edge < head else edge + ((tile.width - head) & -per_word)
        if origins[row] != OUTSIDE and x < tile.width:
            value = _result_at(keys, tiling.result + row * tiling.pitch, x, coding, mask, result)
            image[origins[row] + x] = value & lane_mask(image)


@device_function
def _write_words(
    scratch: Scratch,
    where: tuple[Tiling, Tile],
    coding: Coding,
    mask: Packing | None,
    result: Views,
    aligned: bool,
) -> None:
    (image, words), (tiling, tile), (keys, origins) = result, where, scratch
    per_word = bits_of(words) // bits_of(image)
    whole = divide(tile.width, per_word)[0]
    for item in _share(divide(_rows_in_use(where) + ROWS_AT_ONCE - 1, ROWS_AT_ONCE)[0] * whole):
        group, word = _small_divide(item, whole)
        for step in range(ROWS_AT_ONCE):
            row = group * ROWS_AT_ONCE + step
            origin = origins[unsigned(row)]
            head = 0 if aligned else -origin & (per_word - 1)
            x = word * per_word + head
            if origin >= 0 and (aligned or np.int32(x + per_word) <= np.int32(tile.width)):
                value = _result_at(
                    keys, tiling.result + row * tiling.pitch, x, coding, mask, result
                )
                words[unsigned(divide(origin + head, per_word)[0] + word)] = value


@jitable
def _rows_in_use(where: tuple[Tiling, Tile]) -> int:
    """Rows of a buffer, up to the last that holds a result."""
    tiling, tile = where
    return (tile.depth - 1) * (tiling.tile_y + tiling.halo_y) + tile.height


@jitable
def _padded_row(where: tuple[Tiling, Tile], row: int) -> int:
    """The `image_row` that a row of the buffer is gathered from."""
    tiling, tile = where
    z, y = _small_divide(row, tiling.tile_y + tiling.halo_y)
    return image_row(tiling, tile.frame, tile.z + z - tiling.anchor_z, tile.y + y - tiling.anchor_y)


@jitable
def _has_constant_rows(where: tuple[Tiling, Tile]) -> bool:
    tiling, tile = where
    z, y = tile.z - tiling.anchor_z, tile.y - tiling.anchor_y
    inside = 0 <= z <= tiling.depth - tile.depth - tiling.halo_z
    inside &= 0 <= y <= tiling.height - tile.height - tiling.halo_y
    return tiling.border == CONSTANT and not inside


@device_function
def _share(items: int) -> range:
    """This thread's part of a block's items. A tile has few, so 32 bits spare a slow division."""
    return range(np.int32(cuda.threadIdx.x), np.int32(items), np.int32(cuda.blockDim.x))


@jitable
def _small_divide(item: int, length: int) -> tuple[int, int]:
    return divide(signed(np.uint32(item)), signed(np.uint32(length)))


@jitable
def _word_at(source: Views, at: int, later: int) -> Cell:
    """The pixels from `later` words after pixel `at` on, wherever that lies within a word."""
    image, words = source
    if bits_of(image) == bits_of(words):
        return words[unsigned(at + later)]
    word, pixels = divide(at, bits_of(words) // bits_of(image))
    return straddle(words, word + later, pixels * bits_of(image))


@jitable
def _bits_at(source: Views, at: int, cell: int, mask: Packing) -> Cell:
    bits = NONE
    for quad in range(8):
        bits |= _pack(_word_at(source, at, 8 * cell + quad), quad, mask[0], mask[1])
    return np.uint32(bits)


@jitable
def pixel_by_pixel(
    source: Views,
    constants: Array,
    where: tuple[Tiling, Tile],
    origin: int,
    cell: int,
    mask: Packing | None,
) -> Cell:
    """A cell of a padded row, some or all of which may lie outside the image."""
    (image, words), (tiling, tile) = source, where
    per_word = bits_of(words) // bits_of(image)
    per_cell = per_word if mask is None else 32
    x, bits, word = tile.x - tiling.anchor_x + cell * per_cell, NONE, NONE
    needed = per_cell if mask is None else tile.width + tiling.halo_x - cell * per_cell + 3 & -4
    for pixel in range(min(per_cell, needed)):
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
def _recode(cell: Cell, views: Views, coding: Coding, mask: Packing | None, as_keys: bool) -> Cell:
    if mask is None:
        return recode(cell, views[0], views[1], coding, as_keys)
    return views[1].dtype.type(cell ^ unsigned(coding.flip & 0xFFFFFFFF))


@jitable
def _result_at(
    keys: Array, row: int, x: int, coding: Coding, mask: Packing | None, result: Views
) -> Cell:
    """A word of output pixels, from `x` on."""
    image, words = result
    bits = bits_of(image) if mask is None else 1
    cell, pixels = divide(x, bits_of(words) // bits)
    key = straddle(keys, row + cell, pixels * bits) if pixels else keys[unsigned(row + cell)]
    value = _recode(key, result, coding, mask, False)
    if mask is None:
        return value
    return words.dtype.type(bits_to_bytes(unsigned(value)) * unsigned(mask[0]))
