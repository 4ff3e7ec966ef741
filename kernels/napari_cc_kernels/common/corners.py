"""The sum over a box, from the corners of an integral image."""

from typing import NamedTuple

from .bits import divide, unsigned
from .jitable import jitable
from .numbers import cast
from .types import Array


class Table(NamedTuple):
    """Steps count entries. The triples are for the spatial axes, of which there may be fewer."""

    entries: Array
    lengths: tuple[int, ...]
    steps: tuple[int, ...]
    frames: Array  # where each starts


@jitable
def sum_box(at: int, table: Table, boxes: Array, sums: Array, wrapped: Array) -> None:
    """`sums` has each box in each frame. A wrap moves an integer far from the sum of floats."""
    ndim, frames = boxes.shape[1] >> 1, len(table.frames)
    box, frame = divide(at, frames) if frames > 1 else (at, 0)
    total, rounded, is_empty = cast(sums, 0), 0.0, False
    z, y, x = _ends(table, boxes, box, 0), _ends(table, boxes, box, 1), _ends(table, boxes, box, 2)
    for start, stop in (z, y, x):
        is_empty |= start == stop
    for corner in range(0 if is_empty else 1 << ndim):
        i, j, k = z[corner & 1 ^ 1], y[corner >> 1 & 1 ^ 1], x[corner >> 2 ^ 1]
        if (i | j | k) >= 0:
            value = cast(sums, table.entries[unsigned(table.frames[unsigned(frame)] + i + j + k)])
            subtracts = (corner ^ corner >> 1 ^ corner >> 2) & 1
            total = cast(sums, total - value if subtracts else total + value)
            rounded += -float(value) if subtracts else float(value)
    sums[unsigned(at)] = total
    if abs(rounded - float(total)) > 2.0**63:
        wrapped[0] = True


@jitable
def _ends(table: Table, boxes: Array, box: int, axis: int) -> tuple[int, int]:
    """The offsets of the entries before a box and at its end. Below 0, there is none."""
    ndim, length, step = boxes.shape[1] >> 1, table.lengths[axis], table.steps[axis]
    if axis >= ndim:
        return -1, 0
    start, stop = boxes[unsigned(box), axis], boxes[unsigned(box), unsigned(axis + ndim)]
    return (min(max(start, 0), length) - 1) * step, (min(max(stop, 0), length) - 1) * step
