"""Choose the back end for a call, and fall back to the CPU when `auto` cannot have the GPU."""

import os
import warnings
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from types import ModuleType
from typing import NamedTuple

import numpy as np

from .. import _cpu, _cuda
from .._base import memory
from .._base.cache import forget_plans
from .._base.errors import GpuError, GpuFallbackWarning, TooLargeError
from .._base.types import Array
from .._cpu.pool import get_threads
from .._cuda import transfer
from .._cuda.device import run_beside, trim_pool
from .arguments import choice
from .kinds import to_backend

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


class Cost(NamedTuple):
    """What a call will take, roughly: enough to choose a device and to refuse the impossible."""

    purpose: str  # for messages: "Labelling"
    output: int  # bytes
    scratch: int  # bytes
    #: Nanoseconds on one core, beyond reading the input and writing the output.
    work: float
    #: The most that the input's content can add to that, and the part of it that this input does.
    #: `share` is only called when the answer matters.
    more_work: float = 0
    share: Callable[[Array], float] = lambda source: 1.0
    #: The bytes of the input that a GPU would need, if not all.
    upload: Callable[[], int] | None = None


def checked_device(device: object) -> str:
    return choice("device", device, DEVICES)


def dispatch[Result](
    work: Callable[[ModuleType], Result], source: Array, device: object, cost: Cost
) -> Result:
    """Return `work(backend)` for the back end that `device` and the input `source` call for."""
    device, resident = choice("device", device, DEVICES), not isinstance(source, np.ndarray)
    if device == "cuda" or (device == "auto" and (resident or _gpu_is_faster(source, cost))):
        if not resident:
            copy = 0 if source.flags.c_contiguous else source.nbytes
            memory.require(copy + cost.output, cost.purpose, source.shape)
        try:
            return _on_gpu(work, source)
        except TooLargeError:  # for the host, where the CPU would fare no better
            raise
        except GpuError as error:
            if device == "cuda":
                raise
            _report(error)
        except MemoryError as error:
            size = source.nbytes + cost.output + cost.scratch
            limit = "the GPU ran out of memory (device='cpu' uses the host's)"
            refusal = memory.too_large(size, cost.purpose, source.shape, limit)
            if device == "cuda":
                raise refusal from error
            _report(refusal)
    copy = 0 if source.flags.c_contiguous and not resident else source.nbytes
    memory.require(copy + cost.output + cost.scratch, cost.purpose, source.shape)
    return work(_cpu)


def to_gpu(array: Array) -> Array:
    """Upload a host array, with the errors of ``device="cuda"``."""
    return dispatch(partial(to_backend, array), array, "cuda", Cost("Uploading", 0, 0, 0))


def release_memory() -> None:
    """Give back the GPU memory and the pinned buffers that are kept for reuse.

    That includes all of CuPy's memory pool that no array is using.
    """
    if _cuda_started:
        forget_plans()
        transfer.drop_buffers()
        trim_pool(0)


def _gpu_is_faster(source: Array, cost: Cost) -> bool:
    """For a host array. Both back ends read and write host memory, so only the rest is compared."""
    start, most = _CUDA_CALL if _cuda_started else _CUDA_START, cost.work + cost.more_work
    if most < start or _cuda_failed or not _has_cupy():
        return False
    speedup = get_threads() ** _SCALING

    def break_even(moved: int) -> float:
        """The work on one core that takes as long as the GPU."""
        early = min(moved, _EARLY_BYTES) * _EACH_EARLY_BYTE
        return (start + early + moved * max(_COPY_ONE_BYTE / speedup, _SEND_ONE_BYTE)) * speedup

    if most <= break_even(cost.output):
        return False
    least = break_even(cost.output + (cost.upload() if cost.upload else source.nbytes))
    if most <= least or cost.work > least:
        return most > least
    return cost.work + cost.more_work * cost.share(source) > least


def _has_cupy() -> bool:
    return _cuda_started or find_spec("cupy") is not None


def _on_gpu[Result](work: Callable[[ModuleType], Result], source: Array) -> Result:
    global _cuda_started, _cuda_failed
    try:
        result = run_beside(source, work, _cuda)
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
