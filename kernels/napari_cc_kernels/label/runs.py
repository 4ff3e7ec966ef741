"""Which runs touch, worked out 64 pixels at a time.

A run is a stretch of equal foreground pixels in one row. An image is held as two bit planes,
`foreground` and `starts` (the first pixel of each run). Runs are numbered in raster order, so
counting start bits turns a position into a run number and no coordinates are stored.

Two runs in neighbouring rows that touch do so at the start of the later one. Marking just that
position gives one bit, and so one union, for each touching pair.

Run numbers are used as indices without a check. That is safe, even for an image that another thread
keeps writing to, because packing always puts a start on a foreground pixel that follows background.
"""

from typing import NamedTuple

from .._base.bits import ONE, popcount, through_lowest, unsigned
from .._base.jit import jitable
from .._base.types import Word

#: Earlier rows that a row can touch, as steps in (z, y). The first is the row "behind".
NEIGHBOURS = 4
_Z_STEP = (-1, 0, -1, -1)
_Y_STEP = (0, -1, -1, 1)


class Span(NamedTuple):
    """One word of a row."""

    foreground: Word
    starts: Word
    left: Word  # foreground of each pixel's left neighbour


class Counter(NamedTuple):
    """What it takes to number the runs of one word."""

    starts: Word
    before: int  # the last run that starts before this word


class Neighbour(NamedTuple):
    """An earlier row, and how it touches the current one."""

    back: int  # how many rows earlier; 0 if there is no such neighbour
    y_step: int
    diagonal: bool  # pixels one column apart touch too
    #: The row behind touches this one, diagonals too. A pixel there that touches both runs of a
    #: pair has already joined them, so the pair needs no union.
    bridged: bool


@jitable
def neighbour(height: int, z: int, y: int, which: int, connectivity: int) -> Neighbour:
    """Describe neighbour `which` of row (z, y). `connectivity` is the number of steps, 1 to 3."""
    dz, dy = _Z_STEP[which], _Y_STEP[which]
    spare_steps = connectivity - abs(dz) - abs(dy)
    exists = spare_steps >= 0 and z + dz >= 0 and 0 <= y + dy < height
    bridged = z > 0 and which > 0 and connectivity > abs(dz + 1) + abs(dy)
    return Neighbour(-(dz * height + dy) if exists else 0, dy, spare_steps > 0, bridged)


@jitable
def nearest_neighbour(z: int) -> int:
    """The neighbour that gives a run its first parent. It is never bridged."""
    return 0 if z > 0 else 1


@jitable
def moved_right(word: Word, previous: Word) -> Word:
    """Each pixel's left neighbour, given the `previous` word of the row."""
    return (word << ONE) | (previous >> unsigned(63))


@jitable
def mask_span(word: Word, previous: Word) -> Span:
    left = moved_right(word, previous)
    return Span(word, word & ~left, left)


@jitable
def run_at(counter: Counter, positions: Word) -> int:
    """The last run that starts at or before the lowest of `positions`."""
    return counter.before + popcount(counter.starts & through_lowest(positions))


@jitable
def contacts(here: Span, there: Span, diagonal: bool) -> Word:
    """A bit for each touching pair; `run_at` names its two runs."""
    if diagonal:
        return (here.starts & (there.foreground | there.left)) | (
            there.starts & (here.foreground | here.left)
        )
    return (here.starts & there.foreground) | (there.starts & here.foreground)


@jitable
def first_after(marks: Word, bits: Word) -> Word:
    """For each mark, the first of `bits` at or after it: an addition's carry runs up to it."""
    return (((marks & ~bits) + ~bits) | marks) & bits


@jitable
def segments(foreground: Word, starts: Word) -> tuple[Word, Word]:
    """The first and the last pixel of each stretch of foreground, cut at `starts` too."""
    continuing = foreground & (foreground << ONE) & ~starts
    return foreground & ~continuing, foreground & ~(continuing >> ONE)
