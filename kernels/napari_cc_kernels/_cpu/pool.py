"""The one thread pool, for compiled tasks and for Python ones.

Numba's `parallel=True` is not used: its workqueue layer aborts the process when two threads enter
it (napari does, to colour labels), and its OpenMP layer kills a forked child. The threads of an
ordinary pool need the GIL before and after each task, so with many cores they mostly queue for it.
Our workers wait inside a kernel, on CPython's portable locks, and are handed a compiled function.
They return to Python only for `run_all`.

Kernels see the pool as an int64 array: the current job, and then a slot for each worker that may
take part. The caller works too, and never waits for a worker that has not taken a task. While one
kernel has the workers, those of other threads work alone.
"""

import contextlib
import operator
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextvars import ContextVar
from functools import partial
from typing import Any

import numpy as np
from numba import typeof, types

from .._base.jit import as_job, call_job, jitable, kernel
from .._base.limits import usable_cores
from .._base.types import Array
from .atomics import acquire, add, exchange, new_lock, pause, release

#: Nanoseconds of Python tasks below which waking a worker costs more than it saves.
WORTH_A_THREAD = 100_000
#: For a compiled task, which needs no GIL, waking a worker costs this many times less.
_CHEAPER = 6
_MOST_THREADS = 256
#: Before sleeping, try a lock for about 0.1 ms. By then the next step of a call has usually come.
_TRIES = 2000

_BUSY, _FUNCTION, _ARGUMENTS, _TASKS, _UNTAKEN, _UNFINISHED, _FAILED, _FINISHED, _SLOTS = range(9)
#: In a worker's slot: whether it waits, the lock that wakes it, and whether Python has work for it.
_IDLE, _WAKE, _RECALLED, _SLOT = range(4)

_threads = usable_cores()
_alone: ContextVar[bool] = ContextVar("alone", default=False)
_state: Array
_pools: list[Array]  # views of the state, for 1, 2, ... threads
_python_jobs: deque[Callable[[], None]]
_growing: threading.Lock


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


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Keep the calls that this thread makes to this thread."""
    token = _alone.set(True)
    try:
        yield
    finally:
        _alone.reset(token)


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


def pool_for(nanoseconds: float) -> Array:
    """As many threads as a compiled job of about this length repays."""
    threads = threads_for(nanoseconds * _CHEAPER)
    return _pools[threads - 1] if threads <= len(_pools) else _grown(threads)


@jitable
def threads_of(pool: Array) -> int:
    return (len(pool) - _SLOTS) // _SLOT + 1


@jitable
def parallel_for(pool: Array, tasks: int, job: tuple[int, int]) -> None:
    """In a kernel, call `task(number, *arguments)` for each number below `tasks`.

    `job` is `as_job(task, arguments)`, for a jitable task. Made here, it would have Numba optimise
    the task once more.
    """
    if not _run(pool, job[0], job[1], tasks):
        raise IndexError("a kernel's index is out of bounds")  # the only error that one can have


def parallel_kernel(task: Callable[..., None]) -> Callable[..., None]:
    """Turn `task(number, *arguments)` into a kernel that takes `(pool, tasks, *arguments)`."""
    compiled = jitable(task)

    def run(pool: Array, tasks: int, *arguments: Any) -> None:
        parallel_for(pool, tasks, as_job(compiled, arguments))

    run.__module__, run.__qualname__ = task.__module__, task.__qualname__
    return kernel(run)


@jitable
def _run(pool: Array, function: int, arguments: int, tasks: int) -> bool:
    if tasks <= 1 or len(pool) <= _SLOTS or exchange(pool, _BUSY, 1):
        succeeded = True
        for number in range(tasks):
            succeeded &= call_job(function, number, arguments)
        return succeeded
    pool[_FUNCTION], pool[_ARGUMENTS], pool[_FAILED] = function, arguments, 0
    pool[_TASKS] = pool[_UNFINISHED] = tasks
    exchange(pool, _UNTAKEN, tasks)
    for worker in range(min(threads_of(pool), tasks) - 1):
        _wake(pool, _SLOTS + worker * _SLOT)
    _work(pool)
    _wait(pool[_FINISHED])
    succeeded = pool[_FAILED] == 0
    exchange(pool, _BUSY, 0)
    return succeeded


@jitable
def _work(pool: Array) -> None:
    """The job is read only once a task is taken, after which it cannot end or be replaced."""
    untaken = add(pool, _UNTAKEN, -1)
    while untaken > 0:
        if not call_job(pool[_FUNCTION], pool[_TASKS] - untaken, pool[_ARGUMENTS]):
            pool[_FAILED] = 1
        if add(pool, _UNFINISHED, -1) == 1:
            release(pool[_FINISHED])
        untaken = add(pool, _UNTAKEN, -1)


@jitable
def _wait(lock: int) -> None:
    for _ in range(_TRIES):
        if acquire(lock, False):
            return
        pause()
    acquire(lock, True)


@jitable
def _wake(pool: Array, slot: int) -> None:
    if exchange(pool, slot + _IDLE, 0):
        release(pool[slot + _WAKE])


@kernel
def _serve(pool: Array, slot: int) -> None:
    """Take compiled tasks until recalled to Python."""
    while not exchange(pool, slot + _RECALLED, 0):
        _work(pool)
        exchange(pool, slot + _IDLE, 1)
        if add(pool, slot + _RECALLED, 0):  # recalled while at work, when nothing could wake it
            _wake(pool, slot)
        _wait(pool[slot + _WAKE])


@kernel
def _recall(pool: Array) -> None:
    for slot in range(_SLOTS, len(pool), _SLOT):
        exchange(pool, slot + _RECALLED, 1)
        _wake(pool, slot)


def _worker(state: Array, slot: int, jobs: deque[Callable[[], None]]) -> None:
    while True:
        _serve(state, slot)
        with contextlib.suppress(IndexError):  # none is left
            while True:
                jobs.popleft()()


def run_all[Task, Result](
    work: Callable[[Task], Result], tasks: Sequence[Task], nanoseconds: float
) -> list[Result]:
    """Return `[work(task) for task in tasks]`, on as many threads as `nanoseconds` of work repay.

    It pays for work that releases the GIL, as NumPy and SciPy do.
    """
    threads = min(threads_for(nanoseconds), len(tasks))
    if threads <= 1:
        return list(map(work, tasks))
    results: list[Any] = [None] * len(tasks)
    waiting = iter(list(enumerate(tasks)))

    def drain() -> None:
        for index, task in waiting:
            results[index] = work(task)

    def help_with(share: Future) -> None:
        if share.set_running_or_notify_cancel():
            try:
                share.set_result(drain())  # type: ignore[func-returns-value]
            except BaseException as error:
                share.set_exception(error)

    pool = _grown(threads)
    shares: list[Future] = [Future() for _ in range(threads_of(pool) - 1)]
    _python_jobs.extend([partial(help_with, share) for share in shares])
    try:
        _recall(pool)
        drain()
    finally:
        deque(waiting, maxlen=0)  # after an error, no further task starts
    for share in shares:
        if not share.cancel():
            share.result()
    return results


def for_slices(work: Callable[[slice], object], array: Array) -> None:
    """Call `work` on cache-sized slices of a flat array, for steps made of a few NumPy calls."""
    parts = split(len(array), array.nbytes >> 18)
    run_all(work, [slice(*part) for part in parts], 0.3 * array.nbytes)


def _grown(threads: int) -> Array:
    """The pool of so many threads, or of as many as can be started."""
    with _growing:
        while len(_pools) < min(threads, _MOST_THREADS):
            _serve.compile((typeof(_state), types.int64))  # type: ignore[attr-defined]
            slot = len(_pools[-1])
            _state[slot + _WAKE] = new_lock()
            arguments = (_state, slot, _python_jobs)
            try:
                threading.Thread(None, _worker, "napari-cc", arguments, daemon=True).start()
            except RuntimeError:  # the interpreter is exiting, or has all the threads it may
                break
            _pools.append(_state[: slot + _SLOT])
    return _pools[min(threads, len(_pools)) - 1]


def _reset() -> None:
    global _state, _pools, _python_jobs, _growing
    _state = np.zeros(_SLOTS + _SLOT * _MOST_THREADS, np.int64)
    _state[_FINISHED] = new_lock()
    _pools, _python_jobs, _growing = [_state[:_SLOTS]], deque(), threading.Lock()


_reset()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset)
