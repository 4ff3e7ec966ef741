"""Pixels of any dtype as unsigned integers, so that labelling needs one kernel for each width.

Two foreground values are equal exactly when their bits are: the floats that break this rule,
NaN and the two zeros, are background.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from .types import Array


class Pixels(NamedTuple):
    """A flat image. A pixel is foreground if `0 < (value & magnitude) <= largest`.

    Both limits are cast to the values' type first, so -1 stands for every bit.
    """

    values: Array
    magnitude: int
    largest: int


def as_pixels(stack: Array) -> Pixels:
    """View a contiguous, native-order array."""
    unsigned, magnitude, largest = _encoding(stack.dtype)
    return Pixels(stack.view(unsigned).ravel(), magnitude, largest)


@cache
def _encoding(dtype: np.dtype) -> tuple[np.dtype, int, int]:
    unsigned = np.dtype(f"u{dtype.itemsize}")
    if dtype.kind != "f":
        return unsigned, -1, -1
    infinity = np.array(np.inf, dtype).view(unsigned)
    return unsigned, np.iinfo(unsigned).max >> 1, int(infinity)


def index_dtype(largest: int) -> type[np.integer]:
    """The dtype for run and object numbers up to `largest`.

    Unsigned indices spare Numba its check for negative ones; uint64 would turn into float64.
    """
    return np.uint32 if largest < 2**32 else np.int64
