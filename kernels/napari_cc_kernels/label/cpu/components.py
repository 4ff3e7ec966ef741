"""Connected components on the CPU.

Each thread packs and links a band of the image. The seams between bands are then linked, and the
union-find forest is flattened into objects numbered in raster order.
"""

import numpy as np

from ..._base.bits import ONE, popcount, signed, unsigned, without_lowest
from ..._base.jit import as_job, jitable, kernel
from ..._base.pixels import Pixels, index_dtype
from ..._base.types import Array, Grid
from ..._cpu.pool import parallel_for
from ..runs import Counter, first_after, run_at
from .link import link
from .pack import Runs, band_at, bands_of, mask_runs, value_runs
from .pieces import GroupedRuns

_APART = 16  # words between the threads' scratch rows, which then share no cache line
#: Each band fills a row of `reports`. A piece is a set of runs that are joined within the band, and
#: is foreign if its object began in an earlier band. The columns are: the band's first piece; one
#: past its last; one past its last foreign one; and what to add to the place of a root within the
#: band to get its object's number.
_LOWEST, _STOP, _FOREIGN_STOP, _SHIFT = range(4)


def connect(pixels: Pixels, grid: Grid, connectivity: int, by_value: bool) -> GroupedRuns:
    """Group the foreground into connected objects, numbered in raster order."""
    fully_connected = connectivity >= (3 if grid.depth > 1 else 2)
    mask = mask_runs(pixels, grid, fully_connected, by_value)
    runs = mask or value_runs(pixels, grid)
    total, bands = runs.first.item(-1), bands_of(runs)
    runs.require(2 * total * np.dtype(index_dtype(total)).itemsize, total, "runs")
    parent = np.empty(total, index_dtype(total))
    owner, reports = np.empty(total, parent.dtype), np.empty((bands, 4), np.int64)
    values = None if mask else (pixels.values, np.empty((bands, grid.words + _APART), np.uint64))
    count = _connect(runs, values, connectivity, parent, owner, reports)
    return GroupedRuns(runs, parent, reports, owner, count)


@kernel
def _connect(
    runs: Runs,
    values: tuple[Array, Array] | None,
    connectivity: int,
    parent: Array,
    owner: Array,
    reports: Array,
) -> int:
    link(runs, values, connectivity, parent)
    parallel_for(runs.pool, len(reports), as_job(_flatten, (runs, parent, owner, reports)))
    total = _number_foreign_pieces(parent, reports, owner)
    parallel_for(runs.pool, len(reports), as_job(_number_roots, (reports, owner)))
    return total


@jitable
def _flatten(number: int, runs: Runs, parent: Array, owner: Array, reports: Array) -> None:
    """Replace each parent in a band by a piece number, and report on those numbers.

    A piece begins at a root, or is foreign: it begins at a run whose parent lies in an earlier
    band, and gets that parent as its `owner`. A root gets its place in raster order, counted from
    the band's first run so that the two cannot be confused.
    """
    band = band_at(runs, number)
    lowest = pieces = places = foreign_stop = runs.first[band[0]]
    unplaced = len(parent)
    for strip in range(band[0], band[1]):
        older, foreigners = pieces, pieces - places
        first, last = runs.first[unsigned(strip)], runs.first[unsigned(strip + 1)]
        for run in range(unsigned(first), unsigned(last)):
            above = unsigned(parent[run])
            foreign = above < unsigned(lowest)
            owner[unsigned(pieces)] = signed(above) if foreign else unplaced
            parent[run] = pieces  # read back below if this run begins a piece: no branch
            parent[run] = parent[run if foreign else above]
            pieces += foreign | (above == run)
        if pieces - older > 1 and runs.strips < runs.height:
            places = _place_top_row(runs, strip, parent, owner, places)
        if pieces - places > foreigners:  # some new ones have no place yet
            for piece in range(older, pieces):
                places = _place(owner, piece, places)
            foreign_stop = pieces if pieces - places > foreigners else foreign_stop
    report = reports[number]
    report[_LOWEST], report[_STOP], report[_FOREIGN_STOP] = lowest, pieces, foreign_stop
    report[_SHIFT] = places - lowest  # for now, how many roots it has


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
def _number_foreign_pieces(piece: Array, reports: Array, owner: Array) -> int:
    """Give them their objects' numbers, which lie below their band's places. Count the objects."""
    total = 0
    for band in range(len(reports)):
        lowest, roots = reports[band, _LOWEST], reports[band, _SHIFT]
        reports[band, _SHIFT], total = total - lowest, total + roots
        for at in range(unsigned(lowest), unsigned(reports[band, _FOREIGN_STOP])):
            if owner[at] < lowest:
                host, hosts_band = piece[owner[at]], band - 1
                while host < reports[hosts_band, _LOWEST]:
                    hosts_band -= 1
                report = reports[hosts_band]
                owner[at] = _object_number(owner[host], report[_LOWEST], report[_SHIFT])
    return total


@jitable
def _number_roots(band: int, reports: Array, owner: Array) -> None:
    lowest, stop, _, shift = reports[band]
    for at in range(unsigned(lowest), unsigned(stop if shift else lowest)):
        owner[at] = _object_number(owner[at], lowest, shift)


@jitable
def _object_number(held: int, lowest: int, shift: int) -> int:
    return signed(held) + (shift if held >= lowest else 0)
