"""Lazy arrays whose every chunk depends on the whole input, as labels do.

The first pass reads all chunks and keeps only a summary. The second reads each chunk again, and
finishes it. Were both plain steps of one graph, the first would be redone for each slice that is
viewed, and Dask would hold all input chunks in memory until it had ended. So the first is a
`FirstPass`, and the second has its own copy of the input's tasks, which wait for it.
"""

import uuid
from collections.abc import Callable, Mapping
from typing import Any

import dask.array as da
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef
from dask.utils import key_split

from .._base.types import Array
from .blocks import lazy_array, new_name, regions
from .scheduler import FirstPass, alone

#: What a first pass gives: from a chunk's number in raster order, the function that finishes it.
type SecondPass = Callable[[int], Callable[[Array], Array]]


def in_two_passes(source: da.Array, first_pass: Callable[[], SecondPass], dtype: Any) -> da.Array:
    """An array in the chunks of `source`. Nothing is computed until some of it is."""
    if source.size == 0:
        return source.astype(dtype)
    first, name = new_name(FirstPass.PREFIX), new_name("second-pass")
    keys = [(source.name, *index) for index in regions(source.chunks)]
    tasks, copies = _held_back(da.optimize(source.dask, keys), first)
    for number, key in enumerate(keys):
        own = (name, *key[1:])
        tasks[own] = Task(own, _finish, TaskRef(first), number, TaskRef(copies.get(key, key)))
    result = lazy_array(name, tasks, source.chunks, dtype, source)
    layers = {**result.dask.layers, first: {first: Task(first, FirstPass(first_pass))}}
    needs = {**result.dask.dependencies, first: set()}
    needs[name] = {first, *needs[name]}
    return da.Array(HighLevelGraph(layers, needs), name, source.chunks, meta=result._meta)


def _held_back(graph: Mapping[Any, Any], first: str) -> tuple[dict[Any, Any], dict[Any, Any]]:
    """A copy of a graph in which nothing starts before the task `first` ends, and its new keys.

    `dask.graph_manipulation.bind` is meant for this, but does not rename the inputs of a `Task`.
    """
    token, done = uuid.uuid4().hex, new_name("first-pass-done")
    copies = {key: (f"{key_split(key)}-{token}", number) for number, key in enumerate(graph)}
    working = {key for key, node in graph.items() if not isinstance(node, DataNode)}
    tasks: dict[Any, Any] = {done: Task(done, bool, TaskRef(first))}
    for key, node in graph.items():
        copy = node.substitute(
            {each: copies.get(each, each) for each in node.dependencies}, copies[key]
        )
        if key in working and working.isdisjoint(node.dependencies):
            copy = Task(copies[key], _after, TaskRef(done), copy)
        tasks[copies[key]] = copy
    return tasks, copies


def _after(done: bool, value: Any) -> Any:
    return value


def _finish(second_pass: SecondPass, number: int, chunk: Array) -> Array:
    return alone(second_pass(number), chunk)
