"""The chunks of an array, regions across them, and graphs with a task for each."""

import bisect
import itertools
import math
import uuid
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.task_spec import Task, TaskRef

from .._base import memory
from .._base.regions import Region, Surroundings
from .._base.types import Array
from .scheduler import alone, run

Index = tuple[int, ...]
Chunks = tuple[tuple[int, ...], ...]

#: A store's chunks are joined up to about this many pixels, since a task costs a millisecond.
_PIXELS_PER_TASK = 2**22


def normalized(array: Array, name: str) -> Array:
    """A Dask or Zarr array as Dask's, with known, non-empty chunks, in native byte order."""
    _require_task_graphs()
    if not isinstance(array, da.Array):
        chunks = _joined_chunks(array.chunks, array.shape)
        array = da.from_array(array, chunks, name=False, inline_array=True)
    if math.isnan(array.size):
        raise ValueError(f"{name} must have known chunk sizes: call its compute_chunk_sizes()")
    array = array.rechunk(tuple(tuple(filter(None, sizes)) or (0,) for sizes in array.chunks))
    # Assigning into a Dask array changes its graph, which a lazy result must not see.
    return array.astype(array.dtype.newbyteorder("=")).copy()


def _require_task_graphs() -> None:
    """With query planning, Dask swaps its array class for one that takes no graph of ours."""
    if da.Array is not da.core.Array:
        raise ValueError(
            "chunked arrays need Dask's experimental 'array.query-planning' option to be off, "
            "got True: unset it (in the environment, DASK_ARRAY__QUERY_PLANNING) and restart Python"
        )


def _joined_chunks(chunk: tuple[int, ...], shape: tuple[int, ...]) -> tuple[int, ...]:
    sides = list(chunk)
    while math.prod(sides) < _PIXELS_PER_TASK:
        short = [axis for axis, length in enumerate(shape) if sides[axis] < length]
        if not short:
            break
        sides[min(short[::-1], key=sides.__getitem__)] *= 2
    return tuple(sides)


def new_name(purpose: str) -> str:
    return f"{purpose}-{uuid.uuid4().hex}"


def regions(chunks: Chunks) -> dict[Index, Region]:
    """Each chunk's place, in raster order."""
    parts = [
        list(itertools.starmap(slice, itertools.pairwise(itertools.accumulate(sizes, initial=0))))
        for sizes in chunks
    ]
    indices = itertools.product(*map(range, map(len, chunks)))
    return dict(zip(indices, itertools.product(*parts), strict=True))


def lazily(array: Array) -> da.Array:
    _require_task_graphs()
    return array if isinstance(array, da.Array) else da.from_array(array, name=False)


def in_chunks(array: Array, chunks: Any) -> da.Array:
    """`array` in `chunks`, and whole on any further axes. One in memory is not copied."""
    _require_task_graphs()
    chunks = da.core.normalize_chunks((*chunks, *(-1,) * (array.ndim - len(chunks))), array.shape)
    if isinstance(array, da.Array):
        return array.rechunk(chunks)
    name = new_name("views")
    views = {(name, *index): array[region] for index, region in regions(chunks).items()}
    return da.Array(views, name, chunks, meta=array[(slice(0),) * array.ndim])


class _Tasks(MaterializedLayer):
    def cull(self, keys: set, all_hlg_keys: Any) -> Any:
        """Dask's own goes through all keys for each layer, which is quadratic for many crops."""
        return super().cull({key for key in self if key in keys}, all_hlg_keys)


def lazy_array(
    name: str, tasks: Mapping, chunks: Chunks, dtype: Any, *inputs: da.Array
) -> da.Array:
    graph = HighLevelGraph.from_collections(name, _Tasks(tasks), dependencies=inputs)
    return da.Array(
        graph, name, chunks, meta=np.empty_like(inputs[0]._meta, dtype, shape=(0,) * len(chunks))
    )


class Reader:
    """Makes the tasks that read any region of an array, from only the chunks that it touches."""

    def __init__(self, array: da.Array) -> None:
        self.array = array
        self._edges = [list(itertools.accumulate(sizes, initial=0)) for sizes in array.chunks]

    def task(self, region: Region) -> Task:
        """Past the array's ends, a region wraps around. Axes that it leaves out are read whole."""
        region += tuple(slice(0, length) for length in self.array.shape[len(region) :])
        parts = [_parts(edges, part) for edges, part in zip(self._edges, region, strict=True)]
        shape = tuple(part.stop - part.start for part in region)
        if 0 in shape:
            return Task(None, partial(np.empty_like, self.array._meta, shape=shape))
        indices = itertools.product(*([number for number, _, _ in each] for each in parts))
        chunks = [TaskRef((self.array.name, *index)) for index in indices]
        return Task(None, partial(_assemble, shape, parts), *chunks)


def _parts(edges: list[int], part: slice) -> list[tuple[int, slice, slice]]:
    """Along one axis, each chunk's number, the part of it to read, and where that goes."""
    parts, at = [], part.start
    while at < part.stop:
        inside = at % edges[-1]
        number = bisect.bisect_right(edges, inside) - 1
        count, first = min(edges[number + 1] - inside, part.stop - at), inside - edges[number]
        parts.append(
            (number, slice(first, first + count), slice(at - part.start, at - part.start + count))
        )
        at += count
    return parts


def _assemble(shape: tuple[int, ...], parts: list[list[Any]], *chunks: Array) -> Array:
    if len(chunks) == 1:
        return chunks[0][tuple(each[0][1] for each in parts)]
    block = np.empty_like(chunks[0], order="C", shape=shape)
    for chunk, places in zip(chunks, itertools.product(*parts), strict=True):
        _, sources, targets = zip(*places, strict=True)
        block[targets] = chunk[sources]
    return block


def block_tasks(
    name: str,
    function: Callable[..., Any],
    arrays: Sequence[da.Array],
    reach: Mapping[int, float],
    wrap: bool = False,
) -> tuple[dict[Any, Task], Chunks]:
    """A task of `function(surroundings, *blocks)` for each of the first array's chunks, and those.

    Chunks that are thinner than `reach` are joined, so that each block takes few of them.
    """
    first = arrays[0]
    chunks = tuple(_at_least(sizes, reach.get(axis, 0)) for axis, sizes in enumerate(first.chunks))
    readers, tasks, largest = [Reader(array) for array in arrays], {}, 0
    for index, region in regions(chunks).items():
        around = Surroundings.of(region, first.shape, reach, wrap)
        blocks = [reader.task(around.outer) for reader in readers]
        tasks[name, *index] = Task((name, *index), partial(alone, function, around), *blocks)
        largest = max(largest, around.size)
    if reach and largest > math.prod(first.chunksize):
        memory.require(
            3 * largest * first.itemsize, "A halo as wide as this on", first.shape, chunked=True
        )
    return tasks, chunks


def _at_least(sizes: tuple[int, ...], least: float) -> tuple[int, ...]:
    joined = [sizes[0]]
    for size in sizes[1:]:
        joined[-1:] = [joined[-1] + size] if joined[-1] < least else [joined[-1], size]
    return tuple(joined)


def gather_chunks(
    function: Callable[..., Any], *arrays: da.Array, reach: Mapping[int, float] | None = None
) -> list[Any]:
    """Compute `function(surroundings, *blocks)` for each chunk, in raster order."""
    name = new_name("gather")
    tasks, _ = block_tasks(name, function, arrays, reach or {})
    return run(HighLevelGraph.from_collections(name, tasks, dependencies=arrays), list(tasks))


def with_halo(
    function: Callable[[Array, Region], Array],
    image: da.Array,
    reach: Mapping[int, float],
    dtype: Any,
    wrap: bool = False,
) -> da.Array:
    """`function(block, its region)` for a filter in which pixels act no farther than `reach`.

    A block ends where the image does, so the filter's own border rule applies there at every
    iteration. What it does at a block's other ends spoils only the halo.
    """
    name = new_name("filter")
    tasks, chunks = block_tasks(name, partial(_filter_block, function), [image], reach, wrap)
    return lazy_array(name, tasks, chunks, dtype, image)


def _filter_block(function: Callable[..., Array], around: Surroundings, block: Array) -> Array:
    return function(block, around.outer)[around.inner]


def map_chunks(
    function: Callable[[Array], Array],
    image: da.Array,
    reach: Mapping[int, float],
    dtype: Any,
    wrap: bool = False,
) -> da.Array:
    """`with_halo`, for a filter that is the same everywhere."""
    return with_halo(partial(_anywhere, function), image, reach, dtype, wrap)


def _anywhere(function: Callable[[Array], Array], block: Array, region: Region) -> Array:
    return function(block)


def sum_chunks(function: Callable[[Array], np.ndarray], image: da.Array) -> np.ndarray:
    """The sum of `function(chunk)` over all chunks, added in pairs so that few are held at once."""
    name = new_name("sum")
    keys: list[Any] = [(image.name, *index) for index in regions(image.chunks)]
    tasks = {
        (name, n): Task((name, n), partial(alone, function), TaskRef(key))
        for n, key in enumerate(keys)
    }
    keys = list(tasks)
    while len(keys) > 1:
        pairs, keys = zip(keys[::2], keys[1::2], strict=False), keys[len(keys) & -2 :]
        for pair in pairs:
            keys.append((name, len(tasks)))
            tasks[keys[-1]] = Task(keys[-1], np.add, *map(TaskRef, pair))
    return run(HighLevelGraph.from_collections(name, tasks, dependencies=[image]), keys)[0]
