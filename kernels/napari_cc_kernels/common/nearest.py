"""The nearest object within a footprint, for one background pixel.

Chords are tried from the nearest outwards. In each, the packed foreground gives the closest pixel
on either side at once, so the cost follows the footprint's diameter and not its area.
"""

from typing import NamedTuple

import numpy as np

from .bits import ALL, NONE, divide, leading_zeros, trailing_zeros, unsigned
from .borders import CONSTANT, OUTSIDE, source_index
from .jitable import jitable
from .planner import chords
from .types import Array, Grid

#: Distances this close are equal, so that rounding never decides between two objects.
_TIE = 1e-12


class Search(NamedTuple):
    grid: Grid
    border: int
    #: Rows of (z, y, x, direction, length): a stretch that starts nearest and leads away along x.
    rays: Array
    #: For each ray, its squared distance in z and y; then the squared spacing of x.
    squares: Array


def rays_of(
    cells: np.ndarray, anchor: tuple[int, ...], spacing: list[float]
) -> tuple[np.ndarray, np.ndarray]:
    """`Search.rays` and `Search.squares` for a footprint."""
    starts, lengths = chords(cells, axis=2)
    z, y, first = (starts - anchor).T
    last = first + lengths - 1
    right, left = np.maximum(first, 0), np.minimum(last, -1)
    ones = np.ones_like(z)
    rays = np.concatenate(
        [
            np.column_stack([z, y, right, ones, last - right + 1]),
            np.column_stack([z, y, left, -ones, left - first + 1]),
        ]
    )
    rays = rays[rays[:, 4] > 0]
    squares = (rays[:, 0] * spacing[0]) ** 2 + (rays[:, 1] * spacing[1]) ** 2
    order = squares.argsort(kind="stable")
    return rays[order], np.append(squares[order], spacing[2] ** 2)


@jitable
def grow_pixel(
    at: int, image: tuple[Array, Array, Array], reached: Array, search: Search, result: Array
) -> None:
    """`image` is the ids, their packed foreground, and the id outside each frame."""
    labels, foreground, constants = image
    if labels[at] != 0 or not reached[at]:
        result[at] = labels[at]
        return
    grid, rays, squares = search.grid, search.rays, search.squares
    plane, x = divide(at, grid.width)
    plane, y = divide(plane, grid.height)
    frame, z = divide(plane, grid.depth)
    outside = constants[frame if len(constants) > 1 else 0]
    least, winner = np.inf, labels[at]
    for ray in range(len(rays)):
        if squares[ray] > least * (1 + _TIE):
            break
        row_z = source_index(z + rays[ray, 0], grid.depth, search.border)
        row_y = source_index(y + rays[ray, 1], grid.height, search.border)
        row = (frame * grid.depth + row_z) * grid.height + row_y
        row = OUTSIDE if row_z == OUTSIDE or row_y == OUTSIDE else row
        path = (x + rays[ray, 2], rays[ray, 3], rays[ray, 4])
        column, found = _first_object(labels, foreground, outside, search, row, path)
        distance = squares[ray] + (column - x) ** 2 * squares[len(rays)] if found else np.inf
        if distance < least * (1 - _TIE) or (
            found and distance <= least * (1 + _TIE) and found < winner
        ):
            least, winner = distance, found
    result[at] = winner


@jitable
def _first_object(
    labels: Array,
    foreground: Array,
    outside: int,
    search: Search,
    row: int,
    path: tuple[int, int, int],
) -> tuple[int, int]:
    """The x and id of the first object on a path of (start, direction, length); id 0 if none."""
    x, direction, length = path
    width, stop = search.grid.width, x + direction * length
    while (stop - x) * direction > 0:
        if row == OUTSIDE or not 0 <= x < width:
            column = OUTSIDE if row == OUTSIDE else source_index(x, width, search.border)
            found = outside if column == OUTSIDE else labels[row * width + column]
            leaving = row == OUTSIDE or (x < 0) == (direction < 0)
            if found or (leaving and search.border == CONSTANT):
                return x, found
            x += direction
            continue
        word, bit = foreground[row * ((width + 63) >> 6) + (x >> 6)], x & 63
        word &= ALL << unsigned(bit) if direction > 0 else ALL >> unsigned(63 - bit)
        if word == NONE:
            x = min(x - bit + 64, width) if direction > 0 else x - bit - 1
            continue
        x += (trailing_zeros(word) if direction > 0 else 63 - leading_zeros(word)) - bit
        if (stop - x) * direction > 0:
            return x, labels[row * width + x]
    return x, labels.dtype.type(0)
