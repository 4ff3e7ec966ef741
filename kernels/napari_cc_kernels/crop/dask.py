"""Crops that read only the chunks they touch."""

import math
import operator
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.task_spec import Task

from .._base.regions import Region
from .._base.types import Array
from .._dask.blocks import Reader, lazily, lazy_array, new_name
from .._dask.scheduler import alone
from .extraction import Sampling, Selection, extract_in_memory

_MOST_ITEMS_PER_TASK = 2**24


def extract_lazily(image: Array, selection: Selection, sampling: Sampling, device: str) -> Any:
    tasks = _CropTasks(image, selection, sampling, device)
    return tasks.each() if sampling.size is None else tasks.stack(sampling.size)


class _CropTasks:
    def __init__(self, image: Array, selection: Selection, sampling: Sampling, device: str) -> None:
        self._arrays = [lazily(each) for each in (image, selection.labels) if each is not None]
        self._readers, self._image = [Reader(array) for array in self._arrays], self._arrays[0]
        self._selection, self._sampling, self._device = selection, sampling, device
        self._starts, self._stops = starts, stops = np.split(selection.boxes, 2, axis=1)
        lengths, flipped = [image.shape[axis] for axis in selection.spatial], stops < starts
        self._low = np.minimum(starts, stops + flipped).clip(0, lengths)
        self._high = np.maximum(starts + flipped, stops).clip(0, lengths)

    def each(self) -> list[da.Array]:
        """With a task of its own, a crop costs and holds no more than itself."""
        image, dtype = self._image, self._sampling.fill.dtype
        is_inside = ((self._low == self._starts) & (self._high == self._stops)).all(axis=1)
        are_slices = is_inside & (self._selection.labels is None and dtype == image.dtype)
        crops, chunk_size = [], math.prod(image.chunksize)
        for number, sizes in enumerate(abs(self._stops - self._starts).tolist()):
            name, shape = new_name("crop"), self._shape_of(sizes)
            if are_slices[number] and math.prod(shape) > chunk_size:
                crops.append(self._sliced(number))  # it stays in chunks
                continue
            task = Task((name, *[0] * len(shape)), operator.getitem, self._task(None, [number]), 0)
            crops.append(
                lazy_array(name, {task.key: task}, tuple(zip(shape)), dtype, *self._arrays)
            )
        return crops

    def stack(self, size: tuple[int, ...]) -> da.Array:
        """It has a chunk for each crop, but those from the same chunks are cut together."""
        name, shape, dtype = new_name("crops"), self._shape_of(size), self._sampling.fill.dtype
        count, tasks = len(self._low), {}
        if count == 0:
            return da.empty((0, *shape), dtype=dtype)
        for numbers in self._groups(_MOST_ITEMS_PER_TASK // max(math.prod(shape), 1) + 1):
            group = self._task((f"group-{name}", numbers[0]), numbers)
            tasks[group.key] = group
            for place, number in enumerate(numbers):
                key = (name, number, *[0] * len(shape))
                tasks[key] = Task(key, operator.getitem, group.ref(), slice(place, place + 1))
        return lazy_array(name, tasks, ((1,) * count, *zip(shape)), dtype, *self._arrays)

    def _sliced(self, number: int) -> da.Array:
        parts, picked = enumerate(self._region([number])), self._selection.picked
        return self._image[tuple(part.start if axis in picked else part for axis, part in parts)]

    def _groups(self, most: int) -> Iterator[list[int]]:
        selection, groups = self._selection, defaultdict(list)
        keys = [selection.frames] * bool(selection.picked)
        for place, axis in enumerate(selection.spatial):
            edges = np.cumsum(self._image.chunks[axis])
            keys += [edges.searchsorted(self._low[:, place], "right")]
            keys += [edges.searchsorted(self._high[:, place])]
        for number, key in enumerate(np.column_stack(keys).tolist()):
            groups[tuple(key)].append(number)
        for numbers in groups.values():
            yield from (numbers[first : first + most] for first in range(0, len(numbers), most))

    def _shape_of(self, sizes: Any) -> tuple[int, ...]:
        lengths = dict(zip(self._selection.spatial, map(int, sizes), strict=True))
        kept = (axis for axis in range(self._image.ndim) if axis not in self._selection.picked)
        return tuple(lengths.get(axis, self._image.shape[axis]) for axis in kept)

    def _region(self, numbers: list[int]) -> Region:
        """What some boxes of one frame span."""
        selection, shape = self._selection, self._image.shape
        low, high = self._low[numbers].min(0).tolist(), self._high[numbers].max(0).tolist()
        parts = dict(zip(selection.spatial, map(slice, low, high), strict=True))
        if selection.picked:
            lengths = [shape[axis] for axis in selection.picked]
            frame = map(int, np.unravel_index(selection.frames[numbers[0]], lengths))
            parts |= {a: slice(at, at + 1) for a, at in zip(selection.picked, frame, strict=True)}
        return tuple(parts.get(axis, slice(0, length)) for axis, length in enumerate(shape))

    def _task(self, key: Any, numbers: list[int]) -> Task:
        selection, region = self._selection, self._region(numbers)
        own = selection._replace(
            boxes=selection.boxes[numbers] - np.tile(self._low[numbers].min(0), 2),
            frames=np.zeros(len(numbers) * bool(selection.picked), np.int64),
            labels=None,
            ids=selection.ids if selection.labels is None else selection.ids[numbers],
        )
        in_labels = tuple(region[axis] for axis in sorted(selection.spatial + selection.picked))
        blocks = map(Reader.task, self._readers, (region, in_labels))
        return Task(key, partial(alone, _extract, own, self._sampling, self._device), *blocks)


def _extract(
    selection: Selection, sampling: Sampling, device: str, block: Array, labels: Array = None
) -> Array:
    return extract_in_memory(block, selection._replace(labels=labels), sampling, device)
