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

from ..common.regions import Region
from ..common.types import Array
from ..plans.cutting import Sampling, Selection, cut
from .blocks import Reader, lazily, lazy_array, new_name
from .running import alone

_MOST_ITEMS_PER_TASK = 2**24


def cut_lazily(image: Array, selection: Selection, sampling: Sampling, device: str) -> Any:
    cutter = _Cutter(image, selection, sampling, device)
    return cutter.each() if sampling.size is None else cutter.stack(sampling.size)


class _Cutter:
    def __init__(self, image: Array, selection: Selection, sampling: Sampling, device: str) -> None:
        self._arrays = [lazily(each) for each in (image, selection.labels) if each is not None]
        self._readers, self._image = [Reader(array) for array in self._arrays], self._arrays[0]
        self._selection, self._sampling, self._device = selection, sampling, device
        self._starts, self._stops = starts, stops = np.split(selection.boxes, 2, axis=1)
        lengths, flipped = [image.shape[axis] for axis in selection.spatial], stops < starts
        self._low = np.minimum(starts, stops + flipped).clip(0, lengths)
        self._high = np.maximum(starts + flipped, stops).clip(0, lengths)

    def each(self) -> list[da.Array]:
        selection, image, dtype = self._selection, self._image, self._sampling.fill.dtype
        shapes = list(map(self._shape_of, abs(self._stops - self._starts).tolist()))
        items = np.array(list(map(math.prod, shapes)))
        is_inside = ((self._low == self._starts) & (self._high == self._stops)).all(axis=1)
        is_plain = selection.labels is None and dtype == image.dtype
        stays_chunked = is_inside & is_plain & (items > math.prod(image.chunksize))
        crops = {number: self._sliced(number) for number in np.flatnonzero(stays_chunked).tolist()}
        for group, numbers in self._groups(np.flatnonzero(~stays_chunked), items):
            for place, number in enumerate(numbers):
                name, shape = f"crop-{number}-{group.key}", shapes[number]
                task = Task((name, *[0] * len(shape)), operator.getitem, group.ref(), place)
                tasks = {group.key: group, task.key: task}
                crops[number] = lazy_array(name, tasks, tuple(zip(shape)), dtype, *self._arrays)
        return [crops[number] for number in range(len(crops))]

    def stack(self, size: tuple[int, ...]) -> da.Array:
        """It has a chunk for each crop."""
        name, shape, dtype = new_name("crops"), self._shape_of(size), self._sampling.fill.dtype
        count, tasks = len(self._low), {}
        if count == 0:
            return da.empty((0, *shape), dtype=dtype)
        for group, numbers in self._groups(np.arange(count), np.full(count, math.prod(shape))):
            tasks[group.key] = group
            for place, number in enumerate(numbers):
                key = (name, number, *[0] * len(shape))
                tasks[key] = Task(key, operator.getitem, group.ref(), slice(place, place + 1))
        return lazy_array(name, tasks, ((1,) * count, *zip(shape)), dtype, *self._arrays)

    def _sliced(self, number: int) -> da.Array:
        parts, picked = enumerate(self._region([number])), self._selection.picked
        return self._image[tuple(part.start if axis in picked else part for axis, part in parts)]

    def _groups(self, chosen: np.ndarray, items: np.ndarray) -> Iterator[tuple[Task, list[int]]]:
        """Tasks that each cut some crops from the same chunks, and the numbers of those."""
        selection, groups = self._selection, defaultdict(list)
        keys = [selection.frames] * bool(selection.picked)
        for place, axis in enumerate(selection.spatial):
            edges = np.cumsum(self._image.chunks[axis])
            keys += [edges.searchsorted(self._low[:, place], "right")]
            keys += [edges.searchsorted(self._high[:, place])]
        for number, key in zip(
            chosen.tolist(), np.column_stack(keys)[chosen].tolist(), strict=True
        ):
            groups[tuple(key)].append(number)
        for numbers in groups.values():
            most = _MOST_ITEMS_PER_TASK // max(int(items[numbers].max()), 1) + 1
            for first in range(0, len(numbers), most):
                yield self._task(numbers[first : first + most]), numbers[first : first + most]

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

    def _task(self, numbers: list[int]) -> Task:
        selection, region = self._selection, self._region(numbers)
        own = selection._replace(
            boxes=selection.boxes[numbers] - np.tile(self._low[numbers].min(0), 2),
            frames=np.zeros(len(numbers) * bool(selection.picked), np.int64),
            labels=None,
            ids=selection.ids if selection.labels is None else selection.ids[numbers],
        )
        in_labels = tuple(region[axis] for axis in sorted(selection.spatial + selection.picked))
        blocks = map(Reader.task, self._readers, (region, in_labels))
        return Task(
            new_name("cut"), partial(alone, _cut, own, self._sampling, self._device), *blocks
        )


def _cut(
    selection: Selection, sampling: Sampling, device: str, block: Array, labels: Array = None
) -> Array:
    return cut(block, selection._replace(labels=labels), sampling, device)
