"""The nearest object within a footprint, for one background pixel.

Chords are tried from the nearest outwards. In each, the packed foreground gives the closest pixel
on either side at once, so the cost follows the footprint's diameter and not its area. Few chords
need even that: each pixel first gets its gap, the distance to an object along its own row, and that
bounds what a chord across it can offer.
"""

from typing import NamedTuple

import numpy as np

from .._base.bits import ALL, NONE, divide, leading_zeros, signed, trailing_zeros, unsigned
from .._base.borders import CONSTANT, OUTSIDE, source_index, source_row
from .._base.jit import jitable
from .._base.types import Array, Grid
from .chords import chords

#: Distances this close are equal, so that rounding never decides between two image.
_TIE = 1e-12
#: Gaps are bytes, and a longer one counts as this long.
_LONGEST_GAP = 255
_Z, _Y, _FIRST, _LAST = range(4)


class Search(NamedTuple):
    grid: Grid
    border: int
    #: Rows of (z, y, first x, last x), from the anchor. The first holds the anchor.
    chords: Array
    #: For each chord, its squared distance in z and y; then the squared spacing of x.
    squares: Array


class LabelImage(NamedTuple):
    ids: Array
    foreground: Array  # packed
    constants: Array  # the id outside each frame, or all
    reached: Array  # whether the footprint covers an object


def chords_from(
    cells: np.ndarray, anchor: tuple[int, ...], spacing: list[float]
) -> tuple[np.ndarray, np.ndarray]:
    """`Search.chords` and `Search.squares` for a footprint."""
    starts, lengths = chords(cells, axis=2)
    z, y, first = (starts - anchor).T
    last = first + lengths - 1
    squares = (z * spacing[0]) ** 2 + (y * spacing[1]) ** 2
    order = np.lexsort([(z != 0) | (y != 0) | (first > 0) | (last < 0), squares])
    return np.column_stack([z, y, first, last])[order], np.append(squares[order], spacing[2] ** 2)


@jitable
def find_gap(at: int, image: LabelImage, search: Search, gaps: Array) -> None:
    """It may be too short. Only the anchor's chord is looked along."""
    gap = min(search.chords[0, _LAST], -search.chords[0, _FIRST], _LONGEST_GAP - 1) + 1
    if image.ids[at] != 0:
        gap = 0
    elif image.reached[at]:
        row, x = divide(at, search.grid.width)
        outside = _outside(image, divide(row, search.grid.depth * search.grid.height)[0])
        for direction in (1, -1):
            column, found = _first_object(image, outside, search, row, (x, direction, gap))
            gap = abs(column - x) if found else gap
    gaps[at] = gap


@jitable
def grow_pixel(at: int, image: LabelImage, gaps: Array, search: Search, result: Array) -> None:
    least, winner = np.inf, image.ids[at]
    if winner != 0 or not image.reached[at]:
        result[at] = winner
        return
    grid, squares, count = search.grid, search.squares, len(search.chords)
    plane, x = divide(at, grid.width)
    plane, y = divide(plane, grid.height)
    frame, z = divide(plane, grid.depth)
    place, outside = (frame, z, y), _outside(image, frame)

    likeliest, others = _likeliest(search, place, x, gaps, outside)
    for turn in range(-1, count):  # the likeliest first, which usually settles it
        chord = likeliest if turn < 0 else turn
        if max(squares[unsigned(chord)], others) > least * (1 + _TIE):
            break
        row = _row_of(search, chord, place)
        bound = _bound(search, chord, row, x, gaps, outside)
        if bound > least * (1 + _TIE) or bound == np.inf or turn == likeliest:
            continue
        first, last = search.chords[chord, _FIRST], search.chords[chord, _LAST]
        right, left = max(first, 0), min(last, -1)
        for path in ((x + right, 1, last - right + 1), (x + left, -1, left - first + 1)):
            column, found = _first_object(image, outside, search, row, path)
            distance = squares[chord] + (column - x) ** 2 * squares[count]
            is_nearer = distance < least * (1 - _TIE)
            if found and (is_nearer or (distance <= least * (1 + _TIE) and found < winner)):
                least, winner = distance, found
    result[at] = winner


@jitable
def _likeliest(
    search: Search, place: tuple[int, int, int], x: int, gaps: Array, outside: int
) -> tuple[int, float]:
    """The chord with the lowest `_bound`, and a bound for all the others."""
    likeliest, lowest, others = 0, np.inf, np.inf
    for chord in range(len(search.chords)):
        if search.squares[unsigned(chord)] > lowest * (1 + _TIE):
            return likeliest, min(others, search.squares[unsigned(chord)])
        bound = _bound(search, chord, _row_of(search, chord, place), x, gaps, outside)
        likeliest = chord if bound < lowest else likeliest
        lowest, others = min(bound, lowest), min(others, max(bound, lowest))
    return likeliest, others


@jitable
def _outside(image: LabelImage, frame: int) -> int:
    return image.constants[frame if len(image.constants) > 1 else 0]


@jitable
def _row_of(search: Search, chord: int, place: tuple[int, int, int]) -> int:
    """The row that a chord lies on from a (frame, z, y), or `OUTSIDE`."""
    (frame, z, y), grid, own = place, search.grid, unsigned(chord)
    z, y = z + search.chords[own, _Z], y + search.chords[own, _Y]
    return source_row(frame, z, y, grid.depth, grid.height, search.border)


@jitable
def _bound(search: Search, chord: int, row: int, x: int, gaps: Array, outside: int) -> float:
    """No object on the chord is nearer than this, squared."""
    own, squares = search.chords[unsigned(chord)], search.squares
    if row == OUTSIDE:
        return squares[unsigned(chord)] if outside else np.inf
    gap = signed(gaps[unsigned(row * search.grid.width + x)])
    bound = squares[unsigned(chord)] + gap * gap * squares[unsigned(len(search.chords))]
    return bound if gap <= max(own[_LAST], -own[_FIRST]) else np.inf


@jitable
def _first_object(
    image: LabelImage, outside: int, search: Search, row: int, path: tuple[int, int, int]
) -> tuple[int, int]:
    """The x and id of the first object on a path of (start, direction, length); id 0 if none."""
    (x, direction, length), labels, foreground = path, image.ids, image.foreground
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
