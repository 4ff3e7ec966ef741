"""Several pixels in one 32-bit cell: four bytes, two 16-bit values, or 32 pixels of a mask.

Wider pixels have a cell each. The first pixel is in the lowest bits.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from ..._base.bits import ALL, NONE, bits_of, signed, unsigned
from ..._base.jit import jitable
from ..._base.types import Array
from ..._cuda.runtime import is_hopper_or_later
from ..keys import Coding, from_key, to_key

Cell = Any
_LOW_BITS, _LOW_SEVENS = unsigned(0x01010101), unsigned(0x7F7F7F7F)


def least_halves(a: Cell, b: Cell) -> Cell:
    """The minimum of each 16-bit half. It is one instruction from Hopper on."""
    return np.uint32(min(a & 0xFFFF, b & 0xFFFF) | min(a >> 16, b >> 16) << 16)


@intrinsic
def _least_halves(typing_context: Any, a: Any, b: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cell = args[0].type
        x, y = (builder.bitcast(arg, ir.VectorType(ir.IntType(16), 2)) for arg in args)
        by_halves = builder.bitcast(builder.select(builder.icmp_unsigned("<", x, y), x, y), cell)
        result = cgutils.alloca_once_value(builder, by_halves)
        # NVVM does not pick this instruction by itself.
        with builder.if_then(is_hopper_or_later(context, builder)):
            kind = ir.FunctionType(cell, [cell, cell])
            least = builder.asm(kind, "min.u16x2 $0, $1, $2;", "=r,r,r", args, False)
            builder.store(least, result)
        return builder.load(result)

    return types.uint32(types.uint32, types.uint32), generate


overload(least_halves, strict=False)(lambda a, b: lambda a, b: _least_halves(a, b))


@jitable
def upper_bytes(even: Cell, odd: Cell) -> Cell:
    """Join bytes that were compared as the upper halves of 16 bits, the even ones moved up."""
    return np.uint32(odd & 0xFF00FF00 | even >> 8 & 0x00FF00FF)


@jitable
def least_lanes(image: Array, a: Cell, b: Cell, c: Cell) -> Cell:
    """The minimum of each of the keys in three cells."""
    if bits_of(image) >= 32:
        return min(a, b, c)
    odd = least_halves(least_halves(np.uint32(a), np.uint32(b)), np.uint32(c))
    if bits_of(image) == 16:
        return odd
    even = least_halves(least_halves(np.uint32(a << 8), np.uint32(b << 8)), np.uint32(c << 8))
    return upper_bytes(even, odd)


@jitable
def straddle(cells: Array, at: int, bits: int) -> Cell:
    """The 32 bits that start `bits` into cell `at`."""
    pair = unsigned(cells[unsigned(at + 1)]) << unsigned(32) | unsigned(cells[unsigned(at)])
    return cells.dtype.type(pair >> unsigned(bits & 31) & unsigned(0xFFFFFFFF))


@jitable
def lane_mask(image: Array) -> Cell:
    return ALL >> unsigned(64 - bits_of(image))


@jitable
def recode(cell: Cell, image: Array, cells: Array, coding: Coding, as_keys: bool) -> Cell:
    """Turn a cell of `image`'s pixels into keys, or back."""
    bits, lane = bits_of(image), lane_mask(image)
    flip, sign = unsigned(signed(coding.flip)) & lane, unsigned(signed(coding.sign)) & lane
    if bits == 8 or sign == NONE:
        return cells.dtype.type(cell ^ flip * (lane_mask(cells) // lane))
    result = NONE
    for shift in range(0, bits_of(cells), bits):
        value = unsigned(cell) >> unsigned(shift) & lane
        if as_keys:
            value = to_key(value, flip, sign, unsigned(coding.infinity))
        else:
            value = from_key(value, flip, sign)
        result |= (value & lane) << unsigned(shift)
    return cells.dtype.type(result)


@jitable
def nonzero_bytes(cell: Cell) -> Cell:
    """1 in each byte that is not 0."""
    return ((cell & _LOW_SEVENS) + _LOW_SEVENS | cell) >> unsigned(7) & _LOW_BITS


@jitable
def bytes_to_bits(ones: Cell) -> Cell:
    """Four bytes of 0 or 1 as four bits. The product lines them up without carries."""
    return ones * unsigned(0x10204080) >> unsigned(28) & unsigned(15)


@jitable
def bits_to_bytes(bits: Cell) -> Cell:
    return (bits & unsigned(15)) * unsigned(0x00204081) & _LOW_BITS
