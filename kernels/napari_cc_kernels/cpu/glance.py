"""Quick looks at a call's input, for which NumPy's own overhead would be most of the cost."""

from ..common.bits import unsigned
from ..common.jitable import jitable
from ..common.pixels import Pixels, is_foreground
from ..common.types import Array
from .jit import kernel


@kernel
def run_density(pixels: Pixels, step: int, stretch: int) -> float:
    """Runs for each pixel, in a short stretch at every `step`."""
    values, runs, seen = pixels.values, 0, 0
    for start in range(1, len(values) - stretch, step):
        for at in range(start, start + stretch):
            runs += values[at] != values[at - 1] and is_foreground(pixels, values[at])
        seen += stretch
    return runs / max(seen, 1)


@kernel
def are_sound(flat: Array, ndim: int, least_length: int, farthest: int) -> bool:
    """Whether a flat int64 list of boxes has none shorter, or as far from 0."""
    if ndim == 2:  # as a constant, it lets the loop use vectors
        return _are_sound(flat, 2, least_length, farthest)
    return _are_sound(flat, ndim, least_length, farthest)


@jitable
def _are_sound(flat: Array, ndim: int, least_length: int, farthest: int) -> bool:
    sound = True
    for box in range(len(flat) // (2 * ndim)):
        for axis in range(ndim):
            at = unsigned(2 * ndim * box + axis)
            start, stop = flat[at], flat[at + unsigned(ndim)]
            sound &= (start > -farthest) & (stop < farthest) & (start < farthest)
            sound &= start + least_length <= stop
    return sound
