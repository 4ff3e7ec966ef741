"""Unite the runs that touch, in a union-find forest.

A parent never has a higher number than its child, so a root is its object's first run.
"""

from ..._base.bits import NONE, ONE, divide, popcount, through_lowest, unsigned, without_lowest
from ..._base.jit import as_job, jitable
from ..._base.types import Array, Word
from ..._cpu import simd
from ..._cpu.pool import parallel_for
from ..runs import (
    NEIGHBOURS,
    Counter,
    Neighbour,
    contacts,
    first_after,
    mask_span,
    moved_right,
    nearest_neighbour,
    neighbour,
    run_at,
    segments,
)
from .pack import Runs, band_at, bands_of

_AHEAD = 256  # runs that become roots early, so that short rows need no loop each for that


@jitable
def link(
    runs: Runs, by_value: tuple[Array, Array] | None, connectivity: int, parent: Array
) -> None:
    """`by_value` is None for a mask, or else the image and, for each band, a row of spare words.

    After the bands come their seams, in rounds that each double the size of the joined groups.
    """
    bands, group = bands_of(runs), 0
    pool, tasks = runs.pool, bands
    while tasks:
        parallel_for(pool, tasks, as_job(_link_band, (runs, by_value, connectivity, parent, group)))
        if runs.depth > 1 and band_at(runs, 0)[1] <= runs.strips:
            pool = pool[:0]  # one at a time, since a seam reaches past the band before it
        group = max(2 * group, 1)
        tasks = (bands + group - 1) // (2 * group)


@jitable
def _link_band(
    task: int,
    runs: Runs,
    by_value: tuple[Array, Array] | None,
    connectivity: int,
    parent: Array,
    group: int,
) -> None:
    """Unite a band's runs with those they touch: inside it, or after a `group` in earlier ones."""
    seam = group > 0
    start, stop = band_at(runs, group * (2 * task + 1) if seam else task)
    if seam:
        stop = min(stop, start + (runs.strips + 1 if runs.depth > 1 else 1))
    plane, y = divide(start, runs.strips)
    z = divide(plane, runs.depth)[1]
    planted, most = runs.first[stop if seam else start], runs.first[stop]
    for strip in range(start, stop):
        first, last = runs.first[unsigned(strip)], runs.first[unsigned(strip + 1)]
        if last > planted:
            for run in range(unsigned(planted), unsigned(min(last + _AHEAD, most))):
                parent[run] = run
            planted = min(last + _AHEAD, most)
        for which in range(nearest_neighbour(z), (NEIGHBOURS if z else 2) if last > first else 0):
            other = neighbour(runs.strips, z, y, which, connectivity)
            if other.back and (strip - other.back < start) == seam:
                fresh = not seam and which == nearest_neighbour(z)
                if by_value is None:
                    _link_masks(runs, parent, strip, other, fresh)
                else:
                    bridged = other.bridged and (strip - runs.strips < start) == seam
                    own = (by_value[0], by_value[1][task])
                    _link_values(runs, own, parent, strip, other, fresh, bridged)
        y += 1
        if y == runs.strips:
            y, z = 0, (z + 1 if z + 1 < runs.depth else 0)


@jitable
def _facing(runs: Runs, y_step: int) -> tuple[Array, Array]:
    """The rows of a strip that touch a strip `y_step` further along y."""
    return runs.bottom if y_step > 0 else runs.top, runs.top if y_step < 0 else runs.bottom


@jitable
def _merged(rows: tuple[Array, Array], at: int) -> Word:
    return rows[0][unsigned(at)] | rows[1][unsigned(at)]


@jitable
def _link_masks(runs: Runs, parent: Array, strip: int, other: Neighbour, fresh: bool) -> None:
    """Unite the touching runs of two strips. `fresh` says that `strip`'s have no parents yet."""
    here = Counter(NONE, runs.first[unsigned(strip)] - 1)
    there = Counter(NONE, runs.first[unsigned(strip - other.back)] - 1)
    our_rows, their_rows = _facing(runs, other.y_step), _facing(runs, -other.y_step)
    a = b = mask_span(NONE, NONE)
    bridge, words = NONE, (runs.width + 63) >> 6
    for ours in range(strip * words, (strip + 1) * words):
        theirs = ours - other.back * words
        here = _advance(here, runs.starts[unsigned(ours)])
        there = _advance(there, runs.starts[unsigned(theirs)])
        a = mask_span(_merged(our_rows, ours), a.foreground)
        b = mask_span(_merged(their_rows, theirs), b.foreground)
        touching = contacts(a, b, other.diagonal)
        if other.bridged:
            previous, bridge = bridge, our_rows[0][unsigned(ours - runs.strips * words)]
            touching &= ~(bridge | moved_right(bridge, previous))
        if touching:
            # Two strips' runs may touch in many places; one between any two starts is enough.
            touching = first_after(here.starts | there.starts | ONE, touching)
            _unite_all(parent, here, there, touching, fresh)


@jitable
def _link_values(
    runs: Runs,
    by_value: tuple[Array, Array],
    parent: Array,
    row: int,
    other: Neighbour,
    fresh: bool,
    bridged: bool,
) -> None:
    """Unite the touching runs of equal value in two rows, found by comparing whole vectors.

    The pass over the row behind leaves in `unbridged` the pixels that have no equal there.
    The image may have changed since it was packed, so only the bits say where a run is.
    """
    image, unbridged = by_value
    width = runs.width
    words = (width + 63) >> 6
    earlier = row - other.back
    here, there = Counter(NONE, runs.first[row] - 1), Counter(NONE, runs.first[earlier] - 1)
    for column in range(words):
        theirs = unsigned(earlier * words + column)
        here = _advance(here, runs.starts[unsigned(row * words + column)])
        there = _advance(there, runs.starts[theirs])
        foreground = runs.top[unsigned(row * words + column)]
        candidates = unbridged[column] if bridged else foreground
        straight = NONE
        if candidates:
            across = earlier * width + column * 64
            pixels = simd.load_padded(image, row * width + column * 64, 64)
            straight = candidates & runs.top[theirs] & _equal(pixels, image, across)
            _unite_all(parent, here, there, straight & (here.starts | there.starts), fresh)
            lone = candidates & ~straight if other.diagonal else NONE
            leftward = lone & here.starts
            if leftward:
                previous = runs.top[theirs - ONE] if column else NONE
                leftward &= moved_right(runs.top[theirs], previous)
                leftward &= _equal(pixels, image, across - 1)
                _unite_diagonally(parent, here, there, leftward, False)
            rightward = lone & segments(foreground, here.starts)[1]
            if rightward:
                following = runs.starts[theirs + ONE] if column < words - 1 else NONE
                rightward &= there.starts >> ONE | following << unsigned(63)
                rightward &= _equal(pixels, image, across + 1)
                _unite_diagonally(parent, here, there, rightward, True)
        if other.y_step == 0:
            unbridged[column] = foreground & ~straight


@jitable
def _equal(pixels: Array, image: Array, at: int) -> Word:
    return ~simd.differing(pixels, simd.load_padded(image, at, 64))


@jitable
def _advance(counter: Counter, starts: Word) -> Counter:
    return Counter(starts, counter.before + popcount(counter.starts))


@jitable
def _unite_all(parent: Array, here: Counter, there: Counter, touching: Word, fresh: bool) -> None:
    """A run with no parent yet is simply hung under its first contact, which needs no search."""
    leading = first_after(here.starts, touching) if fresh else NONE
    touching &= ~leading
    while leading:
        above = parent[unsigned(run_at(there, leading))]
        parent[unsigned(run_at(here, leading))] = parent[above]
        leading = without_lowest(leading)
    while touching:
        _unite(parent, run_at(here, touching), run_at(there, touching))
        touching = without_lowest(touching)


@jitable
def _unite_diagonally(
    parent: Array, here: Counter, there: Counter, touching: Word, rightward: bool
) -> None:
    """Unite with the run that starts one pixel to the right, or that ends one to the left."""
    while touching:
        starts_to_left = popcount(there.starts & (through_lowest(touching) >> ONE))
        other = run_at(there, touching) + 1 if rightward else there.before + starts_to_left
        _unite(parent, run_at(here, touching), other)
        touching = without_lowest(touching)


@jitable
def _unite(parent: Array, first_run: int, second_run: int) -> None:
    """Rem's union with splicing: climb from the higher parent, and re-hang it on the lower."""
    a, b = unsigned(first_run), unsigned(second_run)
    above_a, above_b = unsigned(parent[a]), unsigned(parent[b])
    while above_a != above_b:
        high, low = max(above_a, above_b), min(above_a, above_b)
        climber, b = (a, b) if above_a > above_b else (b, a)
        parent[climber] = low
        a, above_a, above_b = high, unsigned(parent[high]), low
