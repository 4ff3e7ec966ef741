"""Measurements of objects. `properties.py` declares each of them."""

from collections.abc import Iterable, Mapping, Sequence
from types import ModuleType

from numpy.typing import DTypeLike

from .._arrays.axes import Axes, layout_of, spatial_axes
from .._arrays.devices import checked_device, dispatch
from .._arrays.kinds import accept, is_lazy, require_one_gpu, to_host
from .._base.types import Array
from ..label.objects import components, cost_of_runs
from ..label.plan import consecutive_ids, no_labels, paint_labels, plan_labelling
from .by_id import objects_by_id
from .stats import Stats
from .table import Request, calibration_for, chosen_properties, no_objects, table_of

_GROUP_ONE_PIXEL, _REDUCE_ONE_PIXEL = 0.5, 1.5  # nanoseconds, roughly


def measure(
    labels: Array,
    intensity: Array | Mapping[str, Array] | None = None,
    *,
    properties: str | Iterable[str] | None = None,
    spacing: float | Sequence[float] | None = None,
    unit: str | None = None,
    axes: Axes = None,
    device: str = "auto",
) -> Stats:
    """Measure each object of a label image.

    An object is all the pixels that share an id within one frame, connected or not. Memory does
    not depend on how large the ids are.

    Parameters
    ----------
    labels : array
        Ids are whole and not negative, in any dtype. Zero and NaN are background.
    intensity : array, or mapping of names to arrays, optional
        Of the labels' shape, perhaps with a last axis of channels. It adds ``intensity_mean``,
        ``_min``, ``_max``, ``_sum`` and ``_std``, or those of them that `properties` names. Names
        and channel numbers end the columns' names, after a "-".
    properties : sequence of str, optional
        What to measure, by default "area", "bbox" and "centroid". The manual's page on measuring
        lists all, and so does the error for an unknown name. Ids and frames are always given.
    spacing : float or sequence of float, optional
        The pixel size, for all of `axes` or for each. It adds columns whose names end in the unit.
    unit : str, optional
        That of `spacing`, such as "um". By default "units".
    axes : int or sequence of int, optional
        The 1 to 3 spatial axes, by default all. Other axes hold independent frames.
    device : {"auto", "cpu", "cuda"}
        Where to compute. The result is the same.

    Returns
    -------
    Stats

    Examples
    --------
    >>> stats = measure([[7, 7, 0], [0, 0, 2]], [[1, 2, 3], [4, 5, 6]], spacing=0.5, unit="um")
    >>> stats["label"], stats["area_um2"], stats["intensity_mean"]
    (array([2, 7]), array([0.25, 0.5 ]), array([6. , 1.5]))
    """
    labels = accept(labels, "labels")
    spatial = spatial_axes(axes, labels.ndim)
    layout, images = layout_of(labels.shape, spatial), _images(intensity, labels.shape)
    require_one_gpu([labels, *images.values()], "labels and intensity")
    chosen = chosen_properties(properties, len(spatial), intensity=bool(images))
    request = Request(chosen, layout, images, calibration_for(spacing, unit, spatial))
    fields, device = request.fields(), checked_device(device)
    if labels.size == 0:
        return no_objects(request)[0]
    if is_lazy(labels) or any(map(is_lazy, images.values())):
        from . import dask

        return dask.measure_chunks(labels, request, device)

    def work(backend: ModuleType) -> Stats:
        objects = objects_by_id(labels, layout, backend)
        objects.require(request.bytes_per_object(fields), paints=False)
        table = to_host(objects.accumulate(fields))
        sums = request.sums(fields, table, objects=objects, labels=objects.flat)
        return table_of(request, sums, objects.ids, objects.frames)

    per_pixel = _GROUP_ONE_PIXEL + (not request.is_basic) * _REDUCE_ONE_PIXEL * (1 + len(images))
    return dispatch(work, labels, device, cost_of_runs("Measuring", layout, 0, per_pixel))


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
    image = accept(image, "image")
    plan = plan_labelling(image, connectivity, by_value, compact, dtype, axes, device)
    layout = plan.layout
    request = Request(chosen_properties(properties, len(layout.spatial)), layout, {})
    fields = request.fields(first=not plan.compact or bool(layout.framing))
    if is_lazy(image):
        from . import dask

        return dask.label_and_measure(image, plan, request, device)

    def work(backend: ModuleType) -> tuple[Array, Stats]:
        if image.size == 0:
            return no_labels(image, plan), no_objects(request)[0]
        objects = components(image, layout, plan.adjacency, backend)
        objects.require(request.bytes_per_object(fields))
        table = to_host(objects.accumulate(fields))
        ids = None if plan.compact else plan.ids(table[fields.first])
        labels = paint_labels(objects, plan, ids)  # a GPU paints while the table is made
        sums = request.sums(fields, table, objects=objects, labels=labels)
        stats = table_of(request, sums, consecutive_ids(objects.total) if ids is None else ids)
        return layout.unflatten(labels, image), stats

    return dispatch(work, image, device, plan.cost)


def _images(intensity: Array, shape: tuple[int, ...]) -> dict[str, Array]:
    """By the suffix of their columns. The name "" adds none."""
    if intensity is None:
        return {}
    images = {}
    for name, value in intensity.items() if isinstance(intensity, Mapping) else [("", intensity)]:
        image = images[f"-{name}" if name != "" else ""] = accept(value, "intensity")
        if shape not in (image.shape, image.shape[:-1]):
            raise ValueError(
                f"intensity must have the labels' shape {shape}, or that and a last axis of "
                f"channels, got {image.shape}"
            )
    return images
