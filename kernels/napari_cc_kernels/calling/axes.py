"""Spatial axes and frames: any array as a stack of 3D frames, and back."""

import math
from collections.abc import Iterable
from functools import lru_cache
from types import ModuleType
from typing import NamedTuple

import numpy as np

from ..common.types import Array, Grid
from .arguments import as_tuple, is_integer
from .arrays import like, to_backend

type Axes = int | Iterable[int] | None


def spatial_axes(axes: Axes, ndim: int, name: str = "axes") -> tuple[int, ...]:
    """Check `axes` for an array of `ndim` dimensions; return them non-negative, in their order."""
    if type(axes) is int or (type(axes) is tuple and set(map(type, axes)) == {int}):
        return _remembered_axes(axes, ndim, name)
    return _spatial_axes(axes, ndim, name)


def _spatial_axes(axes: Axes, ndim: int, name: str) -> tuple[int, ...]:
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
    listed = axis_numbers(axes, name)
    if not all(-ndim <= axis < ndim for axis in listed):
        raise ValueError(
            f"{name} must lie between {-ndim} and {ndim - 1} for a {ndim}D array, got {axes!r}"
        )
    result = tuple(axis % ndim for axis in listed)
    if len(set(result)) < len(result):
        raise ValueError(f"{name} must name each axis once, got {axes!r}")
    return result


_remembered_axes = lru_cache(maxsize=256)(_spatial_axes)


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
    """How an array's axes map to a `Grid`. All axis lists are in the array's order."""

    shape: tuple[int, ...]
    spatial: tuple[int, ...]
    thick: tuple[int, ...]  # the spatial axes of the grid: those of length 1 are left out
    framing: tuple[int, ...]  # the other axes
    order: tuple[int, ...] | None  # framing + spatial, or None if the array is that way already
    grid: Grid

    def stack(self, array: Array, backend: ModuleType) -> Array:
        """Return `array` on `backend`, contiguous and in the shape of the grid."""
        moved = array if self.order is None else array.transpose(self.order)
        return to_backend(moved, backend).reshape(self.grid)

    def unstack(self, stack: Array, source: Array) -> Array:
        """Undo `stack`, giving the kind of array that `source` is."""
        stack = like(source, stack)
        if self.order is None:
            return stack.reshape(self.shape)
        return stack.reshape(self.lengths(self.order)).transpose(np.argsort(self.order).tolist())

    def flat_index(self, in_grid: np.ndarray) -> np.ndarray:
        """Turn flat positions in the grid into flat positions in the array."""
        if self.order is None:
            return in_grid
        position = np.unravel_index(in_grid, self.lengths(self.order))
        return np.ravel_multi_index([position[i] for i in np.argsort(self.order)], self.shape)

    @property
    def full_grid(self) -> Grid:
        """The grid with its spatial axes of length 1 left in place."""
        return Grid(self.grid.frames, *(1, 1, *self.lengths(self.spatial))[-3:])

    def lengths(self, axes: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(self.shape[axis] for axis in axes)


def layout_of(shape: tuple[int, ...], axes: Axes) -> Layout:
    return _layout(shape, spatial_axes(axes, len(shape)))


@lru_cache(maxsize=256)
def _layout(shape: tuple[int, ...], spatial: tuple[int, ...]) -> Layout:
    spatial = tuple(sorted(spatial))
    thick = tuple(axis for axis in spatial if shape[axis] != 1)
    framing = tuple(axis for axis in range(len(shape)) if axis not in spatial)
    order = framing + spatial
    depth, height, width = [1, 1, 1, *(shape[axis] for axis in thick)][-3:]
    grid = Grid(math.prod(shape[axis] for axis in framing), depth, height, width)
    in_order = order == tuple(range(len(shape)))
    return Layout(shape, spatial, thick, framing, None if in_order else order, grid)
