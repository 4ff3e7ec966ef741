"""From the sums over each pixel's window to a mean or a threshold."""

import math
from typing import NamedTuple

import numpy as np

from .._base.bits import unsigned
from .._base.borders import source_index
from .._base.cache import cached_plan
from .._base.jit import jitable
from .._base.scalars import fused
from .._base.types import Array


class Rule(NamedTuple):
    """The threshold `mean * (1 + gain + sauvola * std) + niblack * std - offset`."""

    area: float = 1.0  # of a window, in pixels
    origin: float = 0.0  # has been taken from every pixel
    gain: float = 0.0
    sauvola: float = 0.0
    niblack: float = 0.0
    offset: float = 0.0
    #: The relative error of a sum. A flat region must not turn into foreground through it.
    rounding: float = 0.0


class Windows(NamedTuple):
    """A window around each pixel of a stack of frames."""

    shape: tuple[int, ...]
    sides: tuple[int, ...]  # for each axis of a frame
    border: int
    powers: int  # 2 if the squares are needed too
    rule: Rule

    def reads(self) -> list[np.ndarray]:
        """For each axis of a frame, the pixels that a window passes over as it slides along."""
        axes = zip(self.shape[1:], self.sides, strict=True)
        return [(_padded if n > _LONGEST_KEPT else _kept)(n, side, self.border) for n, side in axes]


def _padded(length: int, side: int, border: int) -> np.ndarray:
    before, after = range(-(side // 2), 0), range(length, length + (side - 1) // 2)
    ends = [[source_index(index, length, border) for index in end] for end in (before, after)]
    return np.concatenate([ends[0], np.arange(length), ends[1]], dtype=np.int64, casting="unsafe")


_kept = cached_plan(_padded)
_LONGEST_KEPT = 2**20


def has_exact_sums(pixels: Array, count: int) -> bool:
    """Of so many pixels, or of their squares, in float64."""
    return pixels.dtype.kind != "f" and count << 16 * pixels.itemsize <= 2**53


@jitable
def write_mean(at: int, sums: Array, rule: Rule, out: Array) -> None:
    at = unsigned(at)
    out[at] = sums[at] / rule.area + rule.origin


@jitable
def write_mask(at: int, pixels: Array, sums: Array, squares: Array, rule: Rule, out: Array) -> None:
    at, share = unsigned(at), 1 / rule.area
    mean, deviation = sums[at] * share, 0.0
    if len(squares):
        square = sums[at] * sums[at]
        spread = fused(rule.area, squares[at], -square)  # exact for small integers
        deviation = math.sqrt(0.0 if spread <= 4 * rule.rounding * square else spread) * share
    shift = (mean + rule.origin) * (rule.gain + rule.sauvola * deviation)
    shift += rule.niblack * deviation - rule.offset
    out[at] = pixels[at] - mean - shift > rule.rounding * (abs(mean) + abs(shift))
