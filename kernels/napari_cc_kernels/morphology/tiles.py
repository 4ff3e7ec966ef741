"""Cut an image into tiles that fit fast memory, and lay a footprint's program out for one tile.

A tile is gathered with its halo into a flat buffer, so that a shift in (z, y, x) is one offset and
a stage is one flat loop. What such a loop computes past the end of a row is never used.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from .._base.bits import divide
from .._base.borders import OUTSIDE, source_index, source_row
from .._base.cache import cached_plan
from .._base.jit import jitable
from .._base.types import Array, Grid
from .chords import Program
from .keys import Coding

Triple = tuple[int, int, int]
#: To pack bytes that are 0 or one value: that value, and whether to give up at any other.
Mask = tuple[int, bool]

#: Tiles outgrow fast memory rather than spend more than this on their halos.
_MOST_OVERHEAD = 3.0
_ROUND_ROWS = 32


class TileFormat(NamedTuple):
    """How a back end lays a tile out. A cell is the integer that holds one pixel or several."""

    pixels_per_cell: int
    cell_bits: int
    alignment: int  # of rows, in cells
    slack: int  # cells that a stage may run over
    row_cost: int  # of starting a row, in cells
    rows_at_once: int = 1  # that are gathered, however few are left


class Stencil(NamedTuple):
    """A footprint as a program."""

    program: Program
    reach: Triple  # its size less 1
    anchor: Triple
    is_box: bool


@dataclass(frozen=True, eq=False)
class Sweep:
    """One minimum filter over the keys of an image whose rows interleave `step` channels."""

    stencil: Stencil
    grid: Grid
    step: int
    border: int
    coding: Coding
    constants: np.ndarray  # see `pixel_at`; unsigned, and as wide as the pixels


class Tiling(NamedTuple):
    """Sizes along x count all interleaved channels."""

    depth: int
    height: int
    width: int
    step: int
    border: int
    tile_z: int
    tile_y: int
    tile_x: int
    halo_z: int
    halo_y: int
    halo_x: int
    anchor_z: int
    anchor_y: int
    anchor_x: int
    pitch: int  # cells from one row of a buffer to the next
    result: int  # where the result's buffer starts


class Schedule(NamedTuple):
    tiling: Tiling
    stages: np.ndarray  # rows of (target, start, stop, first tap, last tap + 1)
    taps: np.ndarray  # rows of (offset in cells, further offset in bits)
    cells: int  # of scratch memory for one tile
    tiles: int

    @property
    def rows(self) -> int:
        """Of one buffer."""
        tiling = self.tiling
        return (tiling.tile_z + tiling.halo_z) * (tiling.tile_y + tiling.halo_y)


class Tile(NamedTuple):
    frame: int
    z: int
    y: int
    x: int
    depth: int
    height: int
    width: int
    unused: int  # cells by which it is shorter than a full tile


def schedule(sweep: Sweep, tile_format: TileFormat, budget: int) -> Schedule:
    """`budget` is the cells of fast memory for all of a tile's buffers."""
    grid, step, program = sweep.grid, sweep.step, sweep.stencil.program
    halo, anchor = ((z, y, x * step) for z, y, x in (sweep.stencil.reach, sweep.stencil.anchor))
    size = _tile_size(grid, halo, tile_format, budget // program.buffers - tile_format.slack)
    stages, taps, cells, *buffers = _laid_out(program, step, size, halo, tile_format)
    tiling = Tiling._make((*grid[1:], step, sweep.border, *size, *halo, *anchor, *buffers))
    return Schedule(tiling, stages, taps, cells, grid.frames * _tiles_in_frame(grid, size))


@cached_plan
def _laid_out(
    program: Program, step: int, size: Triple, halo: Triple, tile_format: TileFormat
) -> tuple[np.ndarray, np.ndarray, int, int, int]:
    """A `Schedule`'s stages, taps and cells, and a `Tiling`'s pitch and result."""
    pitch = _pitch(size[2] + halo[2], tile_format)
    rows = size[1] + halo[1]
    spacing = (size[0] + halo[0]) * rows * pitch + tile_format.slack
    strides = np.array([rows * pitch, pitch, 0]) * tile_format.pixels_per_cell + [0, 0, step]

    # Working backwards, find the stretch of each buffer that later stages read.
    result = program.stages[-1].target
    needed = {
        result: (0, ((size[0] - 1) * rows + size[1] - 1) * pitch + _cells(size[2], tile_format))
    }
    stages: list[tuple[int, ...]] = []
    taps, count = [], 0
    for stage in reversed(program.stages):
        start, stop = needed[stage.target] if stage.keeps else needed.pop(stage.target)
        cells, pixels = np.divmod(stage.shifts @ strides, tile_format.pixels_per_cell)
        reads = (start + cells.min(), stop + (cells + (pixels > 0)).max())
        low, high = needed.get(stage.source, reads)
        needed[stage.source] = min(low, reads[0]), max(high, reads[1])
        bits = pixels * (tile_format.cell_bits // tile_format.pixels_per_cell)
        own = np.column_stack([cells + stage.source * spacing, bits]).tolist()
        own += [[stage.target * spacing, 0]] * stage.keeps
        start -= start % tile_format.alignment
        stages.insert(0, (stage.target * spacing, start, stop, count, count + len(own)))
        taps += own
        count += len(own)
    return np.array(stages), np.array(taps), program.buffers * spacing, pitch, result * spacing


def _tiles_in_frame(grid: Grid, size: Triple) -> int:
    return -(-grid.depth // size[0]) * -(-grid.height // size[1]) * -(-grid.width // size[2])


def _cells(pixels: int, tile_format: TileFormat) -> int:
    return -(-pixels // tile_format.pixels_per_cell)


def _pitch(pixels: int, tile_format: TileFormat) -> int:
    return -(-_cells(pixels, tile_format) // tile_format.alignment) * tile_format.alignment


@cached_plan
def _tile_size(grid: Grid, halo: Triple, tile_format: TileFormat, room: int) -> Triple:
    """The tile with the least work in all that fits `room` cells, or failing that a larger room."""
    unit = tile_format.pixels_per_cell * tile_format.alignment
    spare = _cells(halo[2], tile_format) * tile_format.pixels_per_cell

    def filling(width: int) -> int:
        """The next width that fills whole aligned rows, together with the halo."""
        return -(-(width + spare) // unit) * unit - spare

    # A small frame is one tile. Spare rows cost no time, and let many shapes share a layout.
    height = grid.height if grid.depth > 1 else -(-grid.height // _ROUND_ROWS) * _ROUND_ROWS
    if (grid.depth + halo[0]) * (height + halo[1]) * _pitch(
        grid.width + spare, tile_format
    ) <= room:
        return grid.depth, height, filling(grid.width)

    def even_parts(length: int, multiple: int) -> set[int]:
        counts = np.unique(np.geomspace(1, length, 2 * length.bit_length()).astype(int)).tolist()
        return {-(-length // (count * multiple)) * multiple for count in counts}

    def work(size: Triple) -> int:
        groups = -(-(size[0] + halo[0]) * (size[1] + halo[1]) // tile_format.rows_at_once)
        rows = _tiles_in_frame(grid, size) * groups * tile_format.rows_at_once
        return rows * (_pitch(size[2] + halo[2], tile_format) + tile_format.row_cost)

    widths = even_parts(grid.width, tile_format.pixels_per_cell)
    widths |= set(map(filling, widths))
    acceptable = _MOST_OVERHEAD * work((grid.depth, grid.height, grid.width))
    while True:
        sizes = []
        for depth, width in product(even_parts(grid.depth, 1), widths):
            tallest = room // ((depth + halo[0]) * _pitch(width + halo[2], tile_format)) - halo[1]
            if tallest > 0:
                sizes.append((depth, -(-grid.height // -(-grid.height // tallest)), width))
        if sizes and work(best := min(sorted(sizes), key=work)) <= acceptable:
            return best
        room = 2 * max(room, 1)


@jitable
def tile_at(tiling: Tiling, index: int) -> Tile:
    rest, x = divide(index, divide(tiling.width + tiling.tile_x - 1, tiling.tile_x)[0])
    rest, y = divide(rest, divide(tiling.height + tiling.tile_y - 1, tiling.tile_y)[0])
    frame, z = divide(rest, divide(tiling.depth + tiling.tile_z - 1, tiling.tile_z)[0])
    z, y, x = z * tiling.tile_z, y * tiling.tile_y, x * tiling.tile_x
    depth, height = min(tiling.tile_z, tiling.depth - z), min(tiling.tile_y, tiling.height - y)
    unused = buffer_row(tiling, tiling.tile_z - depth, tiling.tile_y - height)
    return Tile(frame, z, y, x, depth, height, min(tiling.tile_x, tiling.width - x), unused)


@jitable
def buffer_row(tiling: Tiling, z: int, y: int) -> int:
    """Where row (z, y) of a tile starts in a buffer."""
    return (z * (tiling.tile_y + tiling.halo_y) + y) * tiling.pitch


@jitable
def image_row(tiling: Tiling, frame: int, z: int, y: int) -> int:
    """Where row (z, y), which may lie outside, starts in the flat image; or `OUTSIDE`."""
    row = source_row(frame, z, y, tiling.depth, tiling.height, tiling.border)
    return OUTSIDE if row == OUTSIDE else row * tiling.width


@jitable
def pixel_at(image: Array, constants: Array, tiling: Tiling, frame: int, row: int, x: int) -> int:
    """Pixel `x`, which may lie outside, of the row that `image_row` gave.

    `constants` has one row, or one for each frame; and one column, or one for each channel.
    """
    column = x
    if not 0 <= x < tiling.width:
        pixel = x if tiling.step == 1 else x // tiling.step
        source = source_index(pixel, divide(tiling.width, tiling.step)[0], tiling.border)
        column = OUTSIDE if source == OUTSIDE else x + (source - pixel) * tiling.step
    if row != OUTSIDE and column != OUTSIDE:
        return image[row + column]
    frames, channels = constants.shape
    return constants[frame if frames > 1 else 0, x % channels if channels > 1 else 0]
