"""What `crew` needs inside a kernel and Numba lacks: atomics, locks and function pointers."""

import ctypes
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_WORD = ir.IntType(64)
_IS_X86 = binding.get_process_triple().startswith("x86")


def call_named(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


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


def _job_type(context: Any) -> Any:
    return context.call_conv.get_function_type(types.none, [types.int64, types.int64])


@intrinsic
def as_job(typing_context: Any, task: Any, arguments: Any) -> Any:
    """Two addresses for `call`. They are valid until the kernel returns."""
    wanted = (types.int64, *map(types.unliteral, arguments))
    inner = typing_context.resolve_function_type(task, wanted, {})

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stored = cgutils.alloca_once_value(builder, args[1])
        job = ir.Function(builder.module, _job_type(context), builder.module.get_unique_name("job"))
        job.linkage = "internal"
        body = ir.IRBuilder(job.append_basic_block())
        context.call_conv.init_call_helper(body)
        number, address = context.call_conv.get_arguments(job)
        values = cgutils.unpack_tuple(body, body.load(body.inttoptr(address, stored.type)))
        casts = zip(values, arguments, inner.args[1:], strict=True)
        context.get_function(task, inner)(body, [number, *(context.cast(body, *c) for c in casts)])
        context.call_conv.return_native_none(body)
        addresses = [builder.ptrtoint(pointer, _WORD) for pointer in (job, stored)]
        return context.make_tuple(builder, signature.return_type, addresses)

    return types.UniTuple(types.int64, 2)(task, arguments), generate


@intrinsic
def call(typing_context: Any, function: Any, number: Any, arguments: Any) -> Any:
    """Run one task of `as_job`'s, and say whether it ended without an error."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        job = builder.inttoptr(args[0], _job_type(context).as_pointer())
        job.args = [ir.Constant(kind, None) for kind in _job_type(context).args]  # Numba asks
        status, _ = context.call_conv.call_function(
            builder, job, types.none, signature.args[1:], args[1:]
        )
        return status.is_ok

    return types.boolean(types.int64, types.int64, types.int64), generate
