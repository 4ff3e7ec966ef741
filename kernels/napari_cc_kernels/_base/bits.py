"""Arithmetic on 64-pixel words.

Numba turns uint64 mixed with a plain int into float64, hence the typed constants.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic, overload

from .jit import jitable
from .types import Array, Word

#: Casts for kernels. An unsigned index also spares Numba its check for a negative one.
signed: Any = np.int64
unsigned: Any = np.uint64

NONE = unsigned(0)
ONE = unsigned(1)
ALL = unsigned(2**64 - 1)


def popcount(word: Word) -> int:
    """How many bits are set."""
    return int(word).bit_count()


def trailing_zeros(word: Word) -> int:
    """The position of the lowest set bit. The word must not be zero."""
    return (int(word) & -int(word)).bit_length() - 1


def leading_zeros(word: Word) -> int:
    """How many bits lie above the highest set one. The word must not be zero."""
    return 64 - int(word).bit_length()


def bits_of(array: Array) -> int:
    """The width of an array's integers. In a kernel it is a constant."""
    return 8 * array.dtype.itemsize


@overload(bits_of, strict=False)
def _constant_bits_of(array: Any) -> Any:
    bits = array.dtype.bitwidth
    return lambda array: bits


@intrinsic
def _ctpop(typing_context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, _, args: builder.ctpop(args[0])


@intrinsic
def _cttz(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(types.boolean, True))

    return types.int64(types.uint64), generate


@intrinsic
def _ctlz(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctlz(args[0], context.get_constant(types.boolean, True))

    return types.int64(types.uint64), generate


overload(leading_zeros, strict=False)(lambda word: lambda word: _ctlz(word))
overload(popcount, strict=False)(lambda word: lambda word: _ctpop(word))
overload(trailing_zeros, strict=False)(lambda word: lambda word: _cttz(word))


@jitable
def without_lowest(word: Word) -> Word:
    return word & (word - ONE)


@jitable
def through_lowest(word: Word) -> Word:
    """All bits up to and including the lowest set one."""
    return word ^ (word - ONE)


@jitable
def first_bits(count: int) -> Word:
    """The lowest `count` bits, or all 64. `count` must be positive."""
    return ALL >> unsigned(64 - min(count, 64))


@jitable
def divide(index: int, length: int) -> tuple[int, int]:
    """`divmod` for non-negative numbers, without the cost of Python's sign rules."""
    quotient = signed(unsigned(index) // unsigned(length))
    return quotient, index - quotient * length
