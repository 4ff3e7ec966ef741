"""What the thread pool needs inside a kernel and Numba lacks: atomics and locks."""

import ctypes
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic

from .._base.jit import call_named

_IS_X86 = binding.get_process_triple().startswith("x86")


def new_lock() -> int:
    """One of CPython's own locks, held. It needs no GIL, and any thread may release it."""
    address = ctypes.c_void_p
    lock = ctypes.PYFUNCTYPE(address)(("PyThread_allocate_lock", ctypes.pythonapi))()
    take = ctypes.PYFUNCTYPE(ctypes.c_int, address, ctypes.c_int)
    take(("PyThread_acquire_lock", ctypes.pythonapi))(lock, 0)
    return lock


@intrinsic
def acquire(typing_context: Any, lock: Any, wait: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return call_named(builder, "PyThread_acquire_lock", ir.IntType(32), *args)

    return types.int32(types.int64, types.int32), generate


@intrinsic
def release(typing_context: Any, lock: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        call_named(builder, "PyThread_release_lock", ir.VoidType(), *args)

    return types.none(types.int64), generate


def _atomic(operation: str) -> Any:
    def update(typing_context: Any, array: Any, at: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            data = context.make_array(array)(context, builder, args[0]).data
            return builder.atomic_rmw(operation, builder.gep(data, [args[1]]), args[2], "seq_cst")

        return types.int64(array, types.int64, types.int64), generate

    return intrinsic(update)


#: Each takes an int64 array, a position and a value, and gives what was there before.
add, exchange = _atomic("add"), _atomic("xchg")


@intrinsic
def pause(typing_context: Any) -> Any:
    """While waiting, leave an x86 core to its other thread."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if _IS_X86:
            call_named(builder, "llvm.x86.sse2.pause", ir.VoidType())

    return types.none(), generate
