"""Many crops as the pages of one array: one to a page, or several in rows and columns."""

import math
import uuid
from typing import NamedTuple

import dask.array as da
import numpy as np

from napari_cc_kernels.calling import memory
from napari_cc_kernels.common.types import Array

from .crops import Cutouts

#: One large crop among many small ones makes huge pages, so past this they are built on demand.
_MOST_BYTES = 2**28
_GAP = 2  # pixels between the cells of a montage


class Gallery(NamedTuple):
    pages: Array  # a first axis of pages, and then the source's axes
    corners: np.ndarray  # each crop's page, and the row and column where its cell starts


def gallery_of(cutouts: Cutouts, per_page: int) -> Gallery:
    """Each crop lies in the middle of a cell that would hold the largest."""
    crops, ndim = cutouts.pixels, cutouts.boxes.starts.shape[1]
    per_page, plane = min(per_page, len(crops)), [ndim - 2, ndim - 1]
    shapes = np.array([each.shape for each in crops])
    cell = shapes.max(axis=0)
    cell[plane] += _GAP * (per_page > 1)
    columns = math.ceil(math.sqrt(per_page))
    pages, places = np.divmod(np.arange(len(crops)), per_page)
    corners = np.column_stack(np.divmod(places, columns)) * cell[plane]
    starts, page_shape = (cell - shapes) // 2, cell.copy()
    starts[:, plane] += corners
    page_shape[plane] *= (-(-per_page // columns), columns)
    shape, dtype = (int(pages[-1]) + 1, *page_shape.tolist()), crops[0].dtype
    page_bytes = math.prod(shape[1:]) * dtype.itemsize
    memory.require(page_bytes, "Laying out", shape[1:])

    def build(first: int, count: int) -> np.ndarray:
        block = np.zeros((count, *shape[1:]), dtype)
        for row in range(first * per_page, min((first + count) * per_page, len(crops))):
            ends = starts[row].tolist(), (starts[row] + shapes[row]).tolist()
            block[pages[row] - first, *map(slice, *ends)] = crops[row]
        return block

    def page(block_id: tuple[int, ...]) -> np.ndarray:
        return build(block_id[0], 1)

    if shape[0] * page_bytes <= _MOST_BYTES:
        array = build(0, shape[0])
    else:
        chunks = ((1,) * shape[0], *((length,) for length in shape[1:]))
        meta = np.empty((0,) * len(shape), dtype)
        array = da.map_blocks(page, chunks=chunks, meta=meta, name=f"gallery-{uuid.uuid4()}")
    return Gallery(array, np.column_stack([pages, corners]))
