"""Connected components on the CPU.

Each thread packs and links a band of the image. The seams between bands are then linked, and the
forest is flattened into objects numbered in raster order.
"""

import numpy as np

from ..common.bits import ONE, popcount, signed, unsigned, without_lowest
from ..common.jitable import jitable
from ..common.pixels import Pixels, index_dtype
from ..common.runs import Counter, first_after, run_at
from ..common.threads import run_all
from ..common.types import Array, Grid
from .jit import kernel
from .link import link
from .objects import Objects
from .runs import Band, Runs, mask_runs, value_runs

# Rough costs in nanoseconds.
_LINK_ONE_RUN = 8
_LINK_ONE_WORD = 5
_FLATTEN_ONE_RUN = 2


def connect(pixels: Pixels, grid: Grid, connectivity: int, by_value: bool) -> Objects:
    """Group the foreground into connected objects, numbered in raster order."""
    fully_connected = connectivity >= (3 if grid.depth > 1 else 2)
    mask = mask_runs(pixels, grid, fully_connected, by_value)
    runs, bands = mask or value_runs(pixels, grid)
    total = runs.first.item(-1)
    parent = np.empty(total, index_dtype(total))
    owner = np.empty(total, parent.dtype)

    def link_band(band: Band, seam: bool = False) -> None:
        values = None if mask else (pixels.values, np.empty(grid.words, np.uint64))
        link(runs, values, connectivity, parent, band, seam)

    run_all(link_band, bands, total * _LINK_ONE_RUN + len(runs.starts) * _LINK_ONE_WORD)
    for band in bands[1:]:
        link_band(band, seam=True)
    ranges = np.empty((len(bands), 2), np.int64)
    run_all(
        lambda index: _flatten(runs, parent, owner, bands[index], ranges[index]),
        range(len(bands)),
        total * _FLATTEN_ONE_RUN,
    )
    return Objects(runs, bands, parent, ranges, owner, _number(parent, ranges, owner))


@kernel
def _flatten(runs: Runs, parent: Array, owner: Array, band: Band, piece_range: Array) -> None:
    """Replace each parent in a band by a piece number, and report the range of those numbers.

    A piece begins at a root, or at a run whose parent lies in an earlier band. The second kind
    gets that parent as its `owner`. The first gets its place in raster order, counted from the
    band's first run so that the two cannot be confused.
    """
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
    piece_range[0], piece_range[1] = lowest, pieces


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


@kernel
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
