"""Repairs to numba-cuda's simulator. The tests' only use of its private parts."""

import math
import sys

import numpy as np
from numba.cuda.simulator import kernelapi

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


def install():
    kernelapi.FakeCUDAShared.array = _shared_array
