"""Lazy arrays whose chunks depend on a survey of the whole input.

As a step in the same graph, a survey would be redone for every slice that is viewed, and Dask
would hold each input chunk in memory until it had ended. So a survey is a computation of its own,
made once, when Dask first asks for the array's tasks. What is left is one task for each chunk.
"""

import threading
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any

import dask.array as da
from dask.highlevelgraph import Layer, MaterializedLayer
from dask.task_spec import Task, TaskRef

from ..common.types import Array
from .blocks import lazy_array, new_name, regions
from .running import alone, outside_submission

#: Gives the function that finishes a chunk, from the chunk's number in raster order.
Finisher = Callable[[int], Callable[[Array], Array]]


class Once[Value]:
    """Calls a function at most once, unless it raises."""

    def __init__(self, function: Callable[[], Value]) -> None:
        self._function, self._lock = function, threading.Lock()
        self._values: list[Value] = []

    def __call__(self) -> Value:
        with self._lock:
            if not self._values:
                self._values.append(self._function())
        return self._values[0]


def after_survey(source: da.Array, survey: Callable[[], Finisher], dtype: Any) -> da.Array:
    name = new_name("finish")
    return lazy_array(name, _Finishing(name, source, Once(survey)), source.chunks, dtype, source)


class _Finishing(Layer):
    has_legacy_tasks = False

    def __init__(self, name: str, source: da.Array, survey: Callable[[], Finisher]) -> None:
        super().__init__()
        self._source, self._survey = source.name, survey
        self._numbers = {(name, *index): n for n, index in enumerate(regions(source.chunks))}

    def __getitem__(self, key: Any) -> Task:
        number = self._numbers[key]
        return Task(key, partial(alone, self._survey()(number)), TaskRef((self._source, *key[1:])))

    def __contains__(self, key: object) -> bool:
        return key in self._numbers

    def __iter__(self) -> Iterator[Any]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)

    def is_materialized(self) -> bool:
        return False

    def get_output_keys(self) -> Any:
        return self._numbers.keys()

    def cull(self, keys: Any, all_hlg_keys: Collection[Any]) -> Any:
        tasks = {key: self[key] for key in keys if key in self._numbers}
        return MaterializedLayer(tasks), {key: task.dependencies for key, task in tasks.items()}

    def __reduce__(self) -> Any:
        with outside_submission():
            return MaterializedLayer, (dict(self),)
