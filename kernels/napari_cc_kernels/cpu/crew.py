"""Share a kernel's tasks among helper threads that never return to Python.

A thread of an ordinary pool needs the GIL before and after each task, so with many cores the
threads mostly queue for it. These helpers wait inside a kernel, on CPython's portable locks, and
are given a compiled function to call. A crew is an int64 array: the current job, and then a seat
for each helper that may take part. An empty one is the caller alone.

The caller works too, and never waits for a helper that has not taken a task. While one call has the
helpers, calls from other threads work alone.
"""

import os
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import typeof, types

from ..common.jitable import jitable
from ..common.threads import threads_for
from ..common.types import Array
from .jit import kernel
from .native import acquire, add, as_job, call, exchange, new_lock, pause, release

_RESTING, _BUSY, _FUNCTION, _ARGUMENTS, _TASKS = range(5)
_UNTAKEN, _UNFINISHED, _FAILED, _FINISHED, _SEATS = range(5, 10)
_IDLE, _WAKE, _SEAT = range(3)
_MOST_THREADS = 256
#: A helper costs this many times less to wake than a thread of `common.threads`.
_CHEAPER = 6
#: Before sleeping, try a lock for about 0.1 ms. By then the next step of a call has usually come.
_TRIES = 2000
#: A job of fewer nanoseconds than this repays waking the helpers only as one of a quick series.
_SHORT, _QUICK_SERIES = 200_000, 2_000_000


def crew_for(nanoseconds: float) -> Array:
    """As many threads as a job of about this length repays.

    Timing may keep helpers out, but not change their number, which sets the order of float sums.
    """
    global _last_job
    threads = threads_for(nanoseconds * _CHEAPER)
    if threads == 1:
        return _crews[0]
    before, _last_job = _last_job, time.perf_counter_ns()
    _board[_RESTING] = nanoseconds < _SHORT and _last_job - before > _QUICK_SERIES
    if threads > len(_crews):
        _hire(min(threads, _MOST_THREADS))
        threads = min(threads, len(_crews))
    return _crews[threads - 1]


@jitable
def threads_of(crew: Array) -> int:
    return (len(crew) - _SEATS) // _SEAT + 1


@jitable
def share(crew: Array, task: Callable[..., None], tasks: int, arguments: tuple[Any, ...]) -> None:
    """In a kernel, call the jitable `task(number, *arguments)` for each number below `tasks`."""
    function, address = as_job(task, arguments)
    if not _run(crew, function, address, tasks):
        raise IndexError("a kernel's index is out of bounds")  # the only error that one can have


def shared(task: Callable[..., None]) -> Callable[..., None]:
    """Decorates a task as a kernel of `(crew, tasks, *arguments)`."""
    compiled = jitable(task)

    def share_out(crew: Array, tasks: int, *arguments: Any) -> None:
        share(crew, compiled, tasks, arguments)

    share_out.__module__, share_out.__qualname__ = task.__module__, task.__qualname__
    return kernel(share_out)


@jitable
def _run(crew: Array, function: int, arguments: int, tasks: int) -> bool:
    if tasks <= 1 or len(crew) <= _SEATS or crew[_RESTING] or exchange(crew, _BUSY, 1):
        succeeded = True
        for number in range(tasks):
            succeeded &= call(function, number, arguments)
        return succeeded
    crew[_FUNCTION], crew[_ARGUMENTS], crew[_FAILED] = function, arguments, 0
    crew[_TASKS] = crew[_UNFINISHED] = tasks
    exchange(crew, _UNTAKEN, tasks)
    for helper in range(min(threads_of(crew), tasks) - 1):
        seat = _SEATS + helper * _SEAT
        if exchange(crew, seat + _IDLE, 0):
            release(crew[seat + _WAKE])
    _work(crew)
    _wait(crew[_FINISHED])
    succeeded = crew[_FAILED] == 0
    exchange(crew, _BUSY, 0)
    return succeeded


@jitable
def _work(crew: Array) -> None:
    """The job is read only once a task is taken, after which it cannot end or be replaced."""
    untaken = add(crew, _UNTAKEN, -1)
    while untaken > 0:
        if not call(crew[_FUNCTION], crew[_TASKS] - untaken, crew[_ARGUMENTS]):
            crew[_FAILED] = 1
        if add(crew, _UNFINISHED, -1) == 1:
            release(crew[_FINISHED])
        untaken = add(crew, _UNTAKEN, -1)


@jitable
def _wait(lock: int) -> None:
    for _ in range(_TRIES):
        if acquire(lock, False):
            return
        pause()
    acquire(lock, True)


@kernel
def _serve(crew: Array, seat: int) -> None:
    while crew[seat + _WAKE]:  # for ever
        _work(crew)
        exchange(crew, seat + _IDLE, 1)
        _wait(crew[seat + _WAKE])


def _hire(threads: int) -> None:
    with _hiring:
        _serve.compile((typeof(_board), types.int64))  # type: ignore[attr-defined]
        while len(_crews) < threads:
            seat = len(_crews[-1])
            _board[seat + _WAKE] = new_lock()
            helper = threading.Thread(None, _serve, "napari-cc-crew", (_board, seat), daemon=True)
            try:
                helper.start()
            except RuntimeError:  # the interpreter is exiting, or has all the threads it may
                return
            _crews.append(_board[: seat + _SEAT])


def _start() -> None:
    global _board, _crews, _hiring
    _board = np.zeros(_SEATS + _SEAT * _MOST_THREADS, np.int64)
    _board[_FINISHED] = new_lock()
    _crews, _hiring = [_board[:_SEATS]], threading.Lock()


_board: Array
_crews: list[Array]  # of 1, 2, ... threads
_hiring: threading.Lock
_last_job = 0
_start()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start)
