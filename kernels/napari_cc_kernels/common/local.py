"""From the sums over each pixel's window to a mean or a threshold."""

import math
from typing import NamedTuple

from .bits import unsigned
from .jitable import jitable
from .numbers import fused
from .types import Array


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


class Averaging(NamedTuple):
    """`pixels` and `out` are stacks of frames. `out` gets a mask if it is bool, or else means."""

    pixels: Array
    reads: tuple[Array, ...]  # for each axis of a frame, its `padded_indices`
    powers: int  # 2 if the squares are needed too
    rule: Rule
    out: Array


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
