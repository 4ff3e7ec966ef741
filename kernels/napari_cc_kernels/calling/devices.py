"""Choose the back end for a call, and fall back to the CPU when `auto` cannot have the GPU."""

import os
import warnings
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from types import ModuleType

from .. import cpu, cuda
from ..common import memory
from ..common.errors import GpuError, GpuFallbackWarning, TooLargeError
from ..common.threads import get_threads
from ..common.types import Array
from .arguments import choice
from .arrays import on_gpu, to_backend
from .demand import Demand
from .prepared import Form, Prepared, forget_plans

DEVICES = ("auto", "cpu", "cuda")

# Nanoseconds, from the measurements in docs/performance.md.
_CUDA_START = 2e9
_CUDA_CALL = 4e5
_EACH_EARLY_BYTE, _EARLY_BYTES = 0.1, 2e7  # a transfer takes this long to reach its full speed
_COPY_ONE_BYTE = 0.1  # through a pinned buffer, on one thread
_SEND_ONE_BYTE = 0.028  # the least that any number of threads achieves
_SCALING = 0.6  # n threads are n ** 0.6 times as fast as one

_cuda_started = False
_cuda_failed = False
_reported: set[type[Exception]] = set()


def checked_device(device: object) -> str:
    return choice("device", device, DEVICES)


def dispatch[Result](
    work: Callable[[ModuleType], Result], source: Array, device: object, demand: Demand
) -> Result:
    """Return `work(backend)` for the back end that `device` and the input `source` call for."""
    device = checked_device(device)
    resident = on_gpu(source)
    if device == "cuda" or (device == "auto" and (resident or _gpu_is_faster(source, demand))):
        if not resident:
            copy = 0 if source.flags.c_contiguous else source.nbytes
            memory.require(copy + demand.output, demand.purpose, source.shape)
        try:
            return _on_gpu(work, source)
        except TooLargeError:  # for the host, where the CPU would fare no better
            raise
        except GpuError as error:
            if device == "cuda":
                raise
            _report(error)
        except MemoryError as error:
            size = source.nbytes + demand.output + demand.scratch
            limit = "the GPU ran out of memory (device='cpu' uses the host's)"
            refusal = memory.too_large(size, demand.purpose, source.shape, limit)
            if device == "cuda":
                raise refusal from error
            _report(refusal)
    copy = 0 if source.flags.c_contiguous and not resident else source.nbytes
    memory.require(copy + demand.output + demand.scratch, demand.purpose, source.shape)
    return work(cpu)


def dispatcher(
    prepare: Callable[[ModuleType], Prepared], form: Form, device: object, demand: Demand
) -> Prepared:
    """`dispatch` for any image of a `form`, to what `prepare(backend)` gives once for each."""
    device = checked_device(device)
    is_light = device == "auto" and not form.on_gpu and demand.work + demand.more_work < _CUDA_CALL
    is_small = form.nbytes + demand.output + demand.scratch <= memory.ALWAYS_FITS
    if is_small and (is_light or device == "cpu"):
        return prepare(cpu)
    ready: dict[int | None, Prepared] = {}

    def work(image: Array, backend: ModuleType) -> object:
        gpu = cuda.device.current() if backend.ON_GPU else None
        if gpu not in ready:
            run = prepare(backend)
            if backend.ON_GPU:
                cuda.device.wait()  # other threads will use its uploads on their own streams
            ready[gpu] = run
        return ready[gpu](image)

    return lambda image: dispatch(partial(work, image), image, device, demand)


def to_gpu(array: Array) -> Array:
    """Upload a host array, with the errors of ``device="cuda"``."""
    return dispatch(partial(to_backend, array), array, "cuda", Demand("Uploading", 0, 0, 0))


def release_memory() -> None:
    """Give back the GPU memory and the pinned buffers that are kept for reuse.

    That includes all of CuPy's memory pool that no array is using.
    """
    if _cuda_started:
        forget_plans()
        cuda.transfer.drop_buffers()
        cuda.device.trim_pool(0)


def _gpu_is_faster(source: Array, demand: Demand) -> bool:
    """For a host array. Both back ends read and write host memory, so only the rest is compared."""
    start, most = _CUDA_CALL if _cuda_started else _CUDA_START, demand.work + demand.more_work
    if most < start or _cuda_failed or not _has_cupy():
        return False
    speedup = get_threads() ** _SCALING

    def break_even(moved: int) -> float:
        """The work on one core that takes as long as the GPU."""
        early = min(moved, _EARLY_BYTES) * _EACH_EARLY_BYTE
        return (start + early + moved * max(_COPY_ONE_BYTE / speedup, _SEND_ONE_BYTE)) * speedup

    if most <= break_even(demand.output):
        return False
    least = break_even(demand.output + (demand.upload() if demand.upload else source.nbytes))
    if most <= least or demand.work > least:
        return most > least
    return demand.work + demand.more_work * demand.share(source) > least


def _has_cupy() -> bool:
    return _cuda_started or find_spec("cupy") is not None


def _on_gpu[Result](work: Callable[[ModuleType], Result], source: Array) -> Result:
    global _cuda_started, _cuda_failed
    try:
        with cuda.device.using(source):
            result = work(cuda)
    except GpuError:
        _cuda_failed = True
        raise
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
