"""Write a value for each object into a fresh image, with coalesced stores."""

import numpy as np

from ..._base.bits import ONE, divide, unsigned
from ..._base.types import Array
from ..._cuda.device import arrays
from ..._cuda.runtime import Kernel, share_of
from ..runs import run_at
from .pack import GroupedRuns, Runs, counter_at

_LANES = 32
_WORDS_PER_WARP = 4


def paint(objects: GroupedRuns, ids: Array | None, dtype: np.dtype) -> Array:
    """Return the flat image in which object `k` has `ids[k]`, by default `k + 1`."""
    grid = objects.runs.grid
    image = arrays().empty(grid.size, dtype)
    groups = -(-grid.words // _WORDS_PER_WARP)
    threads = grid.rows * groups * _LANES
    _paint[threads](objects.runs, objects.owner, ids, image, groups, threads)
    return image


@Kernel
def _paint(
    runs: Runs, owner: Array, ids: Array | None, image: Array, groups: int, threads: int
) -> None:
    """A warp paints a few words of one row, 32 neighbouring pixels at a time."""
    width = runs.grid.width
    words = (width + 63) >> 6
    for thread in share_of(threads):
        row, group = divide(thread >> 5, groups)
        lane = thread & (_LANES - 1)
        for step in range(_WORDS_PER_WARP):
            column = group * _WORDS_PER_WARP + step
            if column < words:
                at = unsigned(row * words + column)
                foreground, counter = runs.foreground[at], counter_at(runs.starts, at)
                for half in range(2):
                    bit = lane + half * _LANES
                    pixel, value = ONE << unsigned(bit), image.dtype.type(0)
                    if foreground & pixel:
                        number = owner[unsigned(run_at(counter, pixel))]
                        value = (
                            image.dtype.type(number + 1)
                            if ids is None
                            else image.dtype.type(ids[number])
                        )
                    if column * 64 + bit < width:
                        image[unsigned(row * width + column * 64 + bit)] = value
