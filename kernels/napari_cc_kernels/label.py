"""Connected components."""

from collections.abc import Iterable
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .calling.arguments import as_dtype, flag, is_integer
from .calling.arrays import accept, like, to_backend, to_host
from .calling.axes import Axes, Layout, layout_of
from .calling.demand import run_by_run
from .calling.devices import checked_device, dispatcher
from .calling.lazy import chunked, is_lazy
from .calling.prepared import Form, Prepared, prepared
from .common.pixels import as_pixels
from .common.types import Array
from .tables.properties import chosen_properties
from .tables.request import Found, Request, empty_table, table_of
from .tables.stats import Stats, consecutive_ids

#: For each number of spatial axes, the neighbour counts and the steps that they allow.
NEIGHBOUR_COUNTS: dict[int, dict[int, int]] = {1: {}, 2: {4: 1, 8: 2}, 3: {6: 1, 18: 2, 26: 3}}

_INT32, _INT64 = np.dtype(np.int32), np.dtype(np.int64)


def label(
    image: Array,
    *,
    connectivity: int | None = None,
    by_value: bool = True,
    compact: bool = True,
    dtype: DTypeLike | None = None,
    axes: Axes = None,
    device: str = "auto",
) -> Array:
    """Give each connected object its own id.

    Parameters
    ----------
    image : array
        Of bool, integer or float dtype, on the host, on the GPU or chunked. Zero and NaN are
        background.
    connectivity : int, optional
        4 or 8 in 2D; 6, 18 or 26 in 3D; or, as in scikit-image, the most axes along which a
        neighbour may differ. By default all neighbours touch.
    by_value : bool
        Join only neighbours of equal value. With False, any two foreground neighbours join.
    compact : bool
        Number objects 1, 2, ... in raster order of their first pixels, frame after frame. With
        False, an id is the flat index of the object's first pixel plus 1.
    dtype : dtype, optional
        An integer dtype that holds every id. By default int32, or int64 when the ids need it.
    axes : int or sequence of int, optional
        The 1 to 3 spatial axes, by default all. Other axes hold independent frames.
    device : {"auto", "cpu", "cuda"}
        Where to compute. The result is the same.

    Returns
    -------
    labels : array
        Of the image's shape: NumPy for a host image, CuPy for a GPU image, Dask for a chunked one.

    Examples
    --------
    >>> label([[1, 0, 1], [0, 1, 0]], connectivity=4)
    array([[1, 0, 2],
           [0, 3, 0]], dtype=int32)
    """
    return _run(image, (connectivity, by_value, compact, dtype, axes, device, None), False)[0]


def label_with_stats(
    image: Array,
    *,
    properties: str | Iterable[str] | None = None,
    connectivity: int | None = None,
    by_value: bool = True,
    compact: bool = True,
    dtype: DTypeLike | None = None,
    axes: Axes = None,
    device: str = "auto",
) -> tuple[Array, Stats]:
    """Label objects and measure them, reading the image once.

    Parameters
    ----------
    image, connectivity, by_value, compact, dtype, axes, device
        As for `label`.
    properties : sequence of str, optional
        As for `measure`, but none that needs an intensity image.

    Returns
    -------
    labels : array
    stats : Stats
        Equal to ``measure(labels)``.

    Examples
    --------
    >>> labels, stats = label_with_stats([[1, 1, 0, 1]], properties=["area"])
    >>> dict(stats)
    {'label': array([1, 2]), 'area': array([2, 1])}
    """
    return _run(image, (connectivity, by_value, compact, dtype, axes, device, properties), True)


def connectivity_steps(connectivity: object, ndim: int) -> int:
    """The most axes along which two touching pixels may differ."""
    if connectivity is None:
        return ndim
    counts = NEIGHBOUR_COUNTS[ndim]
    if is_integer(connectivity):
        number = int(connectivity)  # type: ignore[call-overload]
        if number in counts or 1 <= number <= ndim:
            return counts.get(number, number)
    takes = ", ".join(map(str, [*counts, *range(1, ndim + 1)]))
    error = ValueError if is_integer(connectivity) else TypeError
    raise error(f"connectivity must be one of {takes} in {ndim}D, got {connectivity!r}")


class Plan(NamedTuple):
    layout: Layout
    steps: int
    by_value: bool
    compact: bool
    dtype: np.dtype | None
    properties: frozenset[str] | None  # None for no table
    device: str


def _run(image: Array, options: tuple[Any, ...], has_table: bool) -> tuple[Array, Any]:
    image = accept(image, "image")
    if is_lazy(image):
        return chunked("label").label(image, _plan(Form.of(image), options, has_table))
    return prepared(_prepare, image, options, has_table)(image)


def _plan(form: Form, options: tuple[Any, ...], has_table: bool) -> Plan:
    connectivity, by_value, compact, dtype, axes, device, properties = options
    layout = layout_of(form.shape, axes)
    return Plan(
        layout,
        connectivity_steps(connectivity, len(layout.spatial)),
        flag("by_value", by_value) and form.dtype.kind != "b",
        flag("compact", compact),
        None if dtype is None else as_dtype("dtype", dtype, "iu", "an integer dtype"),
        chosen_properties(properties, len(layout.spatial)) if has_table else None,
        checked_device(device),
    )


def _prepare(form: Form, options: tuple[Any, ...], has_table: bool) -> Prepared:
    plan = _plan(form, options, has_table)
    request = Request(plan.properties or frozenset(), plan.layout)
    needs_first = not plan.compact or (has_table and bool(plan.layout.framing))
    fields = request.fields(first=needs_first) if has_table or needs_first else None
    demand = run_by_run("Labelling", plan.layout, form.size * (plan.dtype or _INT32).itemsize)
    return dispatcher(
        lambda backend: partial(_label, plan, request, fields, backend), form, plan.device, demand
    )


def _label(
    plan: Plan, request: Request, fields: Any, backend: ModuleType, image: Array
) -> tuple[Array, Any]:
    """The labels and their `Stats`, if planned. Objects are tallied if there are `fields`."""
    layout, grid, stats = plan.layout, plan.layout.grid, None
    if image.size == 0:
        labels = like(image, np.zeros(image.shape, plan.dtype or _INT32))
        return labels, empty_table(request)

    pixels = as_pixels(layout.stack(image, backend))
    objects = backend.label.connect(pixels, grid, plan.steps, plan.by_value)
    if fields is not None:
        request.require(objects.total, 0 if backend.ON_GPU else 4 * image.size)
        table = to_host(backend.tally.tally(objects, fields))

    if plan.compact:
        surely_fits = plan.dtype is None and image.size < 2**31  # which spares a wait for the GPU
        dtype = _INT32 if surely_fits else label_dtype(plan.dtype, objects.total)
        painted = backend.paint.paint(objects, None, dtype)
    else:
        ids = layout.flat_index(table[fields.first]) + 1
        dtype = label_dtype(plan.dtype, int(ids.max(initial=0)))
        painted = backend.paint.paint(objects, to_backend(ids, backend), dtype)

    if plan.properties is not None:
        ids = consecutive_ids(objects.total) if plan.compact else ids
        frames = table[fields.first] // (grid.size // grid.frames) if layout.framing else None
        stats = table_of(request, Found(backend, objects, painted, ids, frames), fields, table)
    return layout.unstack(painted, image), stats


def label_dtype(asked: np.dtype | None, largest: int) -> np.dtype:
    if asked is None:
        return _INT32 if largest < 2**31 else _INT64
    if largest > np.iinfo(asked).max:
        raise ValueError(
            f"dtype must hold the largest id, {largest:,}, but {asked} stops at "
            f"{np.iinfo(asked).max:,}: pass a wider dtype or leave it out"
        )
    return asked
