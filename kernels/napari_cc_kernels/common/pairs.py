"""Combine the pixels of two integer images, in the place of one of them."""

from .bits import unsigned
from .jitable import jitable
from .types import Array


@jitable
def subtract(at: int, own: Array, other: Array, reverse: bool) -> None:
    """`own - other`, or the `reverse`, stopping at 0. A signed result is to be read as unsigned."""
    a, b = own[unsigned(at)], other[unsigned(at)]
    own[unsigned(at)] = max(a, b) - (a if reverse else b)


@jitable
def keep_if_equal(at: int, a: Array, b: Array) -> None:
    at = unsigned(at)
    a[at] = a[at] if a[at] == b[at] else a.dtype.type(0)
