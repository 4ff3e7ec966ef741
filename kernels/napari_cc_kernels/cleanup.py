"""Fill holes and drop objects. All three paint a value for each object that labelling finds."""

from collections.abc import Iterable
from types import ModuleType
from typing import Any

import numpy as np

from .calling.arguments import as_tuple, flag, is_integer, is_number
from .calling.arrays import accept, elementwise, is_raised, library_of, like, to_backend, to_host
from .calling.axes import Axes, Layout, layout_of, spatial_axes
from .calling.demand import run_by_run
from .calling.devices import checked_device, dispatch
from .calling.lazy import chunked, is_lazy
from .common import memory
from .common.holes import check_walls, fill_pixel
from .common.per_pixel import keep_if_listed
from .common.pixels import as_pixels, unsigned_like
from .common.tally import Fields, choose_fields, mark_enclosed
from .common.types import Array, Grid
from .measure import as_ids, grouped

_VISIT_ONE_PIXEL = 1  # nanoseconds, roughly
#: From this many pixels, the CPU is quicker to paint runs than to look up each pixel.
_WORTH_GROUPING = 2**17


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
    if is_lazy(image):
        fill = chunked("cleanup").fill_holes
        return fill(image, layout, max_area, checked_device(device)) if image.size else image
    fields = choose_fields(len(layout.thick), area=max_area is not None, first=True, box=True)

    def work(backend: ModuleType) -> Array:
        stack = layout.stack(image, backend)
        if image.size == 0:
            return layout.unstack(stack.copy(), image)
        pixels = as_pixels(stack)
        gaps = backend.label.connect(pixels.inverted(), layout.grid, 1, False)
        if not backend.ON_GPU:  # the tally, and a few numbers for each gap
            size = 8 * (fields.rows + 4) * gaps.total + image.nbytes
            memory.require(size, f"Filling the {gaps.total:,} gaps of", image.shape)
        table = backend.tally.tally(gaps, fields)
        most = int(min(max_area or 0, image.size))
        is_hole = _enclosed(table, fields, layout, layout.spatial, backend, most)
        walls = table[fields.first][is_hole] - 1  # left of a hole's first pixel is its wall
        if len(walls) == 0:
            result = stack.copy()
        elif stack.dtype.kind == "b":
            result = paint_objects(gaps, is_hole, backend)
            elementwise(np.logical_or, result, result, stack.ravel())
        elif stack.dtype.kind != "f" and backend.runs.is_mask(pixels, layout.grid):
            result = paint_objects(gaps, is_hole * pixels.values[walls[:1]], backend)
            elementwise(np.bitwise_or, result, result, pixels.values)
        else:
            result = _fill_with_ids(pixels.values, gaps, is_hole, walls, layout.grid, backend)
        return layout.unstack(result.view(stack.dtype), image)

    return dispatch(
        work,
        image,
        device,
        run_by_run("Filling", layout, image.nbytes, 1.3 * _VISIT_ONE_PIXEL),
    )


def _fill_with_ids(
    image: Array, gaps: Any, is_hole: Array, walls: Array, grid: Grid, backend: ModuleType
) -> Array:
    numbers = (is_hole.cumsum() * is_hole).astype(np.uint16 if len(walls) < 2**16 else np.int64)
    holes = paint_objects(gaps, numbers, backend)
    if not backend.ON_GPU:
        memory.require(image.nbytes + 18 * len(walls), "Filling", grid.shape)
    proposed = np.zeros_like(image, shape=len(walls) + 1)
    proposed[1:] = image[walls]
    fills = (proposed, np.zeros_like(proposed, bool))
    strides = (1, grid.width * (grid.height > 1), grid.width * grid.height * (grid.depth > 1))
    result = np.empty_like(image)
    for_each = backend.pixelwise.for_each
    for_each(check_walls, len(image), (holes, image, strides, fills), _VISIT_ONE_PIXEL)
    for_each(fill_pixel, len(image), (holes, image, fills, result), _VISIT_ONE_PIXEL)
    return result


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
    if is_lazy(labels):
        clear = chunked("cleanup").clear_border
        return clear(labels, layout, edges, checked_device(device)) if labels.size else labels
    fields = choose_fields(len(layout.thick), box=True)

    def work(backend: ModuleType) -> Array:
        stack = layout.stack(labels, backend)
        if labels.size == 0:
            return layout.unstack(stack.copy(), labels)
        objects, _, values, ids = grouped(stack, layout.grid, backend)
        if len(ids) and (ids == ids[0]).all():
            objects = backend.label.connect(as_pixels(stack), layout.grid, 3, False)
            values = values[:1]
        stays = _enclosed(backend.tally.tally(objects, fields), fields, layout, edges, backend)
        return layout.unstack(
            paint_objects(objects, values * stays, backend).view(stack.dtype), labels
        )

    return dispatch(work, labels, device, run_by_run("Clearing", layout, labels.nbytes))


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
    layout = layout_of(labels.shape, -1)
    grid = Grid(1, 1, layout.grid.frames, layout.grid.width)
    if is_lazy(labels):
        keep = chunked("cleanup").keep_labels
        return keep(labels, wanted, renumber, checked_device(device))
    is_listed = labels.dtype.kind in "iu" and wanted.max(initial=0) < max(labels.size // 8, 2**12)

    def work(backend: ModuleType) -> Array:
        stack = layout.stack(labels, backend)
        if labels.size == 0:
            return layout.unstack(stack.copy(), labels)
        if is_listed and not renumber and (backend.ON_GPU or labels.size < _WORTH_GROUPING):
            return layout.unstack(_looked_up(stack, wanted, backend), labels)
        objects, *_, present = grouped(stack, grid, backend)
        stays = np.isin(present.astype(np.uint64), wanted)
        new_ids = ((stays.cumsum() if renumber else present) * stays).astype(stack.dtype)
        painted = paint_objects(objects, to_backend(new_ids, backend), backend)
        return layout.unstack(painted, labels)

    return dispatch(work, labels, device, run_by_run("Filtering", layout, labels.nbytes))


def _looked_up(stack: Array, wanted: np.ndarray, backend: ModuleType) -> Array:
    """For ids that are small enough to index a table."""
    ids, is_wanted = as_pixels(stack).values, np.zeros(int(wanted.max(initial=0)) + 2, bool)
    is_wanted[wanted.view(np.int64)] = True
    is_wanted[0] = False
    listed, result = like(stack, is_wanted), library_of(backend).empty(len(ids), ids.dtype)
    arguments = (ids, listed, result)
    backend.pixelwise.for_each(keep_if_listed, len(ids), arguments, 0.5 * _VISIT_ONE_PIXEL)
    if stack.dtype.kind == "i" and is_raised(listed[:1]):
        as_ids(to_host(stack.min(keepdims=True)), "labels")
    return result.view(stack.dtype)


def paint_rows(labels: Array, values: np.ndarray, axes: Axes, device: str) -> Array:
    """Give each object the value at its row of `measure(labels)`. The background is 0."""
    layout = layout_of(labels.shape, axes)
    if is_lazy(labels):
        return chunked("measure").repainted(labels, layout, lambda _: values, values.dtype, device)

    def work(backend: ModuleType) -> Array:
        stack = layout.stack(labels, backend)
        if labels.size == 0:
            return layout.unstack(stack.astype(values.dtype), labels)
        objects, *_, ids = grouped(stack, layout.grid, backend)
        if len(ids) != len(values):
            raise ValueError(f"the labels have changed: {len(ids)} objects, and not {len(values)}")
        return layout.unstack(paint_objects(objects, to_backend(values, backend), backend), labels)

    size = labels.size * values.itemsize
    return dispatch(work, labels, device, run_by_run("Painting", layout, size))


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


def _enclosed(
    table: Array,
    fields: Fields,
    layout: Layout,
    edges: tuple[int, ...],
    backend: ModuleType,
    most_area: int = 0,
) -> Array:
    """Whether each object stays off both ends of the axes `edges`, and is small enough."""
    marks = library_of(backend).zeros(table.shape[1], bool)
    if set(edges) <= set(layout.thick):  # on an axis of length 1, every object is at the edge
        lengths = (*(layout.shape[axis] * (axis in edges) for axis in layout.thick), 0, 0, 0)[:3]
        arguments = (table, fields, lengths, most_area, marks)
        backend.pixelwise.for_each(mark_enclosed, len(marks), arguments, _VISIT_ONE_PIXEL)
    return marks


def paint_objects(objects: Any, values: Array, backend: ModuleType) -> Array:
    """A stack in which each of `backend`'s objects has its value."""
    bits = to_backend(values.view(unsigned_like(values.dtype)), backend)
    return backend.paint.paint(objects, bits, bits.dtype).view(values.dtype)
