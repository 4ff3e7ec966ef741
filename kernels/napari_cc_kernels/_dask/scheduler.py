"""Compute part of a graph on Dask's current scheduler, with progress."""

import contextlib
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import partial
from typing import Any

import dask
import dask.array as da
import dask.threaded
import numpy as np
from dask.base import get_scheduler
from dask.highlevelgraph import HighLevelGraph

from .._cpu.pool import get_threads, one_thread

#: Gets the fraction of the current pass that is done. It may raise, which stops the pass.
_watcher: ContextVar[Callable[[float], None] | None] = ContextVar("watcher", default=None)
#: Inside a `FirstPass` that runs as a task, the scheduler to use in place of the current one.
_scheduler: ContextVar[Callable[..., Any] | None] = ContextVar("scheduler", default=None)


@contextlib.contextmanager
def watching(watcher: Callable[[float], None]) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def alone(function: Callable[..., Any], *arguments: Any) -> Any:
    """A task's kernels keep to its thread, since Dask already runs a task on each core."""
    with one_thread():
        return function(*arguments)


class FirstPass:
    """A computation of its own, which a graph's other tasks wait for. It is made only once.

    `run` makes it ahead, on the caller's thread. Otherwise it is a task that starts further tasks.
    Once made, it is pickled as just its result.
    """

    #: Its graph layer and its one task have a name that starts so.
    PREFIX = "napari-cc-first-pass"

    def __init__(self, function: Callable[[], Any] | None, result: Any = None) -> None:
        self._function, self._result, self._lock = function, result, threading.Lock()

    def __reduce__(self) -> Any:
        return FirstPass, (self._function, self._result)

    def result(self) -> Any:
        with self._lock:
            if self._function is not None:
                self._result = self._function()
                self._function = None
        return self._result

    def __call__(self) -> Any:
        """As a task."""
        if self._function is None:
            return self._result
        with _scheduler_for_a_task() as get:
            token = _scheduler.set(get)
            try:
                return self.result()
            finally:
                _scheduler.reset(token)


@contextlib.contextmanager
def _scheduler_for_a_task() -> Iterator[Callable[..., Any]]:
    """One that does not need the thread that the task is holding up."""
    if _is_on_a_worker():
        from distributed import worker_client

        with worker_client() as client:
            yield client.get
    elif get_scheduler(cls=da.Array) is dask.get:
        yield dask.get
    else:
        with ThreadPoolExecutor(dask.config.get("num_workers", None) or get_threads()) as threads:
            yield partial(dask.threaded.get, pool=threads)


def _is_on_a_worker() -> bool:
    with contextlib.suppress(ImportError, ValueError):
        from distributed import get_worker

        return get_worker() is not None
    return False


def make_first_passes(graph: HighLevelGraph) -> None:
    for name, layer in graph.layers.items():
        if str(name).startswith(FirstPass.PREFIX):
            layer[name].func.result()


def run(graph: HighLevelGraph, keys: Sequence[Any]) -> list[Any]:
    """Compute some of a graph's keys."""
    make_first_passes(graph)
    get, watcher, keys = _scheduler.get() or get_scheduler(cls=da.Array), _watcher.get(), list(keys)
    tasks = da.optimize(graph, keys)
    if watcher is None:
        return list(get(tasks, keys))
    if hasattr(get, "__self__"):  # a distributed client
        from distributed import as_completed

        futures = get(tasks, keys, sync=False)
        try:
            for done, future in enumerate(as_completed(futures)):
                watcher(done / len(keys))
                if future.status == "error":
                    future.result()
            return get.__self__.gather(futures)
        finally:
            get.__self__.cancel(futures)

    def after_task(key: Any, result: Any, graph: Any, state: dict, worker: Any) -> None:
        watcher(len(state["finished"]) / max(len(graph), 1))

    return list(get(tasks, keys, callbacks=[(None, None, None, after_task, None)]))


def load_arrays(arrays: Sequence[da.Array]) -> list[Any]:
    """`dask.compute(*arrays)`, with progress."""
    graph = HighLevelGraph.merge(*(array.dask for array in arrays))
    keys = [[(array.name, *index) for index in np.ndindex(array.numblocks)] for array in arrays]
    chunks = iter(run(graph, list(itertools.chain(*keys))))
    loaded = []
    for array, own in zip(arrays, keys, strict=True):
        nested = np.empty(array.numblocks, object)
        for key in own:
            nested[key[1:]] = next(chunks)
        loaded.append(np.block(nested.tolist()))
    return loaded


def compute_first_chunk(array: da.Array) -> None:
    """Do now, and with progress, the passes that the array's first chunk would wait for."""
    run(array.dask, [(array.name, *(0,) * array.ndim)])
