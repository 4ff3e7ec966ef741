"""Measure each chunk's share of every object, and add up the shares."""

from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import NamedTuple

import dask.array as da
import numpy as np

from ..calling.axes import Layout, layout_of
from ..calling.demand import run_by_run
from ..calling.devices import dispatch
from ..cleanup import paint_rows
from ..common.regions import Surroundings
from ..common.types import Array
from ..measure import as_ids, find_by_id
from ..tables.properties import TALLIED
from ..tables.request import Request, empty_table, figures_of
from ..tables.stats import Stats
from .blocks import aligned, gather
from .merging import Merged, Part, frames_of, joined, part_of
from .survey import Finisher, after_survey

#: How far these look past an object's own pixels.
_REACH = {"perimeter": 2, "circularity": 2, "surface_area": 1, "sphericity": 1}


class Census(NamedTuple):
    """The objects of a chunked array, and for each chunk the table's rows of those in it."""

    table: Stats
    rows: list[np.ndarray]

    def painter(self, values: np.ndarray, paint: Callable[[np.ndarray, Array], Array]) -> Finisher:
        """Give each object the value at its row."""
        return lambda number: partial(paint, values[self.rows[number]])


def measure(labels: Array, request: Request, device: str) -> Stats:
    if labels.size == 0:
        images = {key: np.empty(image.shape, image.dtype) for key, image in request.images.items()}
        return empty_table(request._replace(images=images))
    if not isinstance(labels, da.Array):
        image = next(each for each in request.images.values() if isinstance(each, da.Array))
        labels = aligned(labels, image.chunks[: labels.ndim])
    return census(labels, request, device).table


def census(labels: da.Array, request: Request, device: str) -> Census:
    layout = request.layout
    reach = max((_REACH.get(name, 0) for name in request.properties), default=0)
    images = [aligned(image, labels.chunks) for image in request.images.values()]
    visit = partial(_measure_block, request._replace(images=dict.fromkeys(request.images)), device)
    each = gather(
        visit, labels, *images, reach=dict.fromkeys(layout.spatial, reach) if reach else None
    )
    parts = joined(each, layout)
    ids, frames = parts["label"], frames_of(parts, layout)
    order = np.lexsort((ids, frames))
    is_new = np.ones(len(ids), bool)
    is_new[1:] = (np.diff(ids[order]) != 0) | (np.diff(frames[order]) != 0)
    rows = np.empty(len(ids), np.int64)
    rows[order] = is_new.cumsum() - 1
    merged = Merged(parts, rows, as_ids(ids[order][is_new], "labels"), layout)
    return Census(merged.table(request), by_chunk(rows, each))


def by_chunk(rows: np.ndarray, parts: list[Part]) -> list[np.ndarray]:
    return np.split(rows, np.cumsum([len(part["area"]) for part in parts[:-1]], dtype=np.int64))


def _measure_block(
    request: Request, device: str, around: Surroundings, block: Array, *images: Array
) -> Part:
    """Only the chunk's own pixels are counted, but they see their neighbours in the halo."""
    whole, core = request.layout, block
    if around.size > block[around.inner].size:
        core = np.zeros_like(block)
        core[around.inner] = block[around.inner]
    layout = layout_of(block.shape, whole.spatial)
    request = request._replace(layout=layout, images=dict(zip(request.images, images, strict=True)))

    def work(backend: ModuleType) -> Part:
        found, tally = find_by_id(core, request, request.full_fields, backend)
        if core is not block:
            found = found._replace(labels=layout.stack(block, backend))
        return part_of(figures_of(request, found, tally), request, around.outer, whole)

    return dispatch(work, block, device, run_by_run("Measuring", layout, 0))


def repainted(
    labels: da.Array,
    layout: Layout,
    values: Callable[[Stats], np.ndarray],
    dtype: np.dtype,
    device: str,
) -> da.Array:
    """Give each object one of the `values`, which follow from the objects' default table."""

    def survey() -> Finisher:
        found = census(labels, Request(TALLIED, layout), device)
        return found.painter(values(found.table).astype(dtype), by_id(layout, device))

    return after_survey(labels, survey, dtype) if labels.size else labels.astype(dtype)


def by_id(layout: Layout, device: str) -> Callable[[np.ndarray, Array], Array]:
    return partial(_paint_by_id, layout.spatial, device)


def _paint_by_id(axes: tuple[int, ...], device: str, values: np.ndarray, chunk: Array) -> Array:
    return paint_rows(chunk, values, axes, device)
