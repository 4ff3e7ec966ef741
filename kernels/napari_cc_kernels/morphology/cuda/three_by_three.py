"""The minimum over 3×3 pixels, straight from global memory, for rows of whole cells.

So small a box does too little work to repay a trip through shared memory. A thread takes one column
of cells down a short strip.
"""

from functools import partial

import numpy as np

from ..._base.bits import bits_of, divide, unsigned
from ..._base.jit import jitable
from ..._base.types import Array
from ..._cuda.device import SIMULATED
from ..._cuda.runtime import Kernel, Launch, Slot, cuda, device_function, share_of
from ..keys import Coding
from ..tiles import Sweep, Tile, Tiling, image_row
from .cells import Cell, least_lanes, recode
from .tile_io import Views, pixel_by_pixel

_STRIP = 2 if SIMULATED else 16  # rows
_READ = _STRIP + 2


def suits(sweep: Sweep, per_cell: int) -> bool:
    _, reach, anchor, is_box = sweep.stencil
    is_centred = reach == (0, 2, 2) and anchor == (0, 1, 1)
    return is_box and is_centred and sweep.step == 1 and sweep.grid.width % per_cell == 0


def prepare(
    source: Views, constants: Array, result: Slot, tiling: Tiling, coding: Coding
) -> Launch:
    """`result` is of cells. The tiles' size in `tiling` is not used."""
    planes = source[0].size // (tiling.height * tiling.width)
    columns = result.size // (planes * tiling.height)
    strips = -(-tiling.height // _STRIP)
    job = (source, constants, result, tiling, coding, (planes * strips, strips, columns))
    return _filter_strips.prepare(planes * strips * columns, *job)


@partial(Kernel, registers=80)
def _filter_strips(
    source: Views,
    constants: Array,
    result: Array,
    tiling: Tiling,
    coding: Coding,
    counts: tuple[int, int, int],
) -> None:
    """The first and last columns are slow, and so come after all others, in warps of their own."""
    (image, cells), (all_strips, strips, columns) = source, counts
    inner = max(columns - 2, 0)
    across = cuda.local.array(_READ, cells.dtype)
    for thread in share_of(all_strips * columns):
        is_inner = thread < all_strips * inner
        item = thread if is_inner else thread - all_strips * inner
        rest, column = divide(item, inner if is_inner else columns - inner)
        column = column + 1 if is_inner else column * (columns - 1)
        plane, strip = divide(rest, strips)
        top = strip * _STRIP
        first = (plane * tiling.height + top) * columns + column
        if is_inner and 0 < top < tiling.height - _STRIP:
            for y in range(_READ):
                at = first + (y - 1) * columns
                three = cells[unsigned(at - 1)], cells[unsigned(at)], cells[unsigned(at + 1)]
                across[y] = _least_across(source, coding, three)
        else:
            frame, z = divide(plane, tiling.depth)
            _read_edge(source, constants, (tiling, frame, z, top, column), coding, across)
        rows = np.int32(min(tiling.height - top, _STRIP))
        for y in range(_STRIP):
            least = least_lanes(image, across[y], across[y + 1], across[y + 2])
            if y < rows:
                result[unsigned(first + y * columns)] = recode(least, image, cells, coding, False)


@device_function
def _read_edge(
    source: Views,
    constants: Array,
    place: tuple[Tiling, int, int, int, int],
    coding: Coding,
    across: Array,
) -> None:
    tiling, frame, z, top, column = place
    where = (tiling, Tile(frame, z, top, tiling.anchor_x, 1, 1, 1, 0))
    three = cuda.local.array(3, across.dtype)
    for y in range(min(tiling.height - top, _STRIP) + 2):
        row = image_row(tiling, frame, z, top + y - 1)
        for side in range(3):
            three[side] = pixel_by_pixel(source, constants, where, row, column + side - 1, None)
        least = _least_across(source, coding, (three[0], three[1], three[2]))
        for place_in_strip in range(_READ):  # an index that varies would put `across` in memory
            across[place_in_strip] = least if place_in_strip >= y else across[place_in_strip]


@jitable
def _least_across(source: Views, coding: Coding, three: tuple[Cell, Cell, Cell]) -> Cell:
    """As keys, the minimum of each pixel of the middle cell and its two neighbours."""
    image, cells = source
    left, middle, right = three
    if bits_of(image) < bits_of(cells):
        one, others = unsigned(bits_of(image)), unsigned(bits_of(cells) - bits_of(image))
        left = cells.dtype.type((middle << one | left >> others) & unsigned(0xFFFFFFFF))
        right = cells.dtype.type((middle >> one | right << others) & unsigned(0xFFFFFFFF))
    return least_lanes(
        image,
        recode(left, image, cells, coding, True),
        recode(middle, image, cells, coding, True),
        recode(right, image, cells, coding, True),
    )
