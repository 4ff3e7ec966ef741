"""The checked arguments of a labelling, and the ids that follow from them."""

from typing import NamedTuple

import numpy as np

from .._arrays.arguments import as_dtype, flag, is_integer
from .._arrays.axes import Axes, Layout, layout_of
from .._arrays.devices import Cost, checked_device
from .._arrays.kinds import like, to_backend
from .._base.types import Array
from .._cpu.pool import for_slices
from .objects import Adjacency, Objects, cost_of_runs

#: For each number of spatial axes, the neighbour counts and the steps that they allow.
NEIGHBOUR_COUNTS: dict[int, dict[int, int]] = {1: {}, 2: {4: 1, 8: 2}, 3: {6: 1, 18: 2, 26: 3}}

_INT32, _INT64 = np.dtype(np.int32), np.dtype(np.int64)


class Labelling(NamedTuple):
    layout: Layout
    adjacency: Adjacency
    compact: bool
    dtype: np.dtype | None

    @property
    def cost(self) -> Cost:
        output = self.layout.grid.size * (self.dtype or _INT32).itemsize
        return cost_of_runs("Labelling", self.layout, output)

    def ids(self, first: np.ndarray) -> np.ndarray:
        """From the position of each object's first pixel in the grid."""
        return consecutive_ids(len(first)) if self.compact else self.layout.flat_index(first) + 1


def plan_labelling(
    image: Array,
    connectivity: object,
    by_value: object,
    compact: object,
    dtype: object,
    axes: Axes,
    device: object,
) -> Labelling:
    layout = layout_of(image.shape, axes)
    steps = connectivity_steps(connectivity, len(layout.spatial))
    adjacency = Adjacency(steps, flag("by_value", by_value) and image.dtype.kind != "b")
    asked = None if dtype is None else as_dtype("dtype", dtype, "iu", "an integer dtype")
    checked_device(device)
    return Labelling(layout, adjacency, flag("compact", compact), asked)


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


def label_dtype(asked: np.dtype | None, largest: int) -> np.dtype:
    if asked is None:
        return _INT32 if largest < 2**31 else _INT64
    if largest > np.iinfo(asked).max:
        raise ValueError(
            f"dtype must hold the largest id, {largest:,}, but {asked} stops at "
            f"{np.iinfo(asked).max:,}: pass a wider dtype or leave it out"
        )
    return asked


def consecutive_ids(count: int) -> np.ndarray:
    """1 to `count`."""
    ids = np.empty(count, np.int64)
    for_slices(lambda part: np.copyto(ids[part], np.arange(part.start + 1, part.stop + 1)), ids)
    return ids


def paint_labels(objects: Objects, plan: Labelling, ids: np.ndarray | None = None) -> Array:
    """The flat label image on the objects' back end. `ids` are needed unless they are compact."""
    if plan.compact or ids is None:
        surely_fits = plan.dtype is None and plan.layout.grid.size < 2**31  # without counting
        return objects.numbered(_INT32 if surely_fits else label_dtype(plan.dtype, objects.total))
    dtype = label_dtype(plan.dtype, int(ids.max(initial=0)))
    return objects.numbered(dtype, to_backend(ids, objects.backend))


def no_labels(image: Array, plan: Labelling) -> Array:
    """For an empty image."""
    return like(image, np.zeros(image.shape, plan.dtype or _INT32))
