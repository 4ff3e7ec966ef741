"""What a run adds to its object's sums, for all that labelling's accumulators cannot give.

A back end's `reduce_runs` calls `add(run, sums, *arguments)` on every run. Sums are float64, and
whole numbers below 2**53 wherever they can be, so that the order of the runs does not matter.
"""

from collections.abc import Callable
from typing import NamedTuple

from .._base.bits import unsigned
from .._base.jit import jitable
from .._base.scalars import cast
from .._base.types import Array, Grid
from ..label.accumulators import column_sum


class Run(NamedTuple):
    """Neighbouring pixels of one row and one object. A long run comes in several parts."""

    number: int  # its object's row in the table
    origin: int  # flat index of its row's first pixel
    z: int
    y: int
    start: int
    stop: int


class Reduction(NamedTuple):
    add: Callable[..., None]
    sums: int
    minima: int = 0  # these follow the sums


@jitable
def add_moments(run: Run, sums: Array, corners: Array) -> None:
    """z, y, x, zz, zy, zx, yy, yx and xx, from the corner of the object's box."""
    z, y = run.z - corners[run.number, 0], run.y - corners[run.number, 1]
    start, count = run.start - corners[run.number, 2], run.stop - run.start
    n, x = float(count), float(column_sum(start, start + count))
    xx = float(start) * (n * (start + count - 1)) + (count - 1) * count * (2 * count - 1) // 6
    sums[0] += n * z
    sums[1] += n * y
    sums[2] += x
    sums[3] += n * z * z
    sums[4] += n * z * y
    sums[5] += x * z
    sums[6] += n * y * y
    sums[7] += x * y
    sums[8] += xx


@jitable
def add_intensity(
    run: Run, sums: Array, pixels: Array, channel: tuple[int, int], typical: Array
) -> None:
    """The sum; that of z, y and x weighted; deviations and their squares; the least and -greatest.

    `channel` is (which, of how many). Deviations are from one of the object's own values, which
    keeps a variance from cancelling.
    """
    total = weighted = deviations = squares = 0.0
    least, most, reference = sums[6], -sums[7], typical[run.number]
    at = (run.origin + run.start) * channel[1] + channel[0]
    for x in range(run.start, run.stop):
        value = cast(sums, pixels[unsigned(at)])
        total, weighted, at = total + value, weighted + value * x, at + channel[1]
        deviations += value - reference
        squares += (value - reference) * (value - reference)
        least, most = value if value < least else least, value if value > most else most
    sums[0] += total
    sums[1] += total * run.z
    sums[2] += total * run.y
    sums[3] += weighted
    sums[4] += deviations
    sums[5] += squares
    sums[6], sums[7] = least, -most


@jitable
def _holds(labels: Array, grid: Grid, run: Run, step: tuple[int, int], x: int) -> bool:
    """Whether the run's object has column `x` of the row that lies a (z, y) `step` away."""
    z, y = run.z + step[0], run.y + step[1]
    if z < 0 or z >= grid.depth or y < 0 or y >= grid.height or x < 0 or x >= grid.width:
        return False
    at = run.origin + (step[0] * grid.height + step[1]) * grid.width + x
    return labels[unsigned(at)] == labels[unsigned(run.origin + run.start)]


@jitable
def _row_bits(labels: Array, grid: Grid, run: Run, x: int) -> int:
    """A bit for each of the five rows around the run's, set if the object has column `x`."""
    bits = 0
    for row in range(5):
        bits |= int(_holds(labels, grid, run, (0, row - 2), x)) << row
    return bits


@jitable
def _rim(left: int, middle: int, right: int) -> int:
    """The bits of `middle` that have a side in the open."""
    return middle & ~(left & right & middle << 1 & middle >> 1)


@jitable
def add_outline(run: Run, sums: Array, labels: Array, grid: Grid) -> None:
    """Sixths of a step along y, along x and diagonally: scikit-image's perimeter, by direction.

    It weighs each rim pixel by how many rim pixels lie beside it and at its corners.
    """
    a = b = c = d = e = 0
    ready = -1  # the column that `c` holds
    for x in range(run.start, run.stop):
        if (
            run.start < x < run.stop - 1
            and _holds(labels, grid, run, (0, -1), x)
            and _holds(labels, grid, run, (0, 1), x)
        ):
            continue
        for column in range(max(ready + 3, x - 2) if ready >= 0 else x - 2, x + 3):
            a, b, c, d, e = b, c, d, e, _row_bits(labels, grid, run, column)
        left, middle, right, ready = _rim(a, b, c), _rim(b, c, d), _rim(c, d, e), x
        if middle & 4 == 0:
            continue
        down, across = (middle >> 1 & 1) + (middle >> 3 & 1), (left >> 2 & 1) + (right >> 2 & 1)
        corners = (left >> 1 & 1) + (left >> 3 & 1) + (right >> 1 & 1) + (right >> 3 & 1)
        sides, straight, diagonal = down + across, 0, 0
        if 2 <= sides <= 3 and corners <= 2:
            straight = 3 if sides == 2 else 2
        elif sides == 1 and 1 <= corners <= 2:
            straight = diagonal = 3
        elif sides <= 1 and corners == 2 + sides:
            diagonal = 6
        sums[0] += down * straight
        sums[1] += across * straight
        sums[2] += diagonal


@jitable
def _column_bits(labels: Array, grid: Grid, run: Run, x: int) -> int:
    """Bit `3 z + y` for each of the nine rows around the run's."""
    bits = 0
    for z in range(3):
        for y in range(3):
            bits |= int(_holds(labels, grid, run, (z - 1, y - 1), x)) << (3 * z + y)
    return bits


@jitable
def _face(column: int, shift: int) -> int:
    """Bit `2 z + y` for four of a column's nine."""
    return (column >> shift & 3) | (column >> shift + 1 & 12)


@jitable
def add_surface(run: Run, sums: Array, labels: Array, grid: Grid, areas: Array) -> None:
    """The marching-cubes area at two spacings. `areas` has a row for each cube's 8 corner bits.

    A cube is counted by the lowest of its corners that is in the object. Bit 2 is x.
    """
    left, middle = 0, _column_bits(labels, grid, run, run.start - 1)
    right = _column_bits(labels, grid, run, run.start)
    for x in range(run.start, run.stop):
        left, middle, right = middle, right, _column_bits(labels, grid, run, x + 1)
        if left & middle & right == 511:
            continue
        for corner in range(8):  # the place of this pixel in the cube
            shift = 3 * (1 - (corner >> 1 & 1)) + 1 - (corner & 1)
            low, high = (left, middle) if corner & 4 else (middle, right)
            cube = _face(low, shift) | _face(high, shift) << 4
            if cube & (1 << corner) - 1 == 0:
                sums[0] += areas[cube, 0]
                sums[1] += areas[cube, 1]
