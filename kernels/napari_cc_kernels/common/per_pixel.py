"""Simple steps on pixels, for `for_each`. Array calls would take several passes."""

from .bits import bits_of, unsigned
from .jitable import jitable
from .types import Array


@jitable
def subtract(at: int, own: Array, other: Array, reverse: bool) -> None:
    """`own - other`, or the `reverse`, stopping at 0. A signed result is to be read as unsigned."""
    a, b = own[unsigned(at)], other[unsigned(at)]
    own[unsigned(at)] = max(a, b) - (a if reverse else b)


@jitable
def subtract_floats(at: int, own: Array, other: Array, reverse: bool) -> None:
    a, b = own[unsigned(at)], other[unsigned(at)]
    own[unsigned(at)] = b - a if reverse else a - b


@jitable
def keep_if_equal(at: int, a: Array, b: Array) -> None:
    at = unsigned(at)
    a[at] = a[at] if a[at] == b[at] else a.dtype.type(0)


@jitable
def keep_if_listed(at: int, ids: Array, listed: Array, result: Array) -> None:
    """`ids` are unsigned. The last of `listed` is false, and stands for all larger ones.

    The first makes no difference to id 0, so it serves to report an id whose top bit is set.
    """
    number = ids[unsigned(at)]
    stays = listed[min(unsigned(number), unsigned(len(listed) - 1))]
    result[unsigned(at)] = number * ids.dtype.type(stays)
    if unsigned(number) >> unsigned(bits_of(ids) - 1):
        listed[0] = True
