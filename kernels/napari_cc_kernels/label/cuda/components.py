"""Connected components on the GPU: lock-free union-find over runs.

Most runs are hung under their first contact with a plain store. Only the remaining contacts need
a search and a compare-and-swap, as in ECL-CC (Jaiganesh and Burtscher, 2018). A parent never has a
higher number than its child, so ranking the roots numbers the objects in raster order.
"""

import numpy as np

from ..._base.bits import NONE, ONE, divide, through_lowest, unsigned, without_lowest
from ..._base.jit import jitable
from ..._base.pixels import Pixels, index_dtype
from ..._base.types import Array, Grid, Word
from ..._cuda.device import arrays
from ..._cuda.runtime import Kernel, cuda, device_function, share_of
from ..runs import (
    NEIGHBOURS,
    Counter,
    Span,
    contacts,
    first_after,
    moved_right,
    nearest_neighbour,
    neighbour,
    run_at,
)
from .pack import (
    GroupedRuns,
    RankedBits,
    Runs,
    counter_at,
    find_runs,
    is_mixed,
    rank_bits,
    run_values,
    slice_of,
)


def connect(pixels: Pixels, grid: Grid, connectivity: int, by_value: bool) -> GroupedRuns:
    """Group the foreground into connected objects, numbered in raster order."""
    xp = arrays()
    runs, total, seen = find_runs(pixels, grid, by_value)
    parent = xp.empty(total, index_dtype(total))
    if total == 0:
        return GroupedRuns(runs, parent, lambda: 0)
    values = run_values(pixels, runs, total) if is_mixed(seen) else None
    _adopt[runs.slices](runs, values, connectivity, parent)
    _shorten[total](parent)
    coarser = runs._replace(shift=runs.shift // 2)  # it has no stores to coalesce
    _link[coarser.slices](coarser, values, connectivity, parent)

    root_bits = xp.empty((total + 63) >> 6, np.uint64)
    _mark_roots[root_bits.nbytes](parent, root_bits.view(np.uint8))
    roots = rank_bits(root_bits, total)
    owner = xp.empty_like(parent)
    _number[total](parent, roots, owner)
    return GroupedRuns(runs, owner, roots.total)


@jitable
def _span(runs: Runs, at: int, column: int) -> Span:
    previous = runs.foreground[at - 1] if column > 0 else NONE
    word = runs.foreground[at]
    return Span(word, runs.starts.words[at], moved_right(word, previous))


@jitable
def _locate(runs: Runs, at: int) -> tuple[int, int, int, int]:
    """The z, y and column of a word, and the words in a row."""
    words = (runs.grid.width + 63) >> 6
    row, column = divide(at, words)
    plane, y = divide(row, runs.grid.height)
    return divide(plane, runs.grid.depth)[1], y, column, words


@jitable
def _same(values: Array | None, a: int, b: int) -> bool:
    return values is None or values[a] == values[b]


@Kernel
def _adopt(runs: Runs, values: Array | None, connectivity: int, parent: Array) -> None:
    """Give each run a first parent: its first contact in the nearest row, or else itself."""
    for thread in share_of(len(runs.foreground) << runs.shift):
        at, window = slice_of(runs, thread)
        here = there = counter_at(runs.starts, at)
        starts, touching = here.starts & window, NONE
        if starts == NONE:
            continue
        z, y, column, words = _locate(runs, at)
        other = neighbour(runs.grid.height, z, y, nearest_neighbour(z), connectivity)
        if other.back:
            across = at - other.back * words
            there = counter_at(runs.starts, across)
            touching = contacts(
                _span(runs, at, column), _span(runs, across, column), other.diagonal
            )
        while starts:
            run = above = run_at(here, starts)
            ahead = touching & ~(through_lowest(starts) >> ONE)
            if ahead and run_at(here, ahead) == run and _same(values, run, run_at(there, ahead)):
                above = run_at(there, ahead)
            parent[unsigned(run)] = above
            starts = without_lowest(starts)


@Kernel
def _shorten(parent: Array) -> None:
    """Point each run at its root. All jump at once, so the strides double at each step."""
    for run in share_of(len(parent)):
        above = parent[run]
        higher = parent[above]
        while higher != above:
            parent[run] = higher
            above, higher = higher, parent[higher]


@Kernel
def _link(runs: Runs, values: Array | None, connectivity: int, parent: Array) -> None:
    """Unite the touching runs that `_adopt` left apart."""
    for thread in share_of(len(runs.foreground) << runs.shift):
        at, window = slice_of(runs, thread)
        z, y, column, words = _locate(runs, at)
        ours = _span(runs, at, column)
        if (ours.foreground | ours.left) & window == NONE:
            continue
        here = counter_at(runs.starts, at)
        for which in range(NEIGHBOURS):
            other = neighbour(runs.grid.height, z, y, which, connectivity)
            if other.back == 0:
                continue
            across = at - other.back * words
            theirs, there = _span(runs, across, column), counter_at(runs.starts, across)
            touching = contacts(ours, theirs, other.diagonal)
            if which == nearest_neighbour(z):
                touching &= ~first_after(here.starts, touching)
            elif values is None and other.bridged:
                behind = _span(runs, at - runs.grid.height * words, column)
                touching &= ~(behind.foreground | behind.left)
            _unite_all(parent, values, here, there, touching & window)
            if values is not None and other.diagonal:
                # Where both rows start a run, each run just ended touches the other row's new one.
                both = here.starts & there.starts & window
                _unite_all(parent, values, _one_back(here), there, both & ours.left)
                _unite_all(parent, values, here, _one_back(there), both & theirs.left)


@jitable
def _one_back(counter: Counter) -> Counter:
    return Counter(counter.starts, counter.before - 1)


@device_function
def _unite_all(
    parent: Array, values: Array | None, here: Counter, there: Counter, touching: Word
) -> None:
    while touching:
        a, b = run_at(here, touching), run_at(there, touching)
        touching = without_lowest(touching)
        if _same(values, a, b):
            root_a, root_b = _find(parent, a), _find(parent, b)
            while root_a != root_b:
                high, low = max(root_a, root_b), min(root_a, root_b)
                found = cuda.atomic.cas(parent, high, high, low)
                # If another thread hung `high` first, go on from where it now hangs.
                root_a, root_b = (low if found == high else _find(parent, found)), low


@jitable
def _find(parent: Array, run: int) -> int:
    """The root of a run, halving the path on the way. Any value read or written is an ancestor."""
    child, node = unsigned(run), parent[unsigned(run)]
    above = parent[node]
    while above != node:
        parent[child] = above
        child, node, above = unsigned(node), above, parent[above]
    return node


@Kernel
def _mark_roots(parent: Array, root_bytes: Array) -> None:
    for at in share_of(len(root_bytes)):
        bits = 0
        for bit in range(8):
            run = at * 8 + bit
            if run < len(parent) and parent[unsigned(run)] == run:
                bits |= 1 << bit
        root_bytes[at] = bits


@Kernel
def _number(parent: Array, roots: RankedBits, owner: Array) -> None:
    for run in share_of(len(parent)):
        root = _find(parent, run)
        owner[run] = run_at(counter_at(roots, root >> 6), ONE << unsigned(root & 63))
