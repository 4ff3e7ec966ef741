"""Measurements of the objects in a label image."""

from collections.abc import Iterable, Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from .calling.arrays import accept, require_one_gpu, to_host
from .calling.axes import Axes, layout_of, spatial_axes
from .calling.demand import run_by_run
from .calling.devices import checked_device, dispatch
from .calling.lazy import chunked, is_lazy
from .common import memory
from .common.pixels import as_pixels
from .common.tally import Fields
from .common.types import Array, Grid
from .tables.properties import calibration_for, chosen_properties
from .tables.request import Found, Request, empty_table, table_of
from .tables.stats import Stats

_GROUP_ONE_PIXEL, _VISIT_ONE_PIXEL = 0.5, 1.5  # nanoseconds, roughly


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
        What to measure, by default "area", "bbox" and "centroid". Also "centroid_weighted",
        "equivalent_diameter_area", "extent", "axis_major_length", "axis_minor_length" and
        "touches_border"; in 2D "eccentricity", "orientation", "perimeter" and "circularity"; in 3D
        "surface_area" and "sphericity". Ids and frames are always given.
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
    fields = request.fields()
    if is_lazy(labels) or any(map(is_lazy, images.values())):
        return chunked("measure").measure(labels, request, checked_device(device))

    def work(backend: ModuleType) -> Stats:
        if labels.size == 0:
            return empty_table(request)
        found, tally = find_by_id(labels, request, fields, backend)
        return table_of(request, found, fields, tally)

    per_pixel = _GROUP_ONE_PIXEL + (not request.is_basic) * _VISIT_ONE_PIXEL * (1 + len(images))
    return dispatch(work, labels, device, run_by_run("Measuring", layout, 0, per_pixel))


def find_by_id(
    labels: Array, request: Request, fields: Fields, backend: ModuleType
) -> tuple[Found, np.ndarray]:
    """The objects of a label image, and their tally."""
    layout = request.layout
    stack = layout.stack(labels, backend)
    objects, frames, _, ids = grouped(stack, layout.grid, backend)
    request.require(len(ids))
    tally = to_host(backend.tally.tally(objects, fields))
    return Found(backend, objects, stack, ids, to_host(frames) if layout.framing else None), tally


def grouped(stack: Array, grid: Grid, backend: ModuleType) -> tuple[Any, Array, Array, np.ndarray]:
    """The objects of a label image, their frames and pixel values on `backend`, and their ids."""
    objects, frames, values = backend.measure.group(as_pixels(stack), grid, stack.dtype.kind != "b")
    # The ids, and what a caller makes of them: a few numbers for each object.
    memory.require(48 * len(values), f"Holding the {len(values):,} objects of", grid.shape)
    return objects, frames, values, as_ids(to_host(values).view(stack.dtype), "labels")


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


def as_ids(values: np.ndarray, name: str) -> np.ndarray:
    """The distinct values of a label image as int64, or as uint64 where only that holds them."""
    if values.min(initial=0) < 0:
        raise ValueError(f"{name} must hold no negative ids, got {values.min()}")
    if values.dtype.kind == "f":
        unfit = values[(values != np.floor(values)) | (values >= np.float64(2**63))]
        if len(unfit):
            raise ValueError(
                f"{name} must hold whole-number ids, got {unfit[0]}; "
                "to find the objects in an image, threshold it and call label"
            )
    too_wide = values.dtype == np.uint64 and values.max(initial=0) >= 2**63
    return values if too_wide else values.astype(np.int64)
