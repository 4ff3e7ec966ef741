"""Scalar arithmetic that gives the same bits on the CPU and on CUDA."""

from typing import Any

import numpy as np
from numba.extending import intrinsic, overload

from .jit import jitable
from .types import Array

#: What a pixel adds to a sum. A bool may be any byte but 0, so it is read as uint8 and tested.
VALUE, SQUARE, TRUTH = range(3)


def cast(array: Array, value: Any) -> Any:
    """`value` in the type of `array`'s items. Integers wrap around."""
    return np.asarray(value).astype(array.dtype)[()]


def fused(a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once. Left to the compilers, only CUDA's would fuse the two."""
    return type(c)(float(a) * float(b) + float(c))


@intrinsic
def _cast(typing_context: Any, array: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.cast(builder, args[1], value, array.dtype)

    return array.dtype(array, value), generate


@intrinsic
def _fma(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    return c(c, c, c), lambda context, builder, _, args: builder.fma(*args)


overload(cast, strict=False)(lambda array, value: lambda array, value: _cast(array, value))
overload(fused, strict=False)(lambda a, b, c: lambda a, b, c: _fma(a, b, c))


@jitable
def term(sums: Array, pixel: Any, kind: int) -> Any:
    """What `pixel` adds to a sum, in the type of `sums`."""
    if kind == TRUTH:
        return cast(sums, pixel != 0)
    value = cast(sums, pixel)
    return cast(sums, value * value) if kind == SQUARE else value


def summed_as(dtype: np.dtype, squared: bool) -> tuple[np.dtype, int]:
    """The dtype in which kernels read pixels to add them up, and the kind of their terms."""
    if dtype.kind == "b":
        return np.dtype(np.uint8), TRUTH
    return np.dtype(np.float32) if dtype == np.float16 else dtype, SQUARE if squared else VALUE


def summable(pixels: Array) -> Array:
    """Contiguous `pixels` in the dtype of `summed_as`."""
    dtype = summed_as(pixels.dtype, False)[0]
    return pixels.view(dtype) if dtype.itemsize == pixels.itemsize else pixels.astype(dtype)
