"""From the sums over each pixel's window to a mean or a threshold."""

import math
from typing import NamedTuple

from .jitable import jitable
from .numbers import fused
from .types import Array


class Rule(NamedTuple):
    """The threshold `mean * (1 + gain + sauvola * std) + niblack * std - offset`."""

    count: float  # of pixels in a window
    origin: float  # has been taken from every pixel
    gain: float = 0.0
    sauvola: float = 0.0
    niblack: float = 0.0
    offset: float = 0.0
    #: The relative error of a sum. A flat region must not turn into foreground through it.
    rounding: float = 0.0


@jitable
def write_mean(at: int, sums: Array, rule: Rule, out: Array) -> None:
    out[at] = sums[at] / rule.count + rule.origin


@jitable
def write_mask(at: int, pixels: Array, sums: Array, squares: Array, rule: Rule, out: Array) -> None:
    share = 1 / rule.count
    mean, deviation = sums[at] * share, 0.0
    if len(squares):
        square = sums[at] * sums[at]
        spread = fused(rule.count, squares[at], -square)  # exact for small integers
        deviation = 0.0 if spread <= 4 * rule.rounding * square else math.sqrt(spread) * share
    shift = (mean + rule.origin) * (rule.gain + rule.sauvola * deviation)
    shift += rule.niblack * deviation - rule.offset
    out[at] = pixels[at] - mean - shift > rule.rounding * (abs(mean) + abs(shift))
