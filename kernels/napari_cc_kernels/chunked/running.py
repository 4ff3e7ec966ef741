"""Compute part of a graph on Dask's current scheduler, with progress."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

import dask.array as da
import numpy as np
from dask.base import get_scheduler
from dask.highlevelgraph import HighLevelGraph

from ..common.threads import one_thread

#: Gets the fraction of the current pass that is done. It may raise, which stops the pass.
_watcher: ContextVar[Callable[[float], None] | None] = ContextVar("watcher", default=None)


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


def run(graph: HighLevelGraph, keys: Sequence[Any]) -> list[Any]:
    get, watcher, keys = get_scheduler(cls=da.Array), _watcher.get(), list(keys)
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


def load(arrays: Sequence[da.Array]) -> list[Any]:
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


@contextlib.contextmanager
def outside_submission() -> Iterator[None]:
    """Let a computation run while a distributed client is pickling another graph.

    The client holds a lock then, which its event loop needs in order to get on with ours.
    """
    lock = getattr(getattr(get_scheduler(cls=da.Array), "__self__", None), "_refcount_lock", None)
    with contextlib.ExitStack() as afterwards:
        if lock is not None:
            with contextlib.suppress(RuntimeError):  # this thread does not hold it
                lock.release()
                afterwards.callback(lock.acquire)
        yield


def prepare(array: da.Array) -> None:
    """Do now, and with progress, the passes that the array's first chunk would wait for."""
    run(array.dask, [(array.name, *(0,) * array.ndim)])
