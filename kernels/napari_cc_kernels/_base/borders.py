"""What lies outside an image."""

import numpy as np

from .jit import jitable

BORDERS = ("constant", "replicate", "reflect", "reflect101", "wrap")
CONSTANT, REPLICATE, REFLECT, REFLECT101, WRAP = range(len(BORDERS))
OUTSIDE = -1


@jitable
def _period(length: int, border: int) -> int:
    if border == WRAP:
        return length
    return 2 * length if border == REFLECT else max(2 * length - 2, 1)


@jitable
def source_index(index: int, length: int, border: int) -> int:
    """The pixel that position `index` of an axis repeats, or `OUTSIDE` for the constant."""
    if 0 <= index < length:
        return index
    if border == CONSTANT:
        return OUTSIDE
    if border == REPLICATE:
        return 0 if index < 0 else length - 1
    period = _period(length, border)
    index %= period
    return index if index < length else period - index - (border == REFLECT)


@jitable
def source_row(frame: int, z: int, y: int, depth: int, height: int, border: int) -> int:
    """The row of a stack that row (z, y) of a frame repeats, or `OUTSIDE` for the constant."""
    if (z | y | depth - 1 - z | height - 1 - y) < 0:
        z, y = source_index(z, depth, border), source_index(y, height, border)
        if z == OUTSIDE or y == OUTSIDE:
            return OUTSIDE
    return (frame * depth + z) * height + y


def nearest_equivalent(offsets: np.ndarray, length: int, border: int) -> np.ndarray:
    """The shortest offsets that read the same values as `offsets`, from every pixel of an axis."""
    if border in (CONSTANT, REPLICATE):
        return offsets.clip(-length, length)
    period = _period(length, border)
    return (offsets + period // 2) % period - period // 2
