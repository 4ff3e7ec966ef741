"""The decorators for kernels, and every use of Numba's private parts. Those are:

- `_nrt=False`, which turns reference counting off. Its atomic operations would otherwise land in
  the inner loops. Kernels therefore get their scratch arrays from the caller.
- The cache of compiled kernels. Numba's own misses edits to helpers in other files, fails when no
  folder is writable or an index is cut short, and lets two processes give one file name to two
  signatures. Here an entry is one checksummed file, named after the source of the whole package.
- The compiler's lock, which a fork must not copy while it is held.
- The calling convention, so that a thread can be handed a kernel's task without the GIL.

pyproject.toml caps Numba and llvmlite at the versions that these are tested with.
"""

import contextlib
import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.serialize import dumps
from numba.extending import intrinsic, register_jitable

compiler_lock = global_compiler_lock
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=compiler_lock.acquire,
        after_in_parent=compiler_lock.release,
        after_in_child=compiler_lock.release,
    )

_SUFFIX = ".kernel"
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def jitable[Function: Callable[..., object]](function: Function) -> Function:
    """Make `function` callable from any kernel, where it is inlined. It may not allocate."""
    return register_jitable(_nrt=False, forceinline=True, error_model="numpy")(function)


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Compile `function` for the CPU on first use, without the GIL, and keep the result on disk."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher = numba.njit(_nrt=False, **options)(function)
    dispatcher._cache = _KernelCache(function)
    return dispatcher


class _KernelCache(NullCache):
    def __init__(self, function: Callable[..., object]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"

    def _key(self, signature: Any, codegen: Any) -> str:
        return f"{self._name}{signature}{codegen.magic_tuple()}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        stored = load_compiled(self._key(signature, context.codegen()))
        return stored and CompileResult._rebuild(context, *stored)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        store_compiled(self._key(signature, compiled.codegen), compiled._reduce())


def load_compiled(key: str) -> Any:
    """Return what was stored under `key` by this same code, or None."""
    with contextlib.suppress(OSError):
        stored = _path(key).read_bytes()
        checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if hashlib.sha256(payload).digest() == checksum:
            return pickle.loads(payload)
    return None


def store_compiled(key: str, value: Any) -> None:
    """Keep `value` for later processes if the disk allows, and drop entries of other code."""
    with contextlib.suppress(OSError):
        path = _path(key)
        payload = dumps(value)
        draft = path.with_name(f"{path.stem}-{uuid.uuid4().hex[:8]}{_SUFFIX}")
        draft.write_bytes(hashlib.sha256(payload).digest() + payload)
        draft.replace(path)
        for entry in path.parent.glob(f"*{_SUFFIX}"):
            if not entry.name.startswith(_SOURCE_DIGEST):
                entry.unlink()


def cache_location() -> str:
    """Where compiled kernels are kept, in words."""
    try:
        return str(_folder())
    except OSError as error:
        return f"none ({error}), so each process compiles anew"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


# Taken at import, so that it describes the code that is running even if the files change later.
_SOURCE_DIGEST = _digest(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
)


def _path(key: str) -> Path:
    toolchain = (sys.version, numba.__version__, numba.config.BOUNDSCHECK, numba.config.OPT)
    return _folder() / f"{_SOURCE_DIGEST}-{_digest(f'{toolchain}{key}'.encode())}{_SUFFIX}"


@cache
def _folder() -> Path:
    """Numba's choice: NUMBA_CACHE_DIR, else beside this file, else the user's cache folder."""
    try:
        return Path(CompileResultCacheImpl(kernel).locator.get_cache_path())
    except RuntimeError as error:
        raise OSError("no writable cache folder") from error


def _job_type(context: Any) -> Any:
    return context.call_conv.get_function_type(types.none, [types.int64, types.int64])


@intrinsic
def as_job(typing_context: Any, task: Any, arguments: Any) -> Any:
    """The addresses of a task's code and arguments, which are valid until the kernel returns."""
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
        addresses = [builder.ptrtoint(pointer, ir.IntType(64)) for pointer in (job, stored)]
        return context.make_tuple(builder, signature.return_type, addresses)

    return types.UniTuple(types.int64, 2)(task, arguments), generate


@intrinsic
def call_job(typing_context: Any, function: Any, number: Any, arguments: Any) -> Any:
    """Run one task of `as_job`'s, and say whether it ended without an error."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        job = builder.inttoptr(args[0], _job_type(context).as_pointer())
        job.args = [ir.Constant(kind, None) for kind in _job_type(context).args]  # Numba asks
        status, _ = context.call_conv.call_function(
            builder, job, types.none, signature.args[1:], args[1:]
        )
        return status.is_ok

    return types.boolean(types.int64, types.int64, types.int64), generate


def call_named(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """In an intrinsic, call the function of this name."""
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)
