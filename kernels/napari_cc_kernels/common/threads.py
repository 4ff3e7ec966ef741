"""One pool of threads for kernels that release the GIL.

Numba's own `parallel=True` is not used: its workqueue layer aborts the process when two threads
enter it (napari does, to colour labels), and its OpenMP layer kills a forked child.
"""

import contextlib
import operator
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any

from .jitable import jitable
from .limits import usable_cores
from .types import Array

#: Nanoseconds of work below which waking another thread costs more than it saves.
WORTH_A_THREAD = 100_000

_threads: int = usable_cores()
_pool: ThreadPoolExecutor
_alone: ContextVar[bool] = ContextVar("alone", default=False)


def get_threads() -> int:
    """Return the most CPU threads that one call uses."""
    return 1 if _alone.get() else _threads


def set_threads(count: int) -> None:
    """Set the most CPU threads that one call uses. Results do not depend on it.

    Parameters
    ----------
    count : int
        At least 1. It starts at ``NUMBA_NUM_THREADS``, or else the cores that the machine, the
        container and the Slurm job allow.
    """
    global _threads
    if not hasattr(count, "__index__"):
        raise TypeError(f"count must be a whole number, got {count!r}")
    if operator.index(count) < 1:
        raise ValueError(f"count must be at least 1, got {count!r}")
    _threads = operator.index(count)
    _start_pool()


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Keep the calls that this thread makes to this thread."""
    token = _alone.set(True)
    try:
        yield
    finally:
        _alone.reset(token)


def _start_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(max(_threads - 1, 1), thread_name_prefix="napari-cc")


_start_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_pool)


def threads_for(nanoseconds: float) -> int:
    """How many threads suit a job of about this length.

    Threads are woken one after another, so the best number grows with the root of the work.
    """
    if nanoseconds < 2 * WORTH_A_THREAD:
        return 1
    return min(get_threads(), int((2 * nanoseconds / WORTH_A_THREAD) ** 0.5))


@jitable
def part_of(length: int, part: int, parts: int) -> tuple[int, int]:
    """The start and stop of one of some even parts of `range(length)`."""
    return length * part // parts, length * (part + 1) // parts


def split(length: int, parts: int) -> list[tuple[int, int]]:
    """Cut `range(length)` into at most `parts` even, non-empty (start, stop) pairs."""
    parts = max(min(parts, length), 1)
    return [part_of(length, part, parts) for part in range(parts)]


def run_all[Task, Result](
    work: Callable[[Task], Result], tasks: Sequence[Task], nanoseconds: float
) -> list[Result]:
    """Return `[work(task) for task in tasks]`, on as many threads as `nanoseconds` of work repay.

    The caller works too and never waits for a helper that has not started, so a pool that is
    busy with other calls cannot hold this one up.
    """
    if len(tasks) == 1:
        return [work(tasks[0])]
    results: list[Any] = [None] * len(tasks)
    waiting = iter(list(enumerate(tasks)))

    def drain() -> None:
        for index, task in waiting:
            results[index] = work(task)

    helpers = []
    with contextlib.suppress(RuntimeError):  # no new threads once the interpreter is exiting
        for _ in range(min(threads_for(nanoseconds), len(tasks)) - 1):
            helpers.append(_pool.submit(drain))
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return results


def for_slices(work: Callable[[slice], object], array: Array) -> None:
    """Call `work` on cache-sized slices of a flat array, for steps made of a few NumPy calls."""
    parts = split(len(array), array.nbytes >> 18)
    run_all(work, [slice(*part) for part in parts], 0.3 * array.nbytes)
