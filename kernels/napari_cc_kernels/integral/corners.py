"""The sum over a box, from the corners of an integral image."""

import math
from types import ModuleType
from typing import NamedTuple

import numpy as np

from .._arrays.devices import Cost, dispatch
from .._arrays.kinds import is_raised, library_of, like, native, to_backend
from .._base.bits import divide, unsigned
from .._base.jit import jitable
from .._base.scalars import cast
from .._base.types import Array

_SUM_ONE_BOX = 15  # nanoseconds, roughly


class Table(NamedTuple):
    """Steps count entries. The triples are for the spatial axes, of which there may be fewer."""

    entries: Array
    lengths: tuple[int, ...]
    steps: tuple[int, ...]
    frames: Array  # where each starts


def sum_boxes(table: Array, boxes: np.ndarray, spatial: tuple[int, ...], device: str) -> Array:
    """For checked boxes, and a table in memory."""
    if native(table.dtype) == np.float16:
        table = table.astype(np.float32)
    others = [axis for axis in range(table.ndim) if axis not in spatial]
    shape, wide = (len(boxes), *(table.shape[axis] for axis in others)), f"{table.dtype.kind}8"

    def work(backend: ModuleType) -> Array:
        # In its order in memory, a table that is only transposed needs no copy.
        order = sorted(range(table.ndim), key=lambda axis: -abs(table.strides[axis]))
        entries = to_backend(table.transpose(order), backend)
        steps = {axis: math.prod(entries.shape[n + 1 :]) for n, axis in enumerate(order)}
        frames = np.zeros(1, np.int64)
        for axis in others:
            frames = np.add.outer(frames, steps[axis] * np.arange(table.shape[axis])).ravel()
        flat = Table(
            entries.ravel(),
            (*(table.shape[axis] for axis in spatial), 1, 1)[:3],
            (*(steps[axis] for axis in spatial), 1, 1)[:3],
            to_backend(frames, backend),
        )
        sums, wrapped = library_of(backend).zeros(shape, wide), library_of(backend).zeros(1, bool)
        if sums.size and table.size:
            arguments = (flat, to_backend(boxes, backend), sums.reshape(-1), wrapped)
            backend.for_each(sum_box, sums.size, arguments, _SUM_ONE_BOX)
        if sums.dtype.kind != "f" and is_raised(wrapped):
            raise OverflowError(f"the sum over a box does not fit {sums.dtype}")
        return like(table, sums)

    cost = Cost("Summing boxes of", 8 * math.prod(shape), 0, 0)
    return dispatch(work, table, device, cost)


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
