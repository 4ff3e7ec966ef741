"""Fill holes and drop objects. Each needs a survey, since holes and objects span chunks."""

from functools import partial

import dask.array as da
import numpy as np

from .. import cleanup
from ..calling.arrays import to_host
from ..calling.axes import Layout, layout_of
from ..common.pixels import unsigned_like
from ..common.regions import Surroundings
from ..common.types import Array
from ..footprints import footprint
from ..morphology import dilate, erode
from ..tables.properties import TALLIED
from ..tables.request import Request
from ..tables.stats import Stats, at_border
from .blocks import gather, mapped
from .label import Touching, components
from .measure import by_id, census, repainted
from .survey import Finisher, after_survey


def clear_border(labels: da.Array, layout: Layout, edges: tuple[int, ...], device: str) -> da.Array:
    def survey() -> Finisher:
        found, paint = census(labels, Request(TALLIED, layout), device), by_id(layout, device)
        ids = found.table["label"]
        if len(ids) and (ids == ids[0]).all():
            touching = Touching(layout.spatial, len(layout.spatial), False, device)
            found, paint, ids = components(labels, touching), touching.paint, ids[:1]
        stays = ~at_border(found.table, layout.shape, layout.spatial, edges)
        return found.painter(ids.astype(labels.dtype) * stays, paint)

    return after_survey(labels, survey, labels.dtype)


def fill_holes(image: da.Array, layout: Layout, max_area: float | None, device: str) -> da.Array:
    gaps = Touching(layout.spatial, 1, False, device, background=True)

    def survey() -> Finisher:
        found = components(image, gaps)
        is_hole = ~at_border(found.table, layout.shape, layout.spatial, layout.spatial)
        if max_area is not None:
            is_hole &= found.table["area"] <= min(max_area, image.size)
        values = is_hole.astype(image.dtype)
        if image.dtype.kind != "b" and is_hole.any():
            numbers = is_hole.cumsum() * is_hole
            holes = after_survey(image, lambda: found.painter(numbers, gaps.paint), numbers.dtype)
            values = _only_walls(image, holes, int(numbers.max()), layout)[numbers]
        return found.painter(values, partial(_fill, gaps))

    return after_survey(image, survey, image.dtype)


def _only_walls(image: da.Array, holes: da.Array, count: int, layout: Layout) -> np.ndarray:
    """For each hole from 1, the value around it if that is the same everywhere, or else 0."""
    reach = dict.fromkeys(layout.spatial, 1)
    each = gather(partial(_walls, layout.spatial), image, holes, reach=reach)
    numbers, least, most = _ranges(*map(np.concatenate, zip(*each, strict=True)))
    values = np.zeros(count + 1, least.dtype)
    values[numbers] = most * (least == most)
    return values.view(image.dtype)


def _walls(
    axes: tuple[int, ...], around: Surroundings, block: Array, holes: Array
) -> tuple[np.ndarray, ...]:
    """The holes in a chunk, with the least and the greatest bit pattern beside each."""
    holes, cross = to_host(holes), footprint("cross", 1, ndim=len(axes))
    bits = to_host(block).view(unsigned_like(block.dtype))
    low = erode(np.where(holes, np.iinfo(bits.dtype).max, bits), cross, axes=axes)[around.inner]
    high = dilate(bits * (holes == 0), cross, axes=axes)[around.inner]
    on_rim = (holes[around.inner] != 0) & (high != 0)
    return _ranges(holes[around.inner][on_rim], low[on_rim], high[on_rim])


def _ranges(keys: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, ...]:
    """The distinct keys, with the least of `low` and the greatest of `high` for each."""
    order = keys.argsort()
    numbers, starts = np.unique(keys[order], return_index=True)
    return (
        numbers,
        np.minimum.reduceat(low[order], starts),
        np.maximum.reduceat(high[order], starts),
    )


def _fill(gaps: Touching, values: np.ndarray, chunk: Array) -> Array:
    if not values.any():
        return chunk
    painted = gaps.paint(values, chunk)
    return painted | chunk if chunk.dtype.kind == "b" else np.where(painted != 0, painted, chunk)


def keep_labels(labels: da.Array, wanted: np.ndarray, renumber: bool, device: str) -> da.Array:
    if not renumber:
        return mapped(
            partial(cleanup.keep_labels, ids=wanted, device=device), labels, {}, labels.dtype
        )

    def ranks(table: Stats) -> np.ndarray:
        present, rows = np.unique(table["label"].astype(np.uint64), return_inverse=True)
        stays = np.isin(present, wanted)
        return (stays.cumsum() * stays)[rows]

    layout = layout_of(labels.shape, range(labels.ndim)[-3:])
    return repainted(labels, layout, ranks, labels.dtype, device)
