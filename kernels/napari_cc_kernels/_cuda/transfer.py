"""Move arrays between the host and the GPU.

A plain copy to fresh host memory is bound by one thread taking page faults. Large copies therefore
go through small pinned buffers, on several threads. Results are ordinary arrays: pinned ones would
be quicker still, but they cannot be swapped out and a forked child cannot read them.
"""

import contextlib
import queue
from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.cache import cached_plan
from .._base.types import Array
from .._cpu.pool import run_all
from .device import SIMULATED, arrays, current_gpu, wait

_CHUNK = 2**22  # bytes
_COPY_ONE_BYTE = 0.15  # nanoseconds, roughly
_MOST_IDLE_BUFFERS = 32
_idle_buffers: queue.SimpleQueue[np.ndarray] = queue.SimpleQueue()


def adopt(array: Any) -> Array:
    """View another library's GPU array as CuPy's, ordered after the work that produces it."""
    cupy = arrays()
    if isinstance(array, cupy.ndarray):
        return array
    if not hasattr(array, "__dlpack__"):
        return cupy.asarray(array)
    with cupy.cuda.Device(array.__dlpack_device__()[1]):
        return cupy.from_dlpack(array)


def contiguous(array: Array) -> Array:
    if array.flags.c_contiguous:
        return array
    with array.device:
        return array.copy()


def upload(array: np.ndarray) -> Array:
    """Copy a host array to the current GPU."""
    array = np.asarray(array, order="C")
    if SIMULATED:
        return array.copy()
    if array.size == 0:  # kernels take many of these in the place of options
        return resident(array)
    result = arrays().empty(array.shape, array.dtype)
    if array.nbytes <= _CHUNK:
        upload_into(result, 0, array)
        return result

    def send(host: np.ndarray, gpu: Array, buffer: np.ndarray, stream: Any) -> None:
        buffer[:] = host
        gpu.set(buffer, stream)
        stream.synchronize()

    _in_chunks(send, array, result)
    return result


def upload_into(target: Array, offset: int, array: np.ndarray) -> None:
    """Copy a contiguous host array to `offset` bytes into one on the GPU."""
    if SIMULATED:
        target.view(np.uint8)[offset : offset + array.nbytes] = array.ravel().view(np.uint8)
    else:  # the driver has read pageable memory by the time this returns
        (target.data + offset).copy_from_host_async(array.ctypes.data, array.nbytes)


def resident(array: np.ndarray) -> Array:
    """A copy of a plan's array that any stream may read from now on, and that none may change."""
    return _resident(array.tobytes(), array.dtype, array.shape, current_gpu())


@cached_plan
def _resident(data: bytes, dtype: np.dtype, shape: tuple[int, ...], gpu: int) -> Array:
    copy = arrays().array(np.frombuffer(data, dtype).reshape(shape))
    wait()
    return copy


def download(array: Array) -> np.ndarray:
    """Copy a GPU array to the host."""
    if array.nbytes <= _CHUNK:
        return array.get()
    result = np.empty(array.shape, array.dtype)

    def fetch(host: np.ndarray, gpu: Array, buffer: np.ndarray, stream: Any) -> None:
        gpu.get(stream, out=buffer)
        host[:] = buffer

    _in_chunks(fetch, result, contiguous(array))
    return result


def drop_buffers() -> None:
    with contextlib.suppress(queue.Empty):
        while True:
            _idle_buffers.get_nowait()


def _in_chunks(
    copy: Callable[[np.ndarray, Array, np.ndarray, Any], None], host: np.ndarray, gpu: Array
) -> None:
    cuda = arrays().cuda
    host_bytes, gpu_bytes = host.reshape(-1).view(np.uint8), gpu.reshape(-1).view(np.uint8)
    with gpu.device:
        wait()  # each thread below copies on a stream of its own

    def copy_chunk(start: int) -> None:
        part = slice(start, start + _CHUNK)
        with gpu.device:
            try:
                buffer = _idle_buffers.get_nowait()
            except queue.Empty:
                pinned = cuda.PinnedMemoryPointer(cuda.PinnedMemory(_CHUNK, 1), 0)  # 1: any GPU
                buffer = np.frombuffer(pinned, np.uint8, _CHUNK)
            copy(
                host_bytes[part], gpu_bytes[part], buffer[: len(host_bytes[part])], cuda.Stream.ptds
            )
        if _idle_buffers.qsize() < _MOST_IDLE_BUFFERS:
            _idle_buffers.put(buffer)

    run_all(copy_chunk, range(0, host.nbytes, _CHUNK), host.nbytes * _COPY_ONE_BYTE)
