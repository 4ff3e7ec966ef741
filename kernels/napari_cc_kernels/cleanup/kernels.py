"""What is done to each pixel, run or object, on either back end."""

from .._base.bits import ALL, NONE, bits_of, unsigned
from .._base.jit import jitable
from .._base.pixels import Pixels, is_foreground
from .._base.types import Array, Grid
from ..label.accumulators import ABSENT, Fields
from ..measure.reductions import Run

_HALF = unsigned(2**32 - 1)


@jitable
def mark_enclosed(
    at: int, table: Array, fields: Fields, edges: tuple[int, int, int], most: int, marks: Array
) -> None:
    """Whether an object stays off the edges, and has at `most` so many pixels if they are counted.

    `edges` has the length of each axis whose ends count, and otherwise 0.
    """
    is_enclosed = fields.area == ABSENT or table[fields.area, at] <= most
    for axis in range(fields.ndim):
        start, stop = table[fields.start + axis, at], table[fields.stop + axis, at]
        is_enclosed &= edges[axis] == 0 or (start > 0 and stop < edges[axis])
    marks[at] = is_enclosed


@jitable
def add_walls(run: Run, minima: Array, pixels: Pixels, grid: Grid, is_hole: Array) -> None:
    """The least and the greatest foreground value beside a run of background, as bits.

    Minima are float64, so each value goes in as two halves of 32 bits, and the greatest negated.
    """
    if not is_hole[run.number]:
        return
    least, most = ALL, NONE
    for dz, dy in ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)):
        if 0 <= run.z + dz < grid.depth and 0 <= run.y + dy < grid.height:
            row = run.origin + (dz * grid.height + dy) * grid.width
            x, stop, step = run.start, run.stop, 1
            if dz == 0 and dy == 0:  # just the two ends
                x, stop, step = x - 1, min(stop + 1, grid.width), stop - x + 1
                x += step * (x < 0)
            while x < stop:
                value = pixels.values[unsigned(row + x)]
                if is_foreground(pixels, value):
                    least, most = min(least, unsigned(value)), max(most, unsigned(value))
                x += step
    if least <= most:
        minima[0] = min(minima[0], float(least >> unsigned(32)))
        minima[1] = min(minima[1], float(least & _HALF))
        minima[2] = min(minima[2], -float(most >> unsigned(32)))
        minima[3] = min(minima[3], -float(most & _HALF))


@jitable
def write_wall(at: int, walls: Array, values: Array) -> None:
    """From the minima of `add_walls`, a gap's one wall value, or 0 if it has several or none."""
    high, low, value = walls[at, 0], walls[at, 1], NONE
    if high == -walls[at, 2] and low == -walls[at, 3]:
        value = unsigned(high) << unsigned(32) | unsigned(low)
    values[at] = value


@jitable
def keep_if_listed(at: int, ids: Array, listed: Array, result: Array) -> None:
    """Copy a pixel's id if `listed[id]` is true, and otherwise write 0.

    `ids` are viewed as unsigned. Those past the end of `listed` use its last item, which is false.
    Id 0 gives 0 whatever `listed[0]` says, so that item is set to report a negative id.
    """
    number = ids[unsigned(at)]
    stays = listed[min(unsigned(number), unsigned(len(listed) - 1))]
    result[unsigned(at)] = number * ids.dtype.type(stays)
    if unsigned(number) >> unsigned(bits_of(ids) - 1):
        listed[0] = True
