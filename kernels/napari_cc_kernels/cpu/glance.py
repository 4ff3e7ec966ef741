"""Quick looks at a call's input, for which NumPy's own overhead would be most of the cost."""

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
def are_sound(boxes: Array, least_length: int, farthest: int) -> bool:
    """Whether int64 boxes are that long on each axis, and less far than that from 0."""
    sound, ndim = True, boxes.shape[1] // 2
    for axis in range(ndim):
        starts, stops = boxes[:, axis], boxes[:, axis + ndim]
        for box in range(len(boxes)):
            start, stop = starts[box], stops[box]
            sound &= (start > -farthest) & (stop < farthest) & (start < farthest)
            sound &= start + least_length <= stop
    return sound
