"""Compile kernels with numba-cuda, and launch them through CuPy.

This is the only import of numba-cuda, and holds every use of its private parts:

- Its calling convention, in `_flatten`, and the binary of a compiled kernel. Numba's own launch
  takes 35 to 87 µs, as long as most of these kernels run. Loading the binary into CuPy and passing
  the parameters as one block of bytes takes a few µs. It also puts kernels on CuPy's current
  stream, and lets the binary be kept on disk.
- A string constant for NVVM, in `is_hopper_or_later`.
- `np.row_stack`, which it looks up and NumPy 2.5 no longer has.

pyproject.toml caps numba-cuda at the version that these are tested with.
"""

import ctypes
import math
import struct
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import typeof

from .._base.errors import GpuError
from .._base.jit import compiler_lock, load_compiled, store_compiled
from .._base.types import Array
from .._cpu.atomics import call_named
from .device import INSTALL_HINT, SIMULATED, arrays, current_gpu, most_shared_bytes

vars(np).setdefault("row_stack", lambda arrays: np.vstack(arrays))

try:
    from numba import cuda
except Exception as error:  # whatever a half-installed CUDA stack raises
    raise GpuError(f"numba-cuda cannot be imported ({error}). {INSTALL_HINT}") from error

#: Threads in a block. The simulator starts a Python thread for each.
BLOCK = 4 if SIMULATED else 256
#: Threads that take neighbouring items, so that their accesses coalesce. Nothing else relies on it.
WARP = 2 if SIMULATED else 32
_MOST_BLOCKS = 2 if SIMULATED else 2**31 - 1
_simulator_lock = threading.Lock()
#: cuLaunchKernel's `extra` comes before the parameters: 1, their address, 2, that of their size,
#: 0, and that size.
_EXTRA = struct.Struct("6q")
_FORMATS = {bool: "?", int: "q", float: "d"}
#: A kernel on a GPU, the layout of its block of parameters, and the type of that block.
_Loaded = tuple[Any, struct.Struct, Any]


def device_function[Function: Callable[..., object]](function: Function) -> Function:
    """Like `jitable`, for helpers that use `cuda` itself."""
    return cuda.jit(device=True)(function)


@device_function
def share_of(items: int) -> range:
    """This thread's part of `range(items)`, in a launch of `items` threads."""
    thread = cuda.grid(1)
    if SIMULATED:  # which runs only a few threads, however many are asked for
        return range(thread, items, cuda.gridsize(1))
    return range(thread, min(thread + 1, items))


def is_hopper_or_later(context: Any, builder: Any) -> Any:
    """In an intrinsic, a condition that NVVM settles, dropping the branch that cannot run."""
    key, number = context.insert_string_const_addrspace(builder, "__CUDA_ARCH"), ir.IntType(32)
    return builder.icmp_signed(
        ">=", call_named(builder, "__nvvm_reflect", number, key), number(900)
    )


class Blocks(NamedTuple):
    number: int
    threads: int = BLOCK
    shared_bytes: int = 0


@dataclass(frozen=True)
class Slot:
    """In a prepared launch, an array that lies `offset` bytes into its argument `number`."""

    number: int
    dtype: np.dtype
    shape: tuple[int, ...]
    offset: int = 0

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def end(self) -> int:
        return self.offset + self.size * self.dtype.itemsize

    def part(self, first: int, *shape: int) -> "Slot":
        """The array of `shape` that starts at item `first` of this one."""
        return Slot(self.number, self.dtype, shape, self.offset + first * self.dtype.itemsize)

    def within(self, given: Sequence[Array]) -> Array:
        memory = given[self.number].ravel().view(np.uint8)[self.offset : self.end]
        return memory.view(self.dtype).reshape(self.shape)


@dataclass(frozen=True, slots=True)
class Launch:
    """A launch whose parameters are packed ahead, all but the addresses of its `Slot`s."""

    kernel: "Kernel"
    blocks: Blocks
    arguments: tuple[Any, ...]  # these also keep their arrays alive
    loaded: Any
    values: list[Any]
    slots: list[tuple[int, Slot]]

    def __call__(self, *given: Array) -> None:
        """Launch on the contiguous arrays that the slots lie in."""
        if SIMULATED:
            self.kernel._simulate(self.blocks, _filled(self.arguments, given))
            return
        values = self.values.copy()
        for at, slot in self.slots:
            values[at] = given[slot.number].data.ptr + slot.offset
        _launch(self.blocks, self.loaded, values)


class Kernel:
    """Decorates a kernel. `kernel[threads](*arguments)` launches that many threads, and
    `kernel[Blocks(...)]` sets the blocks' size and shared memory too.

    Arguments are contiguous arrays, ints, bools, floats, None, and tuples of these.
    """

    def __init__(self, function: Callable[..., None], registers: int | None = None) -> None:
        self.function = function
        options = {} if SIMULATED else {"max_registers": registers}
        self._dispatcher = cuda.jit(function, **options)
        self._loaded: dict[tuple[Any, ...], Any] = {}

    def __getitem__(self, size: int | Blocks) -> Callable[..., None]:
        blocks = _as_blocks(size)
        if SIMULATED:
            return lambda *arguments: self._simulate(blocks, arguments)
        return lambda *arguments: _launch(blocks, *self._passing(arguments, []))

    def prepare(self, size: int | Blocks, *arguments: Any) -> Launch:
        """For the current GPU. Among the arguments, a `Slot` stands for an array to come."""
        slots: list[tuple[int, Slot]] = []
        loaded, values = (None, []) if SIMULATED else self._passing(arguments, slots)
        return Launch(self, _as_blocks(size), arguments, loaded, values, slots)

    def _passing(
        self, arguments: tuple[Any, ...], slots: list[tuple[int, Slot]]
    ) -> tuple[_Loaded, list[Any]]:
        key: list[Any] = [current_gpu()]
        values: list[Any] = []
        _flatten(arguments, key, values, slots)
        loaded = self._loaded.get(tuple(key))
        if loaded is None:
            layout = struct.Struct(_EXTRA.format + "".join(_FORMATS[type(v)] for v in values))
            function = self._load(signature_of(arguments))
            loaded = self._loaded[tuple(key)] = (function, layout, ctypes.c_char * layout.size)
        return loaded, values

    def _simulate(self, size: Blocks, arguments: tuple[Any, ...]) -> None:
        with _simulator_lock:
            self._dispatcher[size.number, size.threads, 0, size.shared_bytes](*arguments)

    def _load(self, signature: tuple[Any, ...]) -> Any:
        cupy = arrays()
        gpu = cupy.cuda.Device()
        name = f"{self.function.__module__}.{self.function.__qualname__}"
        key = f"{name}{signature}{gpu.compute_capability}{cupy.cuda.runtime.runtimeGetVersion()}"
        try:
            compiled = load_compiled(key)
            if compiled is None:
                with compiler_lock, cuda.gpus[gpu.id]:  # numba-cuda takes no lock
                    kernel = self._dispatcher.compile(signature)
                    compiled = bytes(kernel.library.get_cubin().code), kernel.entry_name
                store_compiled(key, compiled)
            gpu.synchronize()  # makes CuPy's context current in this thread
            module = cupy.cuda.Module()
            module.load(compiled[0])
            function = module.get_function(compiled[1])
            driver = cupy.cuda.driver
            static = driver.funcGetAttribute(
                driver.CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function.ptr
            )
            dynamic = driver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            driver.funcSetAttribute(function.ptr, dynamic, most_shared_bytes() - static)
            return function
        except MemoryError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise GpuError(f"numba-cuda cannot build a kernel ({cause}). {INSTALL_HINT}") from error


def _as_blocks(size: int | Blocks) -> Blocks:
    blocks = size if isinstance(size, Blocks) else Blocks(max(-(-size // BLOCK), 1))
    return blocks if blocks.number <= _MOST_BLOCKS else blocks._replace(number=_MOST_BLOCKS)


def _launch(blocks: Blocks, loaded: _Loaded, values: list[Any]) -> None:
    (number, threads, shared), (function, layout, new_block), gpus = blocks, loaded, arrays().cuda
    block, stream = new_block(), gpus.get_current_stream().ptr
    extra = ctypes.addressof(block)
    start = extra + _EXTRA.size
    layout.pack_into(block, 0, 1, start, 2, start - 8, 0, layout.size - _EXTRA.size, *values)
    gpus.driver.launchKernel(function.ptr, number, 1, 1, threads, 1, 1, shared, stream, 0, extra)


def _flatten(
    arguments: tuple[Any, ...], key: list[Any], values: list[Any], slots: list[tuple[int, Slot]]
) -> None:
    """Append what identifies each argument's type to `key`, and its C parameters to `values`.

    An array's are: meminfo, parent, size, item size, address, shape and strides. `slots` gets the
    places of the addresses that are still to come.
    """
    for argument in arguments:
        kind = type(argument)
        if kind is int or kind is bool or kind is float:
            key.append(kind)
            values.append(argument)
        elif argument is None:
            key.append(None)
            values.append(0)
        elif isinstance(argument, tuple):
            key += (kind, len(argument))
            _flatten(argument, key, values, slots)
        elif kind is Slot:
            shape, item = argument.shape, argument.dtype.itemsize
            key += (argument.dtype, len(shape))
            slots.append((len(values) + 4, argument))
            values += (0, 0, argument.size, item, 0, *shape)
            values += [item * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        else:
            key += (argument.dtype, argument.ndim)
            address = getattr(argument.data, "ptr", 0)  # a stand-in has none
            values += (0, 0, argument.size, argument.itemsize, address)
            values += argument.shape + argument.strides


def signature_of(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """The Numba types of a launch's arguments."""
    return tuple(typeof(_stand_in(argument)) for argument in arguments)


def _stand_in(argument: Any) -> Any:
    """The same value with each array replaced by a tiny host array of its type."""
    return _replaced(argument, lambda array: np.empty((2,) * len(array.shape), array.dtype))


def _filled(arguments: tuple[Any, ...], given: Sequence[Array]) -> tuple[Any, ...]:
    return _replaced(arguments, lambda array: array.within(given) if type(array) is Slot else array)


def _replaced(argument: Any, change: Callable[[Any], Array]) -> Any:
    if isinstance(argument, tuple):
        return getattr(argument, "_make", tuple)(_replaced(each, change) for each in argument)
    return change(argument) if hasattr(argument, "shape") else argument


@cache
def kernel_over(function: Callable[..., None]) -> Kernel:
    """The kernel of `(count, arguments)` that calls `function(at, *arguments)` for each item."""

    def loop(count: int, arguments: tuple[Any, ...]) -> None:
        for at in share_of(count):
            function(at, *arguments)

    loop.__qualname__ = f"each_{function.__name__}"  # its name in the compile cache
    return Kernel(loop)
