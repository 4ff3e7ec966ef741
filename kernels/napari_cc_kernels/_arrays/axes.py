"""Spatial axes and frames: any array as a stack of 3D frames, and back."""

import math
from collections.abc import Iterable
from types import ModuleType
from typing import NamedTuple

import numpy as np

from .._base.cache import cached_plan
from .._base.types import Array, Grid
from .arguments import as_tuple, is_integer
from .kinds import like, to_backend

type Axes = int | Iterable[int] | None


def spatial_axes(axes: Axes, ndim: int, name: str = "axes") -> tuple[int, ...]:
    """Check `axes` for an array of `ndim` dimensions; return them non-negative, in their order."""
    if ndim == 0:
        raise ValueError("the image must have at least one axis, got a single value")
    if axes is None:
        if ndim > 3:
            raise ValueError(
                f"axes is needed for a {ndim}D array: pass its 1 to 3 spatial axes, such as "
                f"axes={tuple(range(ndim - 3, ndim))} for volumes or "
                f"axes={tuple(range(ndim - 2, ndim))} for planes"
            )
        return tuple(range(ndim))
    return _in_range(axis_numbers(axes, name), ndim, name)


@cached_plan
def _in_range(axes: tuple[int, ...], ndim: int, name: str) -> tuple[int, ...]:
    if not all(-ndim <= axis < ndim for axis in axes):
        raise ValueError(
            f"{name} must lie between {-ndim} and {ndim - 1} for a {ndim}D array, got {axes!r}"
        )
    result = tuple(axis % ndim for axis in axes)
    if len(set(result)) < len(result):
        raise ValueError(f"{name} must name each axis once, got {axes!r}")
    return result


def axis_numbers(axes: object, name: str = "axes") -> tuple[int, ...]:
    """The part of checking `axes` that needs no array."""
    listed = as_tuple(axes)
    if not all(map(is_integer, listed)):
        raise TypeError(f"{name} must be an integer or a sequence of integers, got {axes!r}")
    if not 1 <= len(listed) <= 3:
        raise ValueError(f"{name} must name 1 to 3 spatial axes, got {axes!r}")
    return tuple(map(int, listed))


def shared_axes(
    image: tuple[int, ...], labels: tuple[int, ...], axes: Axes
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """From two shapes, the image's axes that the labels have too, and its spatial axes.

    The labels may lack the image's first axes, its last, or all that are not spatial.
    """
    every = tuple(range(len(image)))
    spatial = () if axes is None else spatial_axes(axes, len(image))
    fitting = {
        each
        for each in (every[: len(labels)], every[-len(labels) :], tuple(sorted(spatial)))
        if tuple(image[axis] for axis in each) == labels and set(spatial) <= set(each)
    }
    if not fitting:
        raise ValueError(
            f"labels must have the image's shape {image}, or that without its channel axes, "
            f"got {labels}"
        )
    if len(fitting) > 1:
        raise ValueError(
            f"labels of shape {labels} fit an image of shape {image} in more than one way: "
            "pass the image's spatial axes as axes, or put its channels last"
        )
    [shared] = fitting
    return shared, spatial or tuple(shared[axis] for axis in spatial_axes(None, len(labels)))


class Layout(NamedTuple):
    """The order in which kernels go through an array: frames, then space, then any channels."""

    shape: tuple[int, ...]
    framing: tuple[int, ...]
    spatial: tuple[int, ...]
    channel_axes: tuple[int, ...]  # only for kernels that take the channels of a pixel together
    order: tuple[int, ...]  # those three in a row
    back: tuple[int, ...] | None  # the transposition that undoes `order`, or None if none is needed
    thick: tuple[int, ...]  # the spatial axes that are not of length 1
    grid: Grid  # of the frames and the thick axes

    def flatten(self, array: Array, backend: ModuleType) -> Array:
        """Return `array` on `backend`, in this order and flat."""
        return to_backend(self.transposed(array), backend).ravel()

    def flat_slice(self, array: Array, backend: ModuleType, start: int, stop: int) -> Array:
        """`flatten(array, backend)[start:stop]`, without copying much more than that."""
        rows = self.transposed(array).squeeze()
        row = rows.size // len(rows)
        first, last = start // row, -(-stop // row)
        return to_backend(rows[first:last], backend).ravel()[start - first * row :][: stop - start]

    def unflatten(self, flat: Array, source: Array) -> Array:
        """Undo `flatten`, giving the kind of array that `source` is."""
        if self.back is None:
            return like(source, flat).reshape(self.shape)
        return like(source, flat).reshape(self.lengths(self.order)).transpose(self.back)

    def transposed(self, array: Array) -> Array:
        return array if self.back is None else array.transpose(self.order)

    def flat_index(self, in_grid: np.ndarray) -> np.ndarray:
        """Turn flat positions in the grid into flat positions in the array."""
        if self.back is None:
            return in_grid
        position = np.unravel_index(in_grid, self.lengths(self.order))
        return np.ravel_multi_index([position[i] for i in self.back], self.shape)

    @property
    def full_grid(self) -> Grid:
        """The grid with its spatial axes of length 1 left in place."""
        return Grid(self.grid.frames, *(1, 1, *self.lengths(self.spatial))[-3:])

    @property
    def channels(self) -> int:
        return math.prod(self.lengths(self.channel_axes))

    def lengths(self, axes: tuple[int, ...]) -> tuple[int, ...]:
        return tuple([self.shape[axis] for axis in axes])


def layout_of(
    shape: tuple[int, ...], axes: Axes, *, channels: bool = False, order: Iterable[int] = ()
) -> Layout:
    """Axes keep their `order`, by default the array's, within each of a layout's three groups.

    With `channels`, the axes that follow the last spatial one stay last, which spares a copy.
    """
    return _layout(shape, spatial_axes(axes, len(shape)), channels, tuple(order))


@cached_plan
def _layout(
    shape: tuple[int, ...], spatial: tuple[int, ...], channels: bool, order: tuple[int, ...]
) -> Layout:
    every = tuple(range(len(shape)))
    order = order or every
    spatial = tuple(sorted(spatial, key=order.index))
    after = order[order.index(spatial[-1]) + 1 :] if channels else ()
    framing = tuple(axis for axis in order if axis not in spatial + after)
    order, thick = framing + spatial + after, tuple(axis for axis in spatial if shape[axis] != 1)
    depth, height, width = [1, 1, 1, *(shape[axis] for axis in thick)][-3:]
    grid = Grid(math.prod(shape[axis] for axis in framing), depth, height, width)
    back = None if order == every else tuple(map(order.index, every))
    return Layout(shape, framing, spatial, after, order, back, thick, grid)
