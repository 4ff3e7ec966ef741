"""Turn a footprint into a short program of shifted minima, which both back ends carry out.

A stage takes the minimum of a few shifted images, its taps. The footprint is cut into chords along
x. Each chord is covered by overlapping copies of a line, and each line is built from copies of a
shorter one, as in Urbach and Wilkinson (2008). The places where a line is needed form a footprint
again, which is cut the same way along y and then z. So a box takes a few stages for each axis, and
a disk about two taps for each row.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

#: What a stage costs, in taps, beyond its taps.
STAGE_COST = 2
#: Nanoseconds on one CPU core, roughly.
TAP_ONE_BYTE = 0.012
_INPUT, _RESULT = 0, -1


class Stage(NamedTuple):
    """`target[p] = min(source[p + shift] for shift in shifts)`, and of `target[p]` if `keeps`."""

    target: int
    source: int
    shifts: np.ndarray  # a row of (z, y, x) for each tap; none is negative
    keeps: bool


@dataclass(frozen=True, eq=False)
class Program:
    """The input is in buffer 0, and the result in the last stage's target."""

    stages: tuple[Stage, ...]
    buffers: int

    @cached_property
    def cost(self) -> int:
        return sum(len(stage.shifts) + STAGE_COST for stage in self.stages)


def program_for(cells: np.ndarray) -> Program:
    """The program for the minimum over the true cells of a 3D array, anchored at its corner."""
    stages: list[Stage] = []
    _cover(stages, _INPUT, cells, axis=2)
    return _share_buffers(stages)


def chords(cells: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """The first cell and the length of each stretch of true cells along `axis`."""
    edges = np.argwhere(np.diff(np.swapaxes(cells, axis, 2), prepend=False, append=False))
    starts, lengths = edges[::2], edges[1::2, 2] - edges[::2, 2]
    starts[:, [axis, 2]] = starts[:, [2, axis]]
    return starts, lengths


def _cover(stages: list[Stage], source: int, cells: np.ndarray, axis: int) -> None:
    """Add the stages that take `source`, shifted to each of `cells`, into the result's minimum."""
    if axis < 0:
        keeps = any(stage.target == _RESULT for stage in stages)
        stages.append(Stage(_RESULT, source, np.argwhere(cells), keeps))
        return
    starts, lengths = chords(cells, axis)
    shorter = 1
    for line, longer in pairwise([*_line_lengths(lengths), cells.shape[axis] + 1]):
        if line > 1:
            shifts = _copies(np.zeros((1, 3), np.intp), np.array([line]), shorter, axis)
            stages.append(Stage(len(stages) + 1, source, shifts, False))
            source, shorter = len(stages), line
        served = (line <= lengths) & (lengths < longer)
        if served.any():
            places = np.zeros_like(cells)
            places[tuple(_copies(starts[served], lengths[served], line, axis).T)] = True
            _cover(stages, source, places, axis - 1)


def _copies(starts: np.ndarray, lengths: np.ndarray, line: int, axis: int) -> np.ndarray:
    """Where to put copies of a line so that they cover the chords exactly."""
    counts = -(-lengths // line)
    places = starts.repeat(counts, axis=0)
    nth = np.arange(len(places)) - (counts.cumsum() - counts).repeat(counts)
    places[:, axis] += np.minimum(nth * line, (lengths - line).repeat(counts))
    return places


def _line_lengths(lengths: np.ndarray) -> list[int]:
    """The cheapest rising series of lines, from 1, with which to cover chords of `lengths`."""
    longest = int(lengths.max())
    if longest <= 2:
        return [1]
    options = np.union1d(lengths, np.geomspace(1, longest, 4 * longest.bit_length()).astype(int))
    chords_of = np.bincount(lengths)[options]
    taps = -(-options // options[:, None])  # [i, j]: copies of line i in line j
    covering = np.triu(taps * chords_of).cumsum(axis=1)  # [i, j]: of all chords from i to j
    cost = np.zeros(len(options), np.int64)  # of line i and all chords shorter than it
    previous = [0] * len(options)
    for j in range(1, len(options)):
        costs = cost[:j] + covering[:j, j - 1] + taps[:j, j] + STAGE_COST
        previous[j] = int(costs.argmin())
        cost[j] = costs[previous[j]]
    series = [int((cost + covering[:, -1]).argmin())]
    while series[-1]:
        series.append(previous[series[-1]])
    return options[series[::-1]].tolist()


def _share_buffers(stages: list[Stage]) -> Program:
    """Give each image a buffer that is reused once nothing more reads it.

    No shift is negative, so a stage that runs forwards may overwrite its own source.
    """
    last_read = {stage.source: index for index, stage in enumerate(stages)}
    buffer_of, count = {_INPUT: 0}, 1
    free, placed = [], []
    for index, stage in enumerate(stages):
        if last_read[stage.source] == index:
            free.append(buffer_of[stage.source])
        if stage.target not in buffer_of:
            buffer_of[stage.target] = free.pop() if free else count
            count = max(count, buffer_of[stage.target] + 1)
        placed.append(
            stage._replace(target=buffer_of[stage.target], source=buffer_of[stage.source])
        )
    return Program(tuple(placed), count)
