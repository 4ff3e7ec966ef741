"""Sums over a sliding window, an axis at a time. `threshold/__init__.py` explains the method."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from ..._base.bits import divide, unsigned
from ..._base.cache import cached_plan
from ..._base.scalars import SQUARE, VALUE, term
from ..._base.types import Array
from ..._cuda.device import SIMULATED, arrays, current_gpu
from ..._cuda.runtime import Kernel, Slot, kernel_over, share_of
from ..._cuda.transfer import resident
from ..rule import Windows, write_mask, write_mean

#: Pixels that fill a GPU, or half of those for a long window. Their sums take 32 bytes each.
_BAND = 64 if SIMULATED else 2**21
#: Along a row, a shorter window is quicker to add up pixel by pixel than to turn.
_SHORT_SIDE = 3 if SIMULATED else 48
_SUM = np.dtype(np.float64)


def average(windows: Windows, flat: Array, flat_out: Array) -> None:
    """Fill `flat_out` with a mask if it is bool, or else with the means."""
    launches, scratch, reads = _plan_launches(windows, flat.dtype, flat_out.dtype, current_gpu())
    given = (flat, flat_out, arrays().empty(scratch, _SUM), *reads)
    for launch in launches:
        launch(*given)


@cached_plan
def _plan_launches(
    windows: Windows, dtype: np.dtype, out_dtype: np.dtype, gpu: int
) -> tuple[list[Callable[..., None]], int, list[Array]]:
    """Work in bands: several whole frames, or whole blocks of the first axis of one frame."""
    (frames, length, *inner), powers, rule = windows.shape, windows.powers, windows.rule
    uploaded = list(map(resident, windows.reads()))
    lengths = list(map(len, uploaded))
    row, side = math.prod(inner), lengths[0] - length + 1
    most = _BAND if side <= _SHORT_SIDE else 2 * _BAND
    rows = min(max(most // (row * side), 1) * side, length)
    group = min(max(most // (row * length), 1), frames)
    room = powers * group * rows * row
    pixels, out, scratch = (Slot(n, each, ()) for n, each in enumerate((dtype, out_dtype, _SUM)))
    reads = [Slot(3 + axis, np.dtype(np.int64), (n,)) for axis, n in enumerate(lengths)]
    launches = []
    for frame, top in product(range(0, frames, group), range(0, length, rows)):
        band = (min(group, frames - frame), min(rows, length - top), row)
        first, size = (frame * length + top) * row, math.prod(band)
        source = pixels.part(frame * length * row, band[0], length, row)
        sums, spare = scratch, scratch.part(room)
        for power, kind in enumerate((VALUE, SQUARE)[:powers]):
            own = reads[0].part(top, band[1] + side - 1)
            launches.append(_add_along(source, kind, own, sums.part(power * size, *band)))
        for axis, n in enumerate(inner, 1):
            width = math.prod(inner[axis:])
            lines = (powers * size // (n * width), n, width)
            launches.append(
                _add_along(sums.part(0, *lines), VALUE, reads[axis], spare.part(0, *lines))
            )
            sums, spare = spare, sums
        ending = (rule, out.part(first, size))
        if out_dtype.kind == "f":
            launches.append(
                kernel_over(write_mean).prepare(size, size, (sums.part(0, size), *ending))
            )
        else:
            read = (
                pixels.part(first, size),
                sums.part(0, size),
                sums.part(size, (powers - 1) * size),
            )
            launches.append(kernel_over(write_mask).prepare(size, size, (*read, *ending)))
    return launches, 2 * room, uploaded


def _add_along(source: Slot, kind: int, reads: Slot, sums: Slot) -> Callable[..., None]:
    """Set `sums[:, i]` to the sum of `source[:, reads[i : i + side]]`. Both arrays are 3D.

    The window's side is what makes the last window end with `reads`.
    """
    planes, count, width = sums.shape
    side = reads.size - count + 1
    if width == 1 and side <= _SHORT_SIDE:
        source, sums = (each.part(0, *each.shape[:2]) for each in (source, sums))
        return _add_directly.prepare(sums.size, source, kind, reads, sums)
    if width > 1 or planes == 1:
        blocks = -(-count // side)
        return _add_up.prepare(planes * blocks * width, source, kind, reads, (side, blocks), sums)
    lines, turned = (Slot(n, each.dtype, each.shape[::-1]) for n, each in enumerate((source, sums)))
    add = _add_along(lines, kind, replace(reads, number=2), turned)
    return partial(_add_turned, add, source, reads, sums)


def _add_turned(
    add: Callable[..., None], source: Slot, reads: Slot, sums: Slot, *given: Array
) -> None:
    """So that neighbouring threads read neighbouring values."""
    result = arrays().empty(sums.shape[::-1])
    add(arrays().ascontiguousarray(source.within(given).T), result, given[reads.number])
    sums.within(given)[...] = result.T


@Kernel
def _add_directly(source: Array, kind: int, reads: Array, sums: Array) -> None:
    """Each window by itself, with the additions in the order of `_add_up`."""
    count = sums.shape[1]
    side = len(reads) - count + 1
    for thread in share_of(sums.size):
        row, x = divide(thread, count)
        line, seam = source[unsigned(row)], np.int32((divide(x, side)[0] + 1) * side)
        before = after = 0.0
        i = seam
        while i > x:  # `range` would cost more than these loops' bodies
            i = np.int32(i - 1)
            before += term(sums, line[unsigned(reads[unsigned(i)])], kind)
        i = seam
        while i < x + side:
            after += term(sums, line[unsigned(reads[unsigned(i)])], kind)
            i = np.int32(i + 1)
        sums[unsigned(row), unsigned(x)] = before + after


@Kernel
def _add_up(source: Array, kind: int, reads: Array, cut: tuple[int, int], sums: Array) -> None:
    (planes, count, width), (side, blocks) = sums.shape, cut
    for thread in share_of(planes * blocks * width):
        rest, x = divide(thread, width)
        plane, block = divide(rest, blocks)
        line, out, first = source[plane, :, x], sums[plane, :, x], block * side
        run = 0.0
        for i in range(first + side - 1, first - 1, -1):
            run += term(sums, line[reads[i]], kind)
            out[min(i, count - 1)] = run
        run = 0.0
        for i in range(first + 1, min(first + side, count)):
            run += term(sums, line[reads[i + side - 1]], kind)
            out[i] += run
