"""Label each chunk into pieces, join the pieces across seams, and number them in raster order.

Chunks exchange only their faces. The two faces at a seam are labelled together as one thin image,
which reaches a pixel into the chunks beside it, and so joins across edges and corners as well.
"""

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from .. import _cpu
from .._arrays.axes import Layout, layout_of
from .._arrays.devices import dispatch
from .._arrays.kinds import to_host
from .._base import memory
from .._base.regions import Region
from .._base.types import Array
from .._dask.blocks import Index, new_name, regions
from .._dask.scheduler import alone, run
from .._dask.two_pass import SecondPass, in_two_passes
from .accumulators import Fields, all_fields, choose_fields
from .objects import Adjacency, Objects, components, cost_of_runs
from .plan import Labelling, label_dtype

#: Until all are counted, a piece is known by its chunk's number above this many bits of its own.
_PIECE_BITS = 36


class Finder(NamedTuple):
    """How to find the pieces of objects in a chunk, the same way in both passes."""

    find: Callable[..., Objects]  # takes a chunk, its layout, and `backend` by name
    axes: tuple[int, ...]
    device: str

    def on_pieces[Result](self, work: Callable[[Objects], Result], chunk: Array) -> Result:
        layout = layout_of(chunk.shape, self.axes)
        cost = cost_of_runs("Labelling", layout, 4 * chunk.size)
        return dispatch(
            lambda backend: work(self.find(chunk, layout, backend=backend)),
            chunk,
            self.device,
            cost,
        )


class ChunkedObjects:
    """Like `Objects`, but painting gives a `SecondPass`. Tables and values are on the host."""

    backend = _cpu

    def __init__(
        self, finder: Finder, layout: Layout, tables: Sequence[np.ndarray], owners: np.ndarray
    ) -> None:
        """From each chunk's `placed_table`, and the object of each piece, chunk after chunk."""
        self.finder, self.layout, self.owners = finder, layout, owners
        self.total = int(owners.max(initial=-1)) + 1
        self._edges = np.cumsum([0, *(table.shape[1] for table in tables)])
        self._order = owners.argsort(kind="stable")
        self._starts = np.searchsorted(owners[self._order], np.arange(self.total))
        self.pieces, fields = np.concatenate(tables, axis=1), all_fields(len(layout.thick))
        groups = np.split(self.pieces, [fields.minima, fields.maxima])
        self._table = np.vstack([*map(self.merged, groups, (np.add, np.minimum, np.maximum))])

    def merged(self, values: np.ndarray, how: np.ufunc = np.add) -> np.ndarray:
        """From a value for each piece, on the last axis, to one for each object."""
        return how.reduceat(values[..., self._order], self._starts, axis=-1)

    def accumulate(self, fields: Fields) -> np.ndarray:
        return fields.picked_from(self._table)

    def paint(self, values: np.ndarray) -> SecondPass:
        return partial(_second_pass, self.finder, Objects.paint, values[self.owners], self._edges)

    def fill(self, values: np.ndarray | None) -> SecondPass:
        values = np.zeros(self.total, bool) if values is None else values
        return partial(_second_pass, self.finder, Objects.fill, values[self.owners], self._edges)


def _second_pass(
    finder: Finder, finish: Callable[..., Array], values: np.ndarray, edges: np.ndarray, number: int
) -> Callable[[Array], Array]:
    own = values[edges[number] : edges[number + 1]]
    if finish is Objects.fill and not own.any():
        return lambda chunk: chunk

    def work(pieces: Objects) -> Array:
        if pieces.total != len(own):
            raise ValueError("the image has changed since its objects were found")
        return finish(pieces, own)

    return partial(finder.on_pieces, work)


def placed_table(table: np.ndarray, own: Layout, region: Region, whole: Layout) -> np.ndarray:
    """A block's table of `all_fields`, in the coordinates of the `whole` array."""
    old, new = all_fields(len(own.thick)), all_fields(len(whole.thick))
    placed, area = np.empty((new.rows, table.shape[1]), np.int64), table[old.area]
    first = np.unravel_index(table[old.first], own.lengths(whole.order))
    first = tuple(at + region[axis].start for at, axis in zip(first, whole.order, strict=True))
    placed[new.area], placed[new.first] = (
        area,
        np.ravel_multi_index(first, whole.lengths(whole.order)),
    )
    for place, axis in enumerate(whole.thick):
        moment, start, stop, offset = 0, 0, 1, region[axis].start
        if axis in own.thick:
            moment, start, stop = table[
                np.add([old.moment, old.start, old.stop], own.thick.index(axis))
            ]
        placed[new.moment + place] = moment + offset * area
        placed[new.start + place], placed[new.stop + place] = start + offset, stop + offset
    return placed


def require_merging(tables: Sequence[np.ndarray], layout: Layout, more: int = 0) -> None:
    """Refuse unless there is room to merge these tables, and `more` bytes of other sums."""
    count, size = sum(each.shape[1] for each in tables), sum(each.nbytes for each in tables)
    purpose = f"Merging the {count:,} objects of"
    memory.require(5 * (size + more), purpose, layout.shape, chunked=True)


def lazy_labels(image: da.Array, plan: Labelling, find: Callable[[], ChunkedObjects]) -> da.Array:
    dtype, fields = (
        plan.dtype or label_dtype(None, image.size),
        choose_fields(len(plan.layout.thick), first=True),
    )

    def first_pass() -> SecondPass:
        objects = find()
        ids = plan.ids(objects.accumulate(fields)[fields.first])
        return objects.paint(ids.astype(label_dtype(dtype, int(ids.max(initial=0)))))

    return in_two_passes(image, first_pass, dtype)


class _Face(NamedTuple):
    pieces: np.ndarray
    values: np.ndarray | None


class _Chunk(NamedTuple):
    number: int
    table: np.ndarray
    faces: dict[tuple[int, int], _Face]  # by axis, and 0 or -1 for its end


def chunked_components(
    image: da.Array, layout: Layout, adjacency: Adjacency, device: str
) -> ChunkedObjects:
    """The connected components of an image that is not empty, in raster order."""
    finder = Finder(partial(components, adjacency=adjacency), layout.spatial, device)
    tables, pairs = zip(*run(*_seam_graph(image, layout, adjacency, finder)), strict=True)
    require_merging(tables, layout)
    offsets = np.cumsum([-1, *(table.shape[1] for table in tables)])
    names = np.concatenate(pairs, axis=1)
    edges = offsets[names >> _PIECE_BITS] + (names & 2**_PIECE_BITS - 1)
    links = coo_array((np.ones(edges.shape[1], bool), tuple(edges)), (offsets[-1] + 1,) * 2)
    count, component = connected_components(links, directed=False)
    first, row = np.full(count, image.size, np.int64), all_fields(len(layout.thick)).first
    np.minimum.at(first, component, np.concatenate([table[row] for table in tables]))
    rank = np.empty(count, np.int64)
    rank[first.argsort()] = np.arange(count)
    return ChunkedObjects(finder, layout, tables, rank[component])


def _seam_graph(
    image: da.Array, layout: Layout, adjacency: Adjacency, finder: Finder
) -> tuple[HighLevelGraph, list[Any]]:
    """Two tasks for each chunk, and the keys of their outcomes."""
    pieces, seams, places, tasks = new_name("pieces"), new_name("seams"), regions(image.chunks), {}
    for number, (index, region) in enumerate(places.items()):
        summarise = partial(_summary, adjacency.by_value, layout, number, region)
        find = partial(alone, finder.on_pieces, summarise)
        tasks[pieces, *index] = Task((pieces, *index), find, TaskRef((image.name, *index)))
        near = _following(index, image.numblocks, layout.spatial)
        chunks = (TaskRef((pieces, *np.add(index, step).tolist())) for step in near)
        join = partial(alone, _join_seams, adjacency.steps, layout.spatial, near)
        tasks[seams, *index] = Task((seams, *index), join, *chunks)
    graph = HighLevelGraph.from_collections(seams, tasks, dependencies=[image])
    return graph, [(seams, *index) for index in places]


def _following(index: Index, counts: Index, axes: tuple[int, ...]) -> list[Index]:
    """The steps to the chunk itself, and to those that follow it on any of the spatial axes."""
    choices = (
        (0, 1) if axis in axes and at + 1 < count else (0,)
        for axis, (at, count) in enumerate(zip(index, counts, strict=True))
    )
    return list(itertools.product(*choices))


def _summary(by_value: bool, whole: Layout, number: int, region: Region, pieces: Objects) -> _Chunk:
    layout, fields = pieces.layout, all_fields(len(pieces.layout.thick))
    pieces.require(8 * 3 * fields.rows)
    table = placed_table(to_host(pieces.accumulate(fields)), layout, region, whole)
    dtype = np.dtype(np.uint16 if pieces.total < 2**16 else label_dtype(None, pieces.total))
    painted = pieces.numbered(dtype)
    labels, faces = layout.unflatten(painted, painted), {}
    for axis, end in itertools.product(layout.spatial, (0, -1)):
        if region[axis].stop < whole.shape[axis] if end else region[axis].start > 0:
            face = (slice(None),) * axis + (slice(-1, None) if end else slice(1),)
            values = to_host(pieces.image[face].copy()) if by_value else None
            faces[axis, end] = _Face(to_host(labels[face].copy()), values)
    return _Chunk(number, table, faces)


def _join_seams(
    connectivity: int, axes: tuple[int, ...], steps: list[Index], *chunks: _Chunk
) -> tuple[np.ndarray, np.ndarray]:
    """A chunk's table, and the pairs of pieces that touch across the seams after it."""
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
        pairs.append(_pairs(names, values, connectivity, axes))
    return own.table, np.concatenate(pairs, axis=1)


def _pairs(
    names: np.ndarray, values: np.ndarray, connectivity: int, axes: tuple[int, ...]
) -> np.ndarray:
    """Link each piece in a thin image to one piece of the object that it has there."""
    layout, adjacency = layout_of(values.shape, axes), Adjacency(connectivity, values.dtype != bool)
    seam = components(values, layout, adjacency, _cpu).numbered(label_dtype(None, values.size))
    names = layout.flatten(names, _cpu)
    is_start = seam != 0
    is_start[1:] &= (names[1:] != names[:-1]) | (seam[1:] != seam[:-1])
    names, seam = names[is_start], seam[is_start]
    chosen = np.zeros(seam.max(initial=0) + 1, np.int64)
    chosen[seam] = names
    pairs = np.stack([names, chosen[seam]])[:, names != chosen[seam]]
    pairs = pairs[:, np.lexsort(pairs)]
    return pairs[:, np.diff(pairs, prepend=-1).any(axis=0)]
