"""Crops that read only the chunks they touch."""

from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.task_spec import Task

from ..common.types import Array
from ..cutting import Sampling, Selection, cut
from .blocks import Chunks, Reader, lazily, lazy_array, new_name
from .running import alone


def cut_lazily(image: Array, selection: Selection, sampling: Sampling, device: str) -> Any:
    spatial, picked = selection.spatial, selection.picked
    arrays = [lazily(each) for each in (image, selection.labels) if each is not None]
    readers, image = [Reader(array) for array in arrays], arrays[0]
    kept = [axis for axis in range(image.ndim) if axis not in picked]
    stack, crops, tasks = new_name("crops"), [], {}

    def shape_of(sizes: Any) -> tuple[int, ...]:
        lengths = dict(zip(spatial, map(int, sizes), strict=True))
        return tuple(lengths.get(axis, image.shape[axis]) for axis in kept)

    for number, (starts, stops) in enumerate(selection.boxes.reshape(-1, 2, len(spatial))):
        lengths = [image.shape[axis] for axis in spatial]
        low = np.minimum(starts, stops + 1 * (stops < starts)).clip(0, lengths)
        high = np.maximum(starts + 1 * (stops < starts), stops).clip(0, lengths)
        parts = dict(zip(spatial, map(slice, low.tolist(), high.tolist()), strict=True))
        if picked:
            frame = np.unravel_index(
                selection.frames[number], [image.shape[axis] for axis in picked]
            )
            parts |= {
                axis: slice(int(at), int(at) + 1) for axis, at in zip(picked, frame, strict=True)
            }
        region = tuple(parts.get(axis, slice(0, n)) for axis, n in enumerate(image.shape))
        is_plain = sampling.size is None and len(arrays) == 1 and sampling.fill.dtype == image.dtype
        if is_plain and (low == starts).all() and (high == stops).all():  # it stays in chunks
            crops.append(
                image[
                    tuple(
                        part.start if axis in picked else part for axis, part in enumerate(region)
                    )
                ]
            )
            continue
        box = np.concatenate([starts - low, stops - low])[None]
        own = Selection(
            spatial,
            box,
            picked,
            np.zeros(len(picked[:1]), np.int64),
            None,
            selection.ids[number : number + 1],
        )
        regions = [region, tuple(parts[axis] for axis in sorted(parts))]
        blocks = [reader.task(part) for reader, part in zip(readers, regions, strict=False)]
        key: tuple[Any, ...] = (stack, number) if sampling.size else (new_name("crop"),)
        key += (0,) * len(kept)
        tasks[key] = Task(key, partial(alone, _cut_one, own, sampling, device), *blocks)
        if sampling.size is None:
            chunks: Chunks = tuple((n,) for n in shape_of(abs(stops - starts)))
            crops.append(
                lazy_array(key[0], {key: tasks[key]}, chunks, sampling.fill.dtype, *arrays)
            )
    if sampling.size is None:
        return crops
    if not tasks:
        return da.empty((0, *shape_of(sampling.size)), dtype=sampling.fill.dtype)
    chunks = ((1,) * len(tasks), *((n,) for n in shape_of(sampling.size)))
    return lazy_array(stack, tasks, chunks, sampling.fill.dtype, *arrays)


def _cut_one(
    selection: Selection, sampling: Sampling, device: str, block: Array, labels: Array = None
) -> Array:
    crops = cut(block, selection._replace(labels=labels), sampling, device)
    return crops if sampling.size else crops[0]
