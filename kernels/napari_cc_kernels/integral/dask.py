"""Integral images: each chunk's own table, plus what the chunks before it carry in.

The first pass takes the last face of each chunk's table along each axis. Carries are added axis by
axis, so that nothing is subtracted: after axis k, a chunk holds the table of everything before it
on the axes up to k.
"""

import math
from functools import partial, reduce
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.task_spec import Task, TaskRef

from .._arrays.kinds import like, to_host
from .._base.regions import Surroundings
from .._base.types import Array
from .._dask.blocks import gather_chunks, lazy_array, new_name, regions
from .._dask.scheduler import alone
from .._dask.two_pass import SecondPass, in_two_passes
from .corners import sum_boxes
from .tables import TablePlan, cannot_overflow, has_wrapped, make_table, overflow, plan_table


class _ChunkSums(NamedTuple):
    axes: tuple[int, ...]
    squared: bool
    dtype: np.dtype
    device: str
    checked: bool  # sums are also kept as floats, to notice wrapping

    def own_table(self, chunk: Array) -> Array:
        wide = np.dtype(
            "f8" if self.dtype.kind == "f" else "i8" if chunk.dtype.kind == "i" else "u8"
        )
        dtype = self.dtype if self.dtype.kind != "f" and not self.checked else wide
        plan = plan_table(chunk.shape, chunk.dtype, self.axes, dtype, False, self.squared)
        return make_table(plan, chunk, self.device)

    def faces(self, around: Surroundings, chunk: Array) -> list[np.ndarray]:
        table = self.own_table(chunk)
        return [to_host(_last(table, axis).copy()) for axis in self.axes]

    @np.errstate(all="ignore")
    def finish(self, carries: list[list[np.ndarray]], chunk: Array) -> Array:
        table = self.own_table(chunk)
        tables = [table, table.astype(float)] if self.checked else [table]
        for each, own in zip(tables, carries, strict=True):
            for carry in own:
                each += like(each, carry)
        result = table.astype(self.dtype, copy=False)
        if self.checked and has_wrapped(result, tables[1]):
            raise overflow(self.dtype)
        return result


def _last(table: Array, axis: int) -> Array:
    return table[(slice(None),) * axis + (slice(-1, None),)]


def integral(image: da.Array, plan: TablePlan, device: str) -> da.Array:
    axes, dtype, squared, checked = plan.layout.spatial, plan.dtype, plan.squared, plan.may_wrap
    count, padded = math.prod(plan.layout.lengths(axes)), plan.result.shape != image.shape
    summing = _ChunkSums(axes, squared, dtype, device, checked)
    never_falls = squared or image.dtype.kind != "i"
    has_exact_totals = (
        checked and never_falls and cannot_overflow(image.dtype, count, squared, np.dtype("i8"))
    )

    def first_pass() -> SecondPass:
        faces = gather_chunks(summing.faces, image)
        if has_exact_totals:
            return _unless_overflowing(summing, faces, image)
        versions = (
            [faces, [[face.astype(float) for face in own] for own in faces]] if checked else [faces]
        )
        carries = [_carries(each, image, axes) for each in versions]
        return lambda number: partial(summing.finish, [each[number] for each in carries])

    table = in_two_passes(image, first_pass, dtype)
    for axis in axes if padded else ():
        shape, chunks = list(table.shape), list(table.chunks)
        shape[axis], chunks[axis] = 1, (1,)
        table = da.concatenate(
            [da.zeros_like(table, shape=shape, chunks=tuple(chunks)), table], axis
        )
    return table


def _unless_overflowing(
    summing: _ChunkSums, faces: list[list[np.ndarray]], image: da.Array
) -> SecondPass:
    """Sums that never fall are largest at a chunk's far corner, so they need no floats."""
    carries = _carries(faces, image, summing.axes)
    for own, carried in zip(faces, carries, strict=True):
        corners = (reduce(_last, summing.axes, each) for each in (own[0], *carried))
        if int(np.max(sum(corners))) > np.iinfo(summing.dtype).max:
            raise overflow(summing.dtype)
    finish = summing._replace(checked=False).finish
    return lambda number: partial(
        finish, [[each.astype(summing.dtype) for each in carries[number]]]
    )


@np.errstate(all="ignore")
def _carries(
    faces: list[list[np.ndarray]], image: da.Array, axes: tuple[int, ...]
) -> list[list[np.ndarray]]:
    """For each chunk, what to add along each axis on which it is not the first."""
    passed_on: dict[Any, np.ndarray] = {}
    everything = []
    for index, own in zip(regions(image.chunks), faces, strict=True):
        carries: list[np.ndarray] = []
        for axis, face in zip(axes, own, strict=True):
            if index[axis]:
                carries.append(passed_on.pop((axis, index)))
            following = (*index[:axis], index[axis] + 1, *index[axis + 1 :])
            passed_on[axis, following] = sum((_last(carry, axis) for carry in carries), face)
        everything.append(carries)
    return everything


def box_sum(table: da.Array, boxes: np.ndarray, axes: tuple[int, ...], device: str) -> da.Array:
    """Each box's corners become a 2×2 block of a small table, so only their chunks are computed."""
    ndim, wide = len(axes), np.dtype(f"{table.dtype.kind}8")
    table = np.moveaxis(table, axes, range(ndim))
    starts, stops = np.split(boxes.clip(0, table.shape[:ndim] * 2), 2, axis=1)
    rows, shape = np.flatnonzero((starts < stops).all(axis=1)), (len(boxes), *table.shape[ndim:])
    if len(rows) == 0 or table.size == 0:
        return da.zeros_like(table, wide, shape=shape, chunks=-1)
    has_start, origins = starts[rows] > 0, np.outer(2 * np.arange(len(rows)), np.arange(ndim) == 0)
    ends = np.stack([np.where(has_start, starts[rows], stops[rows]), stops[rows]]) - 1
    places = [
        ends[sides, :, axis].T.ravel()
        for axis, sides in enumerate(np.indices([2] * ndim).reshape(ndim, -1))
    ]
    corners = table.vindex[tuple(places)].rechunk(-1).reshape(-1, *[2] * (ndim - 1), *shape[1:])
    small = np.zeros_like(boxes)
    small[rows] = np.hstack([(origins + 1) * has_start, origins + 2])
    name = new_name("box-sum")
    add_up = partial(
        alone, partial(sum_boxes, boxes=small, spatial=tuple(range(ndim)), device=device)
    )
    task = Task((name, *[0] * len(shape)), add_up, TaskRef((corners.name, *[0] * corners.ndim)))
    return lazy_array(name, {task.key: task}, tuple((n,) for n in shape), wide, corners)
