import multiprocessing
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock

from napari_cc_kernels._base import jit
from napari_cc_kernels._cpu.pool import parallel_kernel, pool_for, run_all, threads_of


@pytest.fixture(autouse=True)
def _no_cache(monkeypatch):
    """It would not notice a change to this file's kernel."""
    monkeypatch.setattr(jit, "store_compiled", lambda key, value: None)


@parallel_kernel
def count_calls(task, calls):
    if task >= len(calls):
        raise IndexError
    calls[task] += 1


def test_each_task_runs_once_while_callers_compete(many_threads):
    many_threads(5)

    def caller(tasks):
        calls = np.zeros(tasks, np.int64)
        for _ in range(2000):
            count_calls(pool_for(1e9), tasks, calls)
        return set(calls.tolist())

    with ThreadPoolExecutor(4) as callers:
        assert list(callers.map(caller, [1, 2, 7, 100])) == [{2000}] * 4


@pytest.mark.parametrize("threads", [1, 3])
def test_an_error_reaches_the_caller_and_the_pool_goes_on(many_threads, threads):
    many_threads(threads)
    pool, calls = pool_for(1e9), np.zeros(8, np.int64)
    assert threads_of(pool) == threads
    with pytest.raises(IndexError):
        count_calls(pool, 9, calls)
    count_calls(pool, 8, calls)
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


def test_python_tasks_run_on_the_same_workers_between_compiled_ones(many_threads):
    many_threads(3)
    calls, together = np.zeros(9, np.int64), threading.Barrier(3)

    def meet(_):
        together.wait(60)  # only three threads at once get past this
        count_calls(pool_for(1e9), 9, np.zeros(9, np.int64))
        return threading.current_thread().name

    for _ in range(300):
        count_calls(pool_for(1e9), 9, calls)
        assert run_all(meet, range(3), 1e9).count("napari-cc") == 2
    assert calls.tolist() == [300] * 9


def test_python_tasks_that_start_more_while_callers_compete(many_threads):
    many_threads(4)

    def total(count):
        return sum(run_all(lambda n: sum(run_all(abs, range(n), 1e9)), range(count), 1e9))

    with ThreadPoolExecutor(4) as callers:
        assert list(callers.map(total, [20] * 100)) == [1140] * 100
