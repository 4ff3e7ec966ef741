"""Sums over a sliding window, an axis at a time. `local.py` explains the method."""

import math
from itertools import product

import numpy as np

from ..common.bits import divide, unsigned
from ..common.local import Averaging, write_mask, write_mean
from ..common.numbers import SQUARE, VALUE, term
from ..common.types import Array
from .device import SIMULATED, arrays
from .pixelwise import for_each
from .runtime import Kernel, share_of

#: Pixels that fill a GPU. Their sums take 32 bytes each.
_BAND = 64 if SIMULATED else 2**22
#: Along a row, a shorter window is quicker to add up pixel by pixel than to turn.
_SHORT_SIDE = 3 if SIMULATED else 48


def average(job: Averaging) -> None:
    """Work in bands: several whole frames, or whole blocks of the first axis of one frame."""
    (frames, length, *inner), reads = job.pixels.shape, job.reads
    row, side = math.prod(inner), len(reads[0]) - length + 1
    rows = min(max(_BAND // (row * side), 1) * side, length)
    group = min(max(_BAND // (row * length), 1), frames)
    pixels, out = job.pixels.reshape(frames, length, row), job.out.reshape(frames, length, row)
    buffers = arrays().empty((2, job.powers * group * rows * row), np.float64)
    for frame, top in product(range(0, frames, group), range(0, length, rows)):
        part = np.s_[frame : frame + group, top : top + rows]
        target, source = out[part], pixels[part[0]]
        sums, spare = buffers[:, : job.powers * target.size]
        for kind, each in zip((VALUE, SQUARE), sums.reshape(-1, *target.shape), strict=False):
            _add_along(source, kind, reads[0][top : top + target.shape[1] + side - 1], each)
        for axis, n in enumerate(inner, 1):
            lines = (-1, n, math.prod(inner[axis:]))
            _add_along(sums.reshape(lines), VALUE, reads[axis], spare.reshape(lines))
            sums, spare = spare, sums
        size, flat = target.size, target.reshape(-1)
        if out.dtype.kind == "f":
            for_each(write_mean, size, (sums, job.rule, flat), 0)
        else:
            both = (sums[:size], sums[size:])
            for_each(write_mask, size, (pixels[part].reshape(-1), *both, job.rule, flat), 0)


def _add_along(source: Array, kind: int, reads: Array, sums: Array) -> None:
    """Set `sums[:, i]` to the sum of `source[:, reads[i : i + side]]`. Both arrays are 3D.

    The window's side is what makes the last window end with `reads`.
    """
    planes, count, width = sums.shape
    side = len(reads) - count + 1
    if width == 1 and side <= _SHORT_SIDE:
        _add_directly[sums.size](source.reshape(planes, -1), kind, reads, sums.reshape(planes, -1))
        return
    if width == 1 and planes > 1:  # turned, so that neighbouring threads read neighbouring values
        turned = arrays().empty(sums.T.shape)
        _add_along(arrays().ascontiguousarray(source.T), kind, reads, turned)
        sums[...] = turned.T
        return
    blocks = -(-count // side)
    _add_up[planes * blocks * width](source, kind, reads, (side, blocks), sums)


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
