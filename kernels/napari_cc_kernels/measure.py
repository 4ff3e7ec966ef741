"""Measurements of the objects in a label image."""

from collections.abc import Iterable
from types import ModuleType

import numpy as np

from .calling.arrays import accept, to_host
from .calling.axes import Axes, layout_of
from .calling.demand import run_by_run
from .calling.devices import dispatch
from .common.pixels import as_pixels
from .common.types import Array
from .stats import Stats, build_stats, chosen_properties, fields_for, no_stats


def measure(
    labels: Array,
    *,
    properties: str | Iterable[str] | None = None,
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
    properties : sequence of {"area", "bbox", "centroid"}, optional
        What to measure, by default all three. Ids and frames are always given.
    axes : int or sequence of int, optional
        The 1 to 3 spatial axes, by default all. Other axes hold independent frames.
    device : {"auto", "cpu", "cuda"}
        Where to compute. The result is the same.

    Returns
    -------
    Stats

    Examples
    --------
    >>> stats = measure([[7, 7, 0], [0, 0, 2]])
    >>> stats["label"], stats["area"], stats["centroid-1"]
    (array([2, 7]), array([1, 2]), array([2. , 0.5]))
    """
    labels = accept(labels, "labels")
    layout = layout_of(labels.shape, axes)
    chosen = chosen_properties(properties)
    fields = fields_for(chosen, layout)

    def work(backend: ModuleType) -> Stats:
        if labels.size == 0:
            return no_stats(chosen, layout)
        stack = layout.stack(labels, backend)
        pixels, by_value = as_pixels(stack), stack.dtype.kind != "b"
        objects, frames, values = backend.measure.group(pixels, layout.grid, by_value)
        ids = as_ids(to_host(values).view(stack.dtype), "labels")
        table = to_host(backend.tally.tally(objects, fields))
        keys = (ids, to_host(frames) if layout.framing else None)
        return build_stats(chosen, layout, keys, fields, table)

    return dispatch(work, labels, device, run_by_run("Measuring", labels, layout, 0))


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
