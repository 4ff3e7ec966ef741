"""Pixels of any dtype as unsigned integers, so that labelling needs one kernel for each width.

Two foreground values are equal exactly when their bits are: the floats that break this rule,
NaN and the two zeros, are background.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .bits import ALL, bits_of, signed, unsigned
from .jit import jitable
from .types import Array


class Pixels(NamedTuple):
    """A flat image. A pixel is foreground if `(value & magnitude) - low < span`.

    That is worked out in the values' own type, wrapping around, so -1 stands for every bit.
    """

    values: Array
    magnitude: int
    low: int
    span: int

    def inverted(self) -> "Pixels":
        """The same image, with the background as its foreground."""
        return self._replace(low=self.low + self.span, span=-self.span)


def as_pixels(stack: Array) -> Pixels:
    """View a contiguous, native-order array."""
    unsigned, magnitude, largest = _encoding(stack.dtype)
    return Pixels(stack.view(unsigned).ravel(), magnitude, 1, largest)


@cache
def unsigned_like(dtype: np.dtype) -> np.dtype:
    return np.dtype(f"u{dtype.itemsize}")


@cache
def _encoding(dtype: np.dtype) -> tuple[np.dtype, int, int]:
    unsigned = unsigned_like(dtype)
    if dtype.kind != "f":
        return unsigned, -1, -1
    return unsigned, np.iinfo(unsigned).max >> 1, int(np.array(np.inf, dtype).view(unsigned))


@jitable
def is_foreground(pixels: Pixels, value: Any) -> bool:
    every_bit = ALL >> unsigned(64 - bits_of(pixels.values))
    magnitude = unsigned(signed(pixels.magnitude))
    low, span = unsigned(signed(pixels.low)), unsigned(signed(pixels.span))
    return ((value & magnitude) - low) & every_bit < span & every_bit


def index_dtype(largest: int) -> type[np.integer]:
    """The dtype for run and object numbers up to `largest`.

    Unsigned indices spare Numba its check for negative ones; uint64 would turn into float64.
    """
    return np.uint32 if largest < 2**32 else np.int64
