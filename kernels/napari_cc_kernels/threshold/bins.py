"""The bin of a histogram that a pixel falls in."""

from typing import Any, NamedTuple

import numpy as np

from .._base.bits import signed, unsigned
from .._base.jit import jitable


class Bins(NamedTuple):
    """Integers use `least` and `width`. Floats use the halves, whose difference cannot overflow."""

    number: int
    least: int = 0  # as the bits of an int64
    width: int = 0
    half_least: float = 0.0
    half_span: float = 0.0


@jitable
def bin_of(value: Any, bins: Bins) -> int:
    """A value that is not finite, or lies outside the bins, gets the bin after the last."""
    if bins.width:
        # The difference wraps around, and so is exact.
        offset = unsigned(signed(value)) - unsigned(signed(bins.least))
        number = offset if bins.width == 1 else offset // unsigned(bins.width)
        return signed(min(number, unsigned(bins.number)))
    place = (0.5 * np.float64(value) - bins.half_least) / bins.half_span * bins.number
    return min(signed(place), bins.number - 1) if 0 <= place <= bins.number else bins.number
