"""The decorator for CPU kernels."""

import os
from collections.abc import Callable, Hashable
from typing import Any

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock

from ..common import compile_cache
from ..common.jitable import Function

_entry_points: dict[Hashable, Callable] = {}

if hasattr(os, "register_at_fork"):  # or a child forked during a compilation could never compile
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def kernel(function: Function) -> Function:
    """Compile `function` on first use, without the GIL, and keep the result on disk.

    Kernels get their scratch arrays from the caller. That lets them run without Numba's reference
    counting, whose atomic operations would otherwise land in the inner loops.
    """
    dispatcher = numba.njit(nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)(
        function
    )
    dispatcher._cache = _KernelCache(function)
    return dispatcher


def entry_point(function: Any, variant: Hashable, *examples: object) -> Callable:
    """A kernel that no longer checks its arguments' types, which takes 2 of a call's 2.5 µs.

    They must be those of `examples`, and `variant` must determine them. An array may have any
    dtype of its example's width, and is read as the example's.
    """
    if (function, variant) not in _entry_points:
        signature = tuple(map(function.typeof_pyval, examples))
        _entry_points[function, variant] = function.compile(signature)
    return _entry_points[function, variant]


def flat_pair(source: np.dtype, result: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    """Examples of a `Filter`'s arguments."""
    return read_only(np.empty(0, source)), np.empty(0, result)


def read_only(array: np.ndarray) -> np.ndarray:
    """Guards an input, and spares Numba a second signature for inputs that are read-only."""
    view = array.view()
    view.setflags(write=False)
    return view


class _KernelCache(NullCache):
    """Connects a Numba dispatcher to `compile_cache`."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"

    def _key(self, signature: Any, codegen: Any) -> str:
        return f"{self._name}{signature}{codegen.magic_tuple()}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        stored = compile_cache.load(self._key(signature, context.codegen()))
        return stored and CompileResult._rebuild(context, *stored)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        compile_cache.store(self._key(signature, compiled.codegen), compiled._reduce())
