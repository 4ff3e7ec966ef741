import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.conftest import SIMULATED

pytestmark = [pytest.mark.cuda, pytest.mark.skipif(not SIMULATED, reason="tests the simulator")]


def test_threads_that_ask_for_shared_memory_at_the_same_moment_get_one_array():
    from numba.cuda.simulator.kernelapi import FakeCUDAShared

    class Simultaneous(dict):
        def get(self, key):
            found = super().get(key)
            together.wait()
            return found

        def setdefault(self, key, value):
            together.wait()
            return super().setdefault(key, value)

    memory, together = FakeCUDAShared(0), threading.Barrier(2)
    memory._allocations = Simultaneous()
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: memory.array(4, np.int64), range(2))
    assert first is second
