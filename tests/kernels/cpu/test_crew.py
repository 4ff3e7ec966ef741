import multiprocessing
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock

from napari_cc_kernels.common import compile_cache
from napari_cc_kernels.cpu.crew import crew_for, shared, threads_of


@pytest.fixture(autouse=True)
def _no_cache(monkeypatch):
    """It would not notice a change to this file's kernel."""
    monkeypatch.setattr(compile_cache, "store", lambda key, value: None)


@shared
def count_calls(task, calls):
    if task >= len(calls):
        raise IndexError
    calls[task] += 1


def test_each_task_runs_once_while_callers_compete(many_threads):
    many_threads(5)

    def caller(tasks):
        calls = np.zeros(tasks, np.int64)
        for _ in range(2000):
            count_calls(crew_for(1e9), tasks, calls)
        return set(calls.tolist())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(caller, [1, 2, 7, 100])) == [{2000}] * 4


@pytest.mark.parametrize("threads", [1, 3])
def test_an_error_reaches_the_caller_and_the_crew_goes_on(many_threads, threads):
    many_threads(threads)
    crew, calls = crew_for(1e9), np.zeros(8, np.int64)
    assert threads_of(crew) == threads
    with pytest.raises(IndexError):
        count_calls(crew, 9, calls)
    count_calls(crew, 8, calls)
    assert calls.tolist() == [2] * 8


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_a_child_forked_during_a_compilation_can_compile():
    def compiling():
        with global_compiler_lock:
            started.set()
            time.sleep(0.3)

    started = threading.Event()
    threading.Thread(target=compiling).start()
    started.wait()
    child = multiprocessing.get_context("fork").Process(target=numba.njit(lambda: 1), daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0
