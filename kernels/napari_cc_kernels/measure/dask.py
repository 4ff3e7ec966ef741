"""Take the sums of each object's piece in each chunk, and merge the pieces."""

import math
from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from .._arrays.axes import Layout
from .._arrays.kinds import to_host
from .._base.regions import Surroundings
from .._base.types import Array
from .._dask.blocks import gather_chunks, in_chunks
from .._dask.scheduler import FirstPass, make_first_passes
from ..label.accumulators import all_fields
from ..label.dask import (
    ChunkedObjects,
    Finder,
    chunked_components,
    lazy_labels,
    placed_table,
    require_merging,
)
from ..label.plan import Labelling
from .by_id import as_ids, objects_by_id
from .stats import Stats
from .table import Request, no_objects, table_of


class ChunkedLabels(ChunkedObjects):
    """Like `LabelledObjects`, for a chunked image."""

    ids: np.ndarray
    values: np.ndarray


class _Block(NamedTuple):
    ids: np.ndarray
    table: np.ndarray
    origin: list[int]  # on the spatial axes
    sums: list[Any]


def measure_chunks(labels: Array, request: Request, device: str) -> Stats:
    """For an image that is not empty. Either it or one of the request's images is chunked."""
    if not isinstance(labels, da.Array):
        image = next(each for each in request.images.values() if isinstance(each, da.Array))
        labels = in_chunks(labels, image.chunks[: labels.ndim])
    needed, fields = no_objects(request)[1], all_fields(len(request.layout.thick))
    objects, blocks = _first_pass(labels, request, needed, device)
    counts = [len(block.ids) for block in blocks]
    origins = np.repeat([block.origin for block in blocks], counts, axis=0).T
    pieces = request.sums(fields, objects.pieces, origins=origins)
    whole = request.sums(fields, objects.accumulate(fields))
    for number, key in enumerate(needed):
        shares = _joined([block.sums[number] for block in blocks])
        whole.known[key] = key[0].merge(pieces, shares, objects)
    return table_of(request, whole, objects.ids)


def label_and_measure(
    image: da.Array, plan: Labelling, request: Request, device: str
) -> tuple[da.Array, Stats]:
    """The labels are lazy, and their table is computed now."""
    find = FirstPass(partial(chunked_components, image, plan.layout, plan.adjacency, device)).result
    labels = lazy_labels(image, plan, find)
    if image.size == 0:
        return labels, no_objects(request)[0]
    if no_objects(request)[1]:
        return labels, measure_chunks(labels, request, device)
    make_first_passes(labels.dask)
    fields = request.fields(first=True)
    table = find().accumulate(fields)
    return labels, table_of(request, request.sums(fields, table), plan.ids(table[fields.first]))


def chunked_objects_by_id(labels: da.Array, layout: Layout, device: str) -> ChunkedLabels:
    return _first_pass(labels, Request(frozenset(), layout, {}), [], device)[0]


def _first_pass(
    labels: da.Array, request: Request, needed: list[tuple[Any, ...]], device: str
) -> tuple[ChunkedLabels, list[_Block]]:
    layout, halo = request.layout, max((key[0].halo for key in needed), default=0)
    finder, fields = Finder(objects_by_id, layout.spatial, device), all_fields(len(layout.thick))
    images = [in_chunks(image, labels.chunks) for image in request.images.values()]
    without_images = request._replace(images=dict.fromkeys(request.images))
    measure = partial(_measure_block, without_images, needed, finder)
    reach = dict.fromkeys(layout.spatial, halo) if halo else None
    blocks = gather_chunks(measure, labels, *images, reach=reach)
    tables, ids = [block.table for block in blocks], np.concatenate([block.ids for block in blocks])
    require_merging(tables, layout, len(ids) * request.bytes_per_object(fields) // 4)
    first = np.concatenate([table[fields.first] for table in tables])
    frames = first // math.prod(layout.grid[1:])
    order, is_new = np.lexsort((ids, frames)), np.ones(len(ids), bool)
    is_new[1:] = (np.diff(ids[order]) != 0) | (np.diff(frames[order]) != 0)
    owners = np.empty(len(ids), np.int64)
    owners[order] = is_new.cumsum() - 1
    objects = ChunkedLabels(finder, layout, tables, owners)
    objects.ids = as_ids(ids[order][is_new], "labels")
    objects.values = objects.ids.astype(labels.dtype)
    return objects, blocks


def _measure_block(
    request: Request,
    needed: list[tuple[Any, ...]],
    finder: Finder,
    around: Surroundings,
    block: Array,
    *images: Array,
) -> _Block:
    """Only the chunk's own pixels are counted, but they see their neighbours in the halo."""
    whole, core = request.layout, around.without_halo(block, 0)

    def work(pieces: Any) -> _Block:
        layout, fields = pieces.layout, all_fields(len(pieces.layout.thick))
        own = request._replace(layout=layout, images=dict(zip(request.images, images, strict=True)))
        pieces.require(own.bytes_per_object(fields) + 8 * 2 * fields.rows)
        table = to_host(pieces.accumulate(fields))
        placed = placed_table(table, layout, around.outer, whole)
        labels = pieces.flat if core is block else layout.flatten(block, pieces.backend)
        sums = own.sums(fields, table, objects=pieces, labels=labels)
        origin = [around.outer[axis].start for axis in whole.spatial]
        return _Block(
            pieces.ids.astype(np.uint64), placed, origin, [sums.sums(*key) for key in needed]
        )

    return finder.on_pieces(work, core)


def _joined(shares: list[Any]) -> Any:
    if isinstance(shares[0], dict):
        return {name: _joined([share[name] for share in shares]) for name in shares[0]}
    return np.concatenate(shares, axis=-1)
