"""Label each chunk into pieces, join the pieces across seams, and number them in raster order.

Chunks exchange only their faces. The two faces at a seam are labelled together as one thin image,
which reaches a pixel into the chunks beside it, and so joins across edges and corners as well.
"""

import itertools
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..calling.arrays import to_host
from ..calling.axes import Layout, layout_of
from ..calling.demand import run_by_run
from ..calling.devices import dispatch
from ..cleanup import paint_objects
from ..common.pixels import as_pixels
from ..common.regions import Region
from ..common.types import Array
from ..label import Plan, label_dtype
from ..label import label as label_in_memory
from ..tables.properties import TALLIED
from ..tables.request import Found, Request, figures_of
from ..tables.stats import Stats, consecutive_ids
from .blocks import Index, new_name, regions
from .measure import Census, by_chunk, measure
from .merging import Merged, Part, joined, part_of
from .running import alone, run
from .survey import Finisher, Once, after_survey

#: Until all are counted, a piece is known by its chunk's number above this many bits of its own.
_PIECE_BITS = 36


class Touching(NamedTuple):
    """Which pixels make up a piece."""

    axes: tuple[int, ...]
    steps: int
    by_value: bool
    device: str
    background: bool = False  # the pieces are of the background

    def on_pieces(self, chunk: Array, work: Callable[[ModuleType, Any, Layout], Any]) -> Any:
        layout = layout_of(chunk.shape, self.axes)

        def connect(backend: ModuleType) -> Any:
            pixels = as_pixels(layout.stack(chunk, backend))
            pixels = pixels.inverted() if self.background else pixels
            pieces = backend.label.connect(pixels, layout.grid, self.steps, self.by_value)
            return work(backend, pieces, layout)

        return dispatch(
            connect, chunk, self.device, run_by_run("Labelling", layout, 4 * chunk.size)
        )

    def paint(self, values: np.ndarray, chunk: Array) -> Array:
        """Give each piece its value."""

        def work(backend: ModuleType, pieces: Any, layout: Layout) -> Array:
            if pieces.total != len(values):
                raise ValueError("the image has changed since its objects were found")
            return layout.unstack(paint_objects(pieces, values, backend), chunk)

        return self.on_pieces(chunk, work)


class _Face(NamedTuple):
    pieces: np.ndarray
    values: np.ndarray | None


class _Chunk(NamedTuple):
    number: int
    part: Part
    faces: dict[tuple[int, int], _Face]  # by axis, and 0 or -1 for its end


def label(image: da.Array, plan: Plan) -> tuple[da.Array, Any]:
    """The labels are lazy. Their table, if asked for, is computed now."""
    layout, properties, device = plan.layout, plan.properties, plan.device
    dtype = plan.dtype or label_dtype(None, image.size)
    touching = Touching(layout.spatial, plan.steps, plan.by_value, device)
    found = Once(partial(components, image, touching, plan.compact))

    def survey() -> Finisher:
        label_dtype(dtype, found().table.max_label)
        return found().painter(found().table["label"].astype(dtype), touching.paint)

    labels = after_survey(image, survey, dtype) if image.size else image.astype(dtype)
    if properties is None:
        return labels, None
    if not (image.size and properties <= TALLIED):
        return labels, measure(labels, Request(properties, layout), device)
    survey()
    kinds = {"label", "frame", *properties}
    return labels, Stats({n: c for n, c in found().table.items() if n.partition("-")[0] in kinds})


def seam_graph(image: da.Array, touching: Touching) -> tuple[HighLevelGraph, list[Any]]:
    """Two tasks for each chunk, and the keys of their outcomes."""
    layout, places = layout_of(image.shape, touching.axes), regions(image.chunks)
    pieces, seams = new_name("pieces"), new_name("seams")
    tasks = {}
    for number, (index, region) in enumerate(places.items()):
        find = partial(alone, _find_pieces, touching, layout, number, region)
        tasks[pieces, *index] = Task((pieces, *index), find, TaskRef((image.name, *index)))
        near = _following(index, image.numblocks, touching.axes)
        chunks = (TaskRef((pieces, *np.add(index, step).tolist())) for step in near)
        tasks[seams, *index] = Task(
            (seams, *index), partial(alone, _join_seams, touching, near), *chunks
        )
    graph = HighLevelGraph.from_collections(seams, tasks, dependencies=[image])
    return graph, [(seams, *index) for index in places]


def components(image: da.Array, touching: Touching, compact: bool = True) -> Census:
    """The default table of the connected components."""
    layout = layout_of(image.shape, touching.axes)
    each, pairs = zip(*run(*seam_graph(image, touching)), strict=True)
    parts = joined(each, layout)
    offsets = np.cumsum([-1, *(len(part["area"]) for part in each)])
    names = np.concatenate(pairs, axis=1)
    edges = offsets[names >> _PIECE_BITS] + (names & 2**_PIECE_BITS - 1)
    links = coo_array((np.ones(edges.shape[1], bool), tuple(edges)), (len(parts["area"]),) * 2)
    count, component = connected_components(links, directed=False)
    first = np.full(count, image.size, np.int64)
    np.minimum.at(first, component, parts["first"])
    order = first.argsort()
    rank = np.empty(count, np.int64)
    rank[order] = np.arange(count)
    ids = consecutive_ids(count) if compact else layout.flat_index(first[order]) + 1
    rows = rank[component]
    return Census(Merged(parts, rows, ids, layout).basics, by_chunk(rows, list(each)))


def _following(index: Index, counts: Index, axes: tuple[int, ...]) -> list[Index]:
    """The steps to the chunk itself, and to those that follow it on any of the spatial axes."""
    choices = (
        (0, 1) if axis in axes and at + 1 < count else (0,)
        for axis, (at, count) in enumerate(zip(index, counts, strict=True))
    )
    return list(itertools.product(*choices))


def _find_pieces(
    touching: Touching, whole: Layout, number: int, region: Region, chunk: Array
) -> _Chunk:
    def work(backend: ModuleType, pieces: Any, layout: Layout) -> _Chunk:
        request = Request(TALLIED, layout)
        request.require(2 * pieces.total)  # the table, and the part that is made of it
        tally = to_host(backend.tally.tally(pieces, request.full_fields))
        dtype = np.dtype(np.uint16 if pieces.total < 2**16 else label_dtype(None, pieces.total))
        painted = backend.paint.paint(pieces, None, dtype)
        found = Found(backend, pieces, painted, consecutive_ids(pieces.total), None)
        part = part_of(figures_of(request, found, tally), request, region, whole)
        labels, faces = layout.unstack(painted, painted), {}
        for axis, end in itertools.product(touching.axes, (0, -1)):
            if region[axis].stop < whole.shape[axis] if end else region[axis].start > 0:
                face = (slice(None),) * axis + (slice(-1, None) if end else slice(1),)
                values = to_host(chunk[face].copy()) if touching.by_value else None
                faces[axis, end] = _Face(to_host(labels[face].copy()), values)
        return _Chunk(number, part, faces)

    return touching.on_pieces(chunk, work)


def _join_seams(touching: Touching, steps: list[Index], *chunks: _Chunk) -> tuple[Part, np.ndarray]:
    """A chunk's figures, and the pairs of pieces that touch across the seams after it."""
    own, pairs = chunks[0], [np.empty((2, 0), np.int64)]
    for axis in (axis for axis, end in own.faces if end):
        face = own.faces[axis, -1]
        reach = np.max(steps, axis=0)
        names = np.zeros(face.pieces.shape + reach, np.int64)
        values = np.zeros(names.shape, bool if face.values is None else face.values.dtype)
        for step, chunk in zip(steps, chunks, strict=True):
            source = tuple(slice(1) if far else slice(None) for far in step)
            target = tuple(
                slice(n, None) if far else slice(n)
                for far, n in zip(step, face.pieces.shape, strict=True)
            )
            other = chunk.faces[axis, 0 if step[axis] else -1]
            np.add(other.pieces[source], np.int64(chunk.number << _PIECE_BITS), out=names[target])
            values[target] = (other.pieces if other.values is None else other.values)[source]
        pairs.append(_pairs(names, values, touching))
    return own.part, np.concatenate(pairs, axis=1)


def _pairs(names: np.ndarray, values: np.ndarray, touching: Touching) -> np.ndarray:
    """Link each piece in a thin image to one piece of the object that it has there."""
    seam = label_in_memory(values, connectivity=touching.steps, axes=touching.axes, device="cpu")
    names, seam = names.ravel(), seam.ravel()
    is_start = seam != 0
    is_start[1:] &= (names[1:] != names[:-1]) | (seam[1:] != seam[:-1])
    names, seam = names[is_start], seam[is_start]
    chosen = np.zeros(seam.max(initial=0) + 1, np.int64)
    chosen[seam] = names
    pairs = np.stack([names, chosen[seam]])[:, names != chosen[seam]]
    pairs = pairs[:, np.lexsort(pairs)]
    return pairs[:, np.diff(pairs, prepend=-1).any(axis=0)]
