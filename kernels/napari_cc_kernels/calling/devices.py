"""Choose the back end for a call, and fall back to the CPU when `auto` cannot have the GPU."""

import os
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from types import ModuleType
from typing import TypeVar

from .. import cpu, cuda
from ..common.errors import GpuError, GpuFallbackWarning, TooLargeError
from ..common.threads import get_threads
from ..common.types import Array
from . import memory
from .arguments import choice
from .arrays import on_gpu, to_backend
from .demand import Demand

Result = TypeVar("Result")

DEVICES = ("auto", "cpu", "cuda")

# Nanoseconds, from the measurements in docs/performance.md.
_CUDA_START = 2e9
_CUDA_CALL = 1e6
_COPY_ONE_BYTE = 0.115  # through a pinned buffer, on one thread
_SEND_ONE_BYTE = 0.011  # the least that any number of threads achieves

_MOST_IDLE_BYTES = 2**31

_cuda_started = False
_cuda_failed = False
_reported: set[type[Exception]] = set()


def checked_device(device: object) -> str:
    return choice("device", device, DEVICES)


def dispatch(
    work: Callable[[ModuleType], Result], source: Array, device: object, demand: Demand
) -> Result:
    """Return `work(backend)` for the back end that `device` and the input `source` call for."""
    device = checked_device(device)
    resident = on_gpu(source)
    if device == "cuda":
        return _on_gpu(work, source, demand)
    if device == "auto" and (resident or _gpu_is_faster(source, demand)):
        try:
            return _on_gpu(work, source, demand)
        except (GpuError, TooLargeError) as error:
            _report(error)
    copy = 0 if source.flags.c_contiguous and not resident else source.nbytes
    memory.require(copy + demand.output + demand.scratch, demand.purpose, source.shape)
    return work(cpu)


def to_gpu(array: Array) -> Array:
    """Upload a host array, with the errors of ``device="cuda"``."""
    return _on_gpu(lambda backend: to_backend(array, backend), array, Demand("Uploading", 0, 0, 0))


def release_memory() -> None:
    """Give back the GPU memory and the pinned buffers that are kept for reuse.

    That includes all of CuPy's memory pool that no array is using.
    """
    if _cuda_started:
        cuda.transfer.drop_buffers()
        cuda.device.trim_pool(0)


def _gpu_is_faster(source: Array, demand: Demand) -> bool:
    """For a host array. Both back ends read and write host memory, so only the rest is compared."""
    threads = get_threads()
    transfers = (source.nbytes + demand.output) * max(_COPY_ONE_BYTE / threads, _SEND_ONE_BYTE)
    gpu_time = (_CUDA_CALL if _cuda_started else _CUDA_START) + transfers
    cpu_time = demand.work / threads
    if cpu_time <= gpu_time or _cuda_failed or find_spec("cupy") is None:
        return False
    return gpu_time < cpu_time * demand.share()


def _on_gpu(work: Callable[[ModuleType], Result], source: Array, demand: Demand) -> Result:
    global _cuda_started, _cuda_failed
    if not on_gpu(source):
        memory.require(demand.output, demand.purpose, source.shape)
    try:
        with cuda.device.using(source):
            result = work(cuda)
            if not on_gpu(source):  # the caller may know nothing of CuPy's pool
                cuda.device.trim_pool(_MOST_IDLE_BYTES)
    except GpuError:
        _cuda_failed = True
        raise
    except MemoryError as error:
        size = source.nbytes + demand.output + demand.scratch
        limit = "the GPU ran out of memory (device='cpu' uses the host's)"
        raise memory.too_large(size, demand.purpose, source.shape, limit) from error
    _cuda_started = True
    return result


def _report(error: Exception) -> None:
    if type(error) not in _reported:
        _reported.add(type(error))
        warnings.warn(f"Using the CPU. {error}", GpuFallbackWarning, stacklevel=4)


def _after_fork() -> None:
    """A CUDA context does not survive a fork."""
    global _cuda_failed
    _cuda_failed = _cuda_failed or _cuda_started


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
