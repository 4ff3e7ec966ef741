"""The decorator for helpers that compile for the CPU and for CUDA, and run in the simulator."""

from collections.abc import Callable
from typing import TypeVar

from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., object])


def jitable[Function: Callable[..., object]](function: Function) -> Function:
    """Make `function` callable from any kernel, where it is inlined. It may not allocate."""
    return register_jitable(_nrt=False, forceinline=True, error_model="numpy")(function)
