"""Repairs to numba-cuda's simulator. The tests' only use of its private parts."""

import math
import sys
import threading

import numpy as np
from numba.cuda.simulator import kernel, kernelapi

_their_shared_array = kernelapi.FakeCUDAShared.array


def _shared_array(memory, shape, dtype):
    """One array for all threads of a block, filled with a pattern that shows a read before a write.

    The simulator looks an array up and then stores a new one, with no lock. Two threads that arrive
    together each get their own, and read memory that the other was to write.
    """
    if shape == 0:
        return _their_shared_array(memory, shape, dtype)
    caller, dtype = sys._getframe(1), np.dtype(str(dtype) if hasattr(dtype, "bitwidth") else dtype)
    size = math.prod(np.atleast_1d(shape)) * dtype.itemsize
    unset = np.full(size, 0xA5, np.uint8).view(dtype).reshape(shape)
    return memory._allocations.setdefault((caller.f_code, caller.f_lineno), unset)


class _Barrier:
    """`syncthreads` for one block. A thread that has ended no longer counts."""

    def __init__(self, threads):
        self._running, self._waiting, self._lock = threads, [], threading.Lock()

    def wait(self):
        turn = threading.Lock()
        turn.acquire()
        with self._lock:
            self._waiting.append(turn)
            self._open_if_full()
        turn.acquire()

    def leave(self):
        with self._lock:
            self._running -= 1
            self._open_if_full()

    def _open_if_full(self):
        if len(self._waiting) >= self._running:
            waiting, self._waiting = self._waiting, []
            for turn in waiting:
                turn.release()


def _run_block(manager, block, *arguments):
    """The simulator's own version polls its threads, which takes the GIL from them all the time."""
    places = list(np.ndindex(*manager._block_dim))
    barrier = _Barrier(len(places))

    def work():
        try:
            barrier.wait()  # they start together, and so compete
            manager._f(*arguments)
        finally:
            barrier.leave()

    threads = [kernel.BlockThread(work, manager, block, place, False) for place in places]
    for thread in threads:
        thread.syncthreads = barrier.wait
        thread.start()
    for thread in threads:
        thread.join()
    for error, traceback in filter(None, (thread.exception for thread in threads)):
        raise error.with_traceback(traceback)


def install():
    kernelapi.FakeCUDAShared.array = _shared_array
    kernel.BlockManager.run = _run_block
