"""Connected components on the CPU.

Each thread packs and links a band of the image. The seams between bands are then linked, and the
forest is flattened into objects numbered in raster order.
"""

import numpy as np

from ..common.bits import ONE, popcount, signed, unsigned, without_lowest
from ..common.jitable import jitable
from ..common.pixels import Pixels, index_dtype
from ..common.runs import Counter, first_after, run_at
from ..common.types import Array, Grid
from .crew import share
from .jit import kernel
from .link import link
from .objects import Objects
from .runs import Runs, band_at, bands_of, mask_runs, value_runs

_APART = 16  # words between the threads' scratch rows, which then share no cache line


def connect(pixels: Pixels, grid: Grid, connectivity: int, by_value: bool) -> Objects:
    """Group the foreground into connected objects, numbered in raster order."""
    fully_connected = connectivity >= (3 if grid.depth > 1 else 2)
    mask = mask_runs(pixels, grid, fully_connected, by_value)
    runs = mask or value_runs(pixels, grid)
    total, bands = runs.first.item(-1), bands_of(runs)
    parent = np.empty(total, index_dtype(total))
    owner, ranges = np.empty(total, parent.dtype), np.empty((bands, 2), np.int64)
    values = None if mask else (pixels.values, np.empty((bands, grid.words + _APART), np.uint64))
    count = _connect(runs, values, connectivity, parent, owner, ranges)
    return Objects(runs, parent, ranges, owner, count)


@kernel
def _connect(
    runs: Runs,
    values: tuple[Array, Array] | None,
    connectivity: int,
    parent: Array,
    owner: Array,
    ranges: Array,
) -> int:
    link(runs, values, connectivity, parent)
    share(runs.crew, _flatten, len(ranges), (runs, parent, owner, ranges))
    return _number(parent, ranges, owner)


@jitable
def _flatten(number: int, runs: Runs, parent: Array, owner: Array, ranges: Array) -> None:
    """Replace each parent in a band by a piece number, and report the range of those numbers.

    A piece begins at a root, or at a run whose parent lies in an earlier band. The second kind
    gets that parent as its `owner`. The first gets its place in raster order, counted from the
    band's first run so that the two cannot be confused.
    """
    band = band_at(runs, number)
    lowest = pieces = places = runs.first[band[0]]
    unplaced = len(parent)
    for strip in range(band[0], band[1]):
        older = pieces
        for run in range(unsigned(runs.first[strip]), unsigned(runs.first[strip + 1])):
            above = unsigned(parent[run])
            foreign = above < unsigned(lowest)
            owner[unsigned(pieces)] = signed(above) if foreign else unplaced
            parent[run] = pieces  # read back below if this run begins a piece: no branch
            parent[run] = parent[run if foreign else above]
            pieces += foreign | (above == run)
        if pieces - older > 1 and runs.strips < runs.height:
            places = _place_top_row(runs, strip, parent, owner, places)
        for piece in range(older, pieces):
            places = _place(owner, piece, places)
    ranges[number, 0], ranges[number, 1] = lowest, pieces


@jitable
def _place_top_row(runs: Runs, strip: int, piece: Array, owner: Array, places: int) -> int:
    """In a pair of rows, the new objects that reach the upper one come first."""
    words = (runs.width + 63) >> 6
    before = runs.first[strip] - 1
    for at in range(unsigned(strip * words), unsigned((strip + 1) * words)):
        counter = Counter(runs.starts[at], before)
        reaching = first_after(counter.starts | ONE, runs.top[at])
        while reaching:
            places = _place(owner, piece[unsigned(run_at(counter, reaching))], places)
            reaching = without_lowest(reaching)
        before += popcount(counter.starts)
    return places


@jitable
def _place(owner: Array, piece: int, places: int) -> int:
    """Give `piece` the next place unless it has one, and return the number of places."""
    held = signed(owner[unsigned(piece)])
    owner[unsigned(piece)] = min(held, places)
    return places + (held >= places)


@jitable
def _number(piece: Array, ranges: Array, owner: Array) -> int:
    """Turn what `_flatten` left in `owner` into object numbers; return how many there are."""
    total = 0
    for band in range(len(ranges)):
        lowest = ranges[band, 0]
        shift = total - lowest
        for at in range(unsigned(lowest), unsigned(ranges[band, 1])):
            if owner[at] < lowest:
                owner[at] = owner[piece[owner[at]]]
            else:
                owner[at] += shift
                total += 1
    return total
