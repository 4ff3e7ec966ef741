"""Many crops as the pages of one array: one to a page, or several in rows."""

import math
import uuid
from typing import NamedTuple

import dask.array as da
import numpy as np

from napari_cc_kernels import Array, require_memory

from .crops import Crops

#: One large crop among many small ones makes huge pages, so past this they are built on demand.
_MOST_BYTES = 2**28


class Gallery(NamedTuple):
    pages: Array  # a first axis of pages, and then the source's axes
    corners: np.ndarray  # each crop's page, and the row and column where it starts


def gallery_of(cropped: Crops, per_page: int) -> Gallery:
    crops, ndim = cropped.pixels, cropped.boxes.starts.shape[1]
    shapes, plane = np.array([each.shape for each in crops]), [ndim - 2, ndim - 1]
    starts, pages = (shapes.max(axis=0) - shapes) // 2, np.arange(len(crops)) // per_page
    for first in range(0, len(crops), per_page) if per_page > 1 else ():
        starts[first : first + per_page, plane] = _in_rows(shapes[first : first + per_page, plane])
    page_shape = (starts + shapes).max(axis=0)
    shape, dtype = (int(pages[-1]) + 1, *page_shape.tolist()), crops[0].dtype
    page_bytes = math.prod(shape[1:]) * dtype.itemsize
    require_memory(page_bytes, "Laying out", shape[1:])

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
    return Gallery(array, np.column_stack([pages, starts[:, plane]]))


def _in_rows(sides: np.ndarray) -> np.ndarray:
    """Corners for (height, width) pairs, set like words on a square page, with room for names."""
    typical = np.median(sides, axis=0)
    gap = math.ceil(typical.max() / 3)
    cells = np.maximum(sides, typical.astype(int)) + gap
    page_width = max(1.1 * math.sqrt(cells.prod(axis=1).sum()), cells[:, 1].max())
    corners, top, left, bottom = [], gap, 0, 0
    for height, width in cells.tolist():
        if left + width > page_width:
            top, left = bottom, 0
        corners.append((top, left))
        left, bottom = left + width, max(bottom, top + height)
    return np.array(corners)
