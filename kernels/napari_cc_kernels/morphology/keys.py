"""Pixels as unsigned keys whose minimum is the erosion, or the dilation, of the pixels.

One minimum filter for each width then serves every dtype and both directions. NaN gets the key 0,
so it always wins, and that key reads back as a NaN.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .._base.jit import jitable


class Coding(NamedTuple):
    """Bit patterns, given as signed numbers so that those of 64 bits fit an int."""

    flip: int
    sign: int  # 0 for integers
    infinity: int


@cache
def coding_for(dtype: np.dtype, maximum: bool) -> Coding:
    sign = -(2 ** (8 * dtype.itemsize - 1))
    flip = -1 if maximum else 0
    if dtype.kind != "f":
        return Coding(flip ^ (sign if dtype.kind == "i" else 0), 0, 0)
    return Coding(flip ^ sign, sign, int(np.array(np.inf, dtype).view(f"i{dtype.itemsize}")))


@jitable
def to_key(value: Any, flip: Any, sign: Any, infinity: Any) -> Any:
    """For floats. The patterns have the unsigned type of `value`."""
    if (value & ~sign) > infinity:
        return sign ^ sign
    return value ^ flip ^ ~sign if value & sign else value ^ flip


@jitable
def from_key(key: Any, flip: Any, sign: Any) -> Any:
    value = key ^ flip
    return value ^ ~sign if value & sign else value
