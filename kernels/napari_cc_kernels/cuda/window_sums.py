"""Sums over a sliding window along one axis. `local.py` explains the method."""

from collections.abc import Callable

from ..common.bits import divide
from ..common.numbers import term
from ..common.types import Array
from .device import SIMULATED, arrays
from .runtime import Kernel, share_of

#: Pixels that fill a GPU. Their sums take 32 bytes each.
BAND = 64 if SIMULATED else 2**23
#: Sliding would leave one thread to each column, which is too few.
SLIDES = False


def share_out(work: Callable[[range], None], bands: int, nanoseconds: float) -> None:
    """Call `work` on ranges that together cover `range(bands)`."""
    work(range(bands))


def add_up(source: Array, kind: int, reads: Array, sums: Array) -> None:
    """Set `sums[:, i]` to the sum of `source[:, reads[i : i + side]]`. Both arrays are 3D.

    The window's side is what makes the last window end with `reads`.
    """
    planes, count, width = sums.shape
    if width == 1 and planes > 1:  # turned, so that neighbouring threads read neighbouring values
        turned = arrays().empty(sums.T.shape)
        add_up(arrays().ascontiguousarray(source.T), kind, reads, turned)
        sums[...] = turned.T
        return
    side = len(reads) - count + 1
    blocks = -(-count // side)
    _add_up[planes * blocks * width](source, kind, reads, (side, blocks), sums)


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
