"""Fill holes and drop objects.

Each is a rule that finds objects and paints a value for each, in memory and in chunks alike.
"""

from collections.abc import Callable, Iterable
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from .._arrays.arguments import as_tuple, flag, is_integer, is_number
from .._arrays.axes import Axes, Layout, layout_of, spatial_axes
from .._arrays.devices import Cost, checked_device, dispatch
from .._arrays.kinds import accept, is_lazy, is_raised, library_of, like, native, to_host
from .._base.pixels import as_pixels, unsigned_like
from .._base.types import Array, Grid
from ..label.accumulators import choose_fields
from ..label.objects import Adjacency, cost_of_runs
from ..measure.by_id import as_ids
from .images import ImageInMemory
from .kernels import keep_if_listed, mark_enclosed, write_wall

_ONE_ITEM = 1  # nanoseconds, roughly


def fill_holes(
    image: Array, *, max_area: float | None = None, axes: Axes = None, device: str = "auto"
) -> Array:
    """Fill the background that is cut off from the image's edge.

    On a mask this equals `scipy.ndimage.binary_fill_holes`. In a label image, a hole that borders
    on just one object takes its id, and a gap between several stays empty.

    Parameters
    ----------
    image : array
        A mask or a label image. Zero and NaN are background.
    max_area : int, optional
        Fill only holes of at most this many pixels.
    axes, device
        As for `label`.

    Returns
    -------
    array
        Of the image's shape and dtype.

    Examples
    --------
    >>> fill_holes([0, 4, 0, 0, 4, 0, 7, 0])
    array([0, 4, 4, 4, 4, 0, 7, 0])
    """
    image = accept(image, "image")
    layout = layout_of(image.shape, axes)
    if max_area is not None and not (is_number(max_area) and max_area >= 0):
        error = ValueError if is_number(max_area) else TypeError
        raise error(f"max_area must be a number of pixels, 0 or more, or None, got {max_area!r}")
    cost = cost_of_runs("Filling", layout, image.nbytes, 1.3 * _ONE_ITEM)
    return _apply(partial(_filled, max_area), image, layout, device, cost)


def _filled(max_area: float | None, source: Any) -> Any:
    gaps, dtype = source.components(Adjacency(1, background=True)), native(source.image.dtype)
    is_hole = _enclosed(gaps, source.layout.spatial, max_area)
    if not is_hole.any():
        return gaps.fill(None)
    if dtype.kind == "b":
        return gaps.fill(is_hole)
    bits, only_value = unsigned_like(dtype), source.mask_value()
    if only_value is not None:
        return gaps.fill((is_hole * bits.type(only_value)).view(dtype))
    values = np.empty_like(is_hole, bits)
    gaps.backend.for_each(write_wall, gaps.total, (source.walls(gaps, is_hole), values), _ONE_ITEM)
    return gaps.fill(values.view(dtype))


def clear_border(
    labels: Array, *, border_axes: Axes = None, axes: Axes = None, device: str = "auto"
) -> Array:
    """Remove the objects that touch the image's edge.

    An object is all the pixels with one id in one frame. In a mask, which is any image with a
    single value besides 0, it is a fully connected component.

    Parameters
    ----------
    labels : array
        A label image or a mask.
    border_axes : int or sequence of int, optional
        The spatial axes whose two ends count as the edge, by default all of them.
    axes, device
        As for `label`.

    Returns
    -------
    array
        Of the same shape and dtype.

    Examples
    --------
    >>> clear_border([3, 3, 0, 5, 0])
    array([0, 0, 0, 5, 0])
    """
    labels = accept(labels, "labels")
    layout = layout_of(labels.shape, axes)
    edges = layout.spatial
    if border_axes is not None:
        edges = spatial_axes(border_axes, labels.ndim, "border_axes")
        if not set(edges) <= set(layout.spatial):
            raise ValueError(
                f"border_axes must be among the spatial axes {layout.spatial}, got {border_axes!r}"
            )
    cost = cost_of_runs("Clearing", layout, labels.nbytes)
    return _apply(partial(_cleared, edges), labels, layout, device, cost)


def _cleared(edges: tuple[int, ...], source: Any) -> Any:
    objects = source.objects_by_id()
    ids, values = objects.ids, objects.values
    if len(ids) and (ids == ids[0]).all():
        objects, values = source.components(Adjacency(len(source.layout.spatial))), values[:1]
    return objects.paint(values * _enclosed(objects, edges))


def keep_labels(
    labels: Array, ids: int | Iterable[int], *, renumber: bool = False, device: str = "auto"
) -> Array:
    """Remove all objects but some.

    Parameters
    ----------
    labels : array
        Of any number of dimensions.
    ids : sequence of int
        The ids to keep. Those that are not in the image are ignored.
    renumber : bool
        Number the kept objects 1, 2, ... in the order of their old ids.
    device : {"auto", "cpu", "cuda"}

    Returns
    -------
    array
        Of the same shape and dtype.

    Examples
    --------
    >>> keep_labels([9, 0, 5, 7], [9, 5], renumber=True)
    array([2, 0, 1, 0])
    """
    labels = accept(labels, "labels")
    wanted, renumber = _wanted_ids(ids), flag("renumber", renumber)
    device = checked_device(device)
    if is_lazy(labels):
        from .._dask.blocks import map_chunks

        if not renumber:
            keep = partial(keep_labels, ids=wanted, device=device)
            return map_chunks(keep, labels, {}, labels.dtype)
        layout = layout_of(labels.shape, range(labels.ndim)[-3:])
    else:  # as one frame, so that each id is one object
        layout = layout_of(labels.shape, -1)
        layout = layout._replace(grid=Grid(1, 1, layout.grid.frames, layout.grid.width))
    is_listed = labels.dtype.kind in "iu" and wanted.max(initial=0) < max(labels.size // 8, 2**12)

    def rule(source: Any) -> Any:
        if is_listed and not renumber and source.backend.ON_GPU:  # the CPU is quicker with runs
            return layout.unflatten(_looked_up(source.flat, wanted, source.backend), labels)
        objects = source.objects_by_id()
        present, rows = objects.ids.astype(np.uint64), None
        if layout.grid.frames > 1:
            present, rows = np.unique(present, return_inverse=True)
        stays = np.isin(present, wanted)
        new_ids = ((stays.cumsum() if renumber else present) * stays).astype(native(labels.dtype))
        return objects.paint(new_ids if rows is None else new_ids[rows])

    return _apply(rule, labels, layout, device, cost_of_runs("Filtering", layout, labels.nbytes))


def _wanted_ids(ids: Any) -> np.ndarray:
    if hasattr(ids, "dtype"):
        values = to_host(accept(ids, "ids")).ravel()
    else:
        listed = as_tuple(ids)
        if not all(map(is_integer, listed)):
            raise TypeError(f"ids must be whole numbers, got {ids!r}")
        if not all(0 <= value < 2**64 for value in listed):
            raise ValueError(f"ids must lie between 0 and 2**64 - 1, got {ids!r}")
        values = np.array([int(value) for value in listed], np.uint64)
    if values.dtype.kind == "b":
        raise TypeError("ids must be whole numbers, got bool: index the 'label' column with it")
    return as_ids(values, "ids").astype(np.uint64)


def _looked_up(flat: Array, wanted: np.ndarray, backend: ModuleType) -> Array:
    """For ids that are small enough to index a table."""
    ids, is_wanted = as_pixels(flat).values, np.zeros(int(wanted.max(initial=0)) + 2, bool)
    is_wanted[wanted.view(np.int64)] = True
    is_wanted[0] = False
    listed, result = like(flat, is_wanted), library_of(backend).empty(len(ids), ids.dtype)
    backend.for_each(keep_if_listed, len(ids), (ids, listed, result), _ONE_ITEM)
    if flat.dtype.kind == "i" and is_raised(listed[:1]):
        as_ids(to_host(flat.min(keepdims=True)), "labels")
    return result.view(flat.dtype)


def paint_rows(labels: Array, values: np.ndarray, axes: Axes, device: str) -> Array:
    """Give each object the value at its row of `measure(labels)`. The background is 0."""
    layout = layout_of(labels.shape, axes)
    cost = cost_of_runs("Painting", layout, labels.size * values.itemsize)
    return _apply(partial(_repainted, values), labels, layout, device, cost, values.dtype)


def _repainted(values: np.ndarray, source: Any) -> Any:
    objects = source.objects_by_id()
    if objects.total != len(values):
        raise ValueError(f"the labels have changed: {objects.total} objects, and not {len(values)}")
    return objects.paint(values)


def _apply(
    rule: Callable[[Any], Any],
    image: Array,
    layout: Layout,
    device: str,
    cost: Cost,
    dtype: np.dtype | None = None,
) -> Array:
    """A rule takes an `ImageInMemory` or a `ChunkedImage`, finds its objects and paints them."""
    dtype = native(image.dtype) if dtype is None else dtype
    if is_lazy(image):
        from . import dask

        return dask.ChunkedImage(image, layout, checked_device(device)).apply(rule, dtype)

    def work(backend: ModuleType) -> Array:
        flat = layout.flatten(image, backend)
        if image.size == 0:
            return layout.unflatten(flat.astype(dtype), image)
        return rule(ImageInMemory(image, flat, layout, backend))

    return dispatch(work, image, device, cost)


def _enclosed(objects: Any, edges: tuple[int, ...], max_area: float | None = None) -> Array:
    """Whether each object stays off both ends of the axes `edges`, and is small enough."""
    layout, backend = objects.layout, objects.backend
    fields = choose_fields(len(layout.thick), area=max_area is not None, box=True)
    table, marks = objects.accumulate(fields), library_of(backend).zeros(objects.total, bool)
    if set(edges) <= set(layout.thick):  # on an axis of length 1, every object is at the edge
        lengths = (*(layout.shape[axis] * (axis in edges) for axis in layout.thick), 0, 0, 0)[:3]
        arguments = (table, fields, lengths, int(min(max_area or 0, layout.grid.size)), marks)
        backend.for_each(mark_enclosed, len(marks), arguments, _ONE_ITEM)
    return marks
