"""The GPU as CuPy presents it, or NumPy standing in for it under Numba's simulator."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import config

from .._base.errors import GpuError
from .._base.types import Array

SIMULATED = bool(config.ENABLE_CUDASIM)

_MOST_IDLE_BYTES = 2**31

INSTALL_HINT = (
    "Install napari-cc with the extra [cu12] or [cu13], whichever CUDA version nvidia-smi shows; "
    "but always [cu12] for a V100, P100, GTX 10 or other card below compute capability 7.5."
)


@cache
def arrays() -> Any:
    """The array library of this back end."""
    if SIMULATED:
        return np
    try:
        import cupy
    except ImportError as error:
        raise GpuError(f"CuPy cannot be imported ({str(error).strip()}). {INSTALL_HINT}") from error
    return cupy


def run_beside[Result](source: Array, work: Callable[..., Result], *arguments: Any) -> Result:
    """Work on the GPU that holds `source`, or for a host array on the current one."""
    if SIMULATED:
        return work(*arguments)
    runtime, on_host = arrays().cuda.runtime, isinstance(source, np.ndarray)
    try:
        before = runtime.getDevice()
    except RuntimeError as error:
        raise GpuError(
            f"No NVIDIA GPU can be used ({error}). Check that nvidia-smi lists one, and that its "
            "driver is as new as the CUDA version of the installed CuPy."
        ) from error
    gpu = before if on_host else source.data.device_id
    runtime.setDevice(gpu)  # which also gives a new thread its context
    try:
        result = work(*arguments)
        wait()  # so that the caller can reuse its input on any stream
        if on_host:  # the caller may know nothing of the pool
            trim_pool(_MOST_IDLE_BYTES)
        return result
    finally:
        if gpu != before:
            runtime.setDevice(before)


def current_gpu() -> int:
    """The number of the GPU in use."""
    return 0 if SIMULATED else arrays().cuda.runtime.getDevice()


def wait() -> None:
    """Wait for the work on the current stream."""
    if not SIMULATED:
        arrays().cuda.get_current_stream().synchronize()


def last_of(array: Array) -> int:
    """Waits for the GPU. Indexing and converting the item would take several times as long."""
    if SIMULATED:
        return int(array[-1])
    value, size = np.empty(1, array.dtype), array.itemsize
    (array.data + (array.nbytes - size)).copy_to_host_async(value.ctypes.data, size)
    wait()
    return value.item()


def trim_pool(most_idle: int) -> None:
    """Free the unused blocks of CuPy's pool, if they exceed `most_idle` bytes."""
    if not SIMULATED and (pool := arrays().get_default_memory_pool()).free_bytes() > most_idle:
        pool.free_all_blocks()


def gpu_description() -> str:
    """The current GPU's name, memory and versions."""
    if SIMULATED:
        return "Numba's simulator"
    runtime = arrays().cuda.runtime
    gpu, driver = runtime.getDeviceProperties(runtime.getDevice()), runtime.driverGetVersion()
    return (
        f"{gpu['name'].decode()}, {gpu['totalGlobalMem'] / 2**30:.0f} GiB, compute capability "
        f"{gpu['major']}.{gpu['minor']}, driver for CUDA {driver // 1000}.{driver % 1000 // 10}"
    )


def most_shared_bytes() -> int:
    """The shared memory that one block can have on the current GPU."""
    return 2**16 if SIMULATED else arrays().cuda.Device().attributes["MaxSharedMemoryPerBlockOptin"]


def aligned(array: Array) -> Array:
    """`array`, or a copy if it is a view that starts in the middle of a 32-bit word."""
    return array if SIMULATED or array.data.ptr % 4 == 0 else array.copy()
