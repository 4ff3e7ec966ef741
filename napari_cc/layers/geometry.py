"""Where a layer lies in the world, and how large its pixels are."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer

from .source import axis_names

#: Layer attributes, each with an event of the same name.
PLACEMENT = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")
#: So far out that a translation costs a direction no digits.
_FAR = 2.0**50


def placement_of(source: Layer | None, origin: Sequence[float] | None = None) -> dict[str, Any]:
    """Keyword arguments that put a new layer on `source`, with its first pixel on `origin`."""
    if source is None:
        return {}
    placement = {name: getattr(source, name) for name in PLACEMENT}
    placement["axis_labels"] = axis_names(source) or source.axis_labels  # perhaps its file's
    if origin is not None:
        placement["translate"] = source.affine.inverse(source.data_to_world(origin))
    return placement | {"affine": source.affine.affine_matrix.copy()}


def placement_across(source: Layer | None, axis: int | None) -> dict[str, Any]:
    """As `placement_of`, for a layer with one pixel on `axis` that spans the whole source there."""
    if source is None or axis is None:
        return placement_of(source)
    stretch = np.where(np.arange(source.ndim) == axis, source.level_shapes[0][axis], 1)
    return stretched(source, np.zeros(source.ndim), stretch)


def stretched(source: Layer, start: np.ndarray, stretch: np.ndarray) -> dict[str, Any]:
    """Put a layer on `source` from its pixel `start`, with pixels `stretch` times as large."""
    return placement_of(source, start + (stretch - 1) / 2) | {"scale": source.scale * stretch}


def place(output: Layer, placement: dict[str, Any]) -> None:
    for name, value in placement.items():
        if not np.array_equal(getattr(output, name), value):  # each change redraws the layer
            setattr(output, name, value)


def to_world(layer: Layer) -> np.ndarray:
    """The homogeneous matrix from a layer's full-resolution pixels to the world."""
    origin, *far = (
        np.array(layer.data_to_world(point))
        for point in _FAR * np.eye(layer.ndim + 1, k=-1)[:, :-1]
    )
    matrix = np.eye(layer.ndim + 1)
    matrix[:-1, :-1], matrix[:-1, -1] = (np.array(far) - origin).T / _FAR, origin
    return matrix


def _factors(units: Sequence[Any], others: Sequence[Any] | None) -> np.ndarray:
    """From each unit to the other on its axis. As in napari, units that do not fit are ignored."""
    pairs = list(zip(units, (others or units)[-len(units) :], strict=True))
    fit = all(unit.is_compatible_with(other) for unit, other in pairs)
    return np.array([(1.0 * unit).m_as(other) if fit else 1.0 for unit, other in pairs])


def pixels_to_pixels(source: Layer, target: Layer) -> np.ndarray:
    """The homogeneous matrix between two layers' pixels, on the last axes, which they share."""
    ndim = min(source.ndim, target.ndim)
    first, second = (to_world(layer)[-ndim - 1 :, -ndim - 1 :] for layer in (source, target))
    first[:-1] *= _factors(source.units[-ndim:], target.units)[:, None]
    return np.linalg.solve(second, first)


def pixel_at(viewer: ViewerModel, layer: Layer, point: Sequence[float]) -> np.ndarray:
    """The layer's pixel at a point of the viewer's world."""
    own = np.array(point[-layer.ndim :]) / _factors(layer.units, viewer.layers.extent.units)
    return np.rint(layer.world_to_data(own)).astype(np.int64)


def point_of(viewer: ViewerModel, layer: Layer, pixel: Sequence[float]) -> np.ndarray:
    """Where a pixel lies in the viewer's world, on the layer's axes."""
    return layer.data_to_world(pixel) * _factors(layer.units, viewer.layers.extent.units)


def displayed_axes(viewer: ViewerModel, layer: Layer) -> list[int]:
    offset = viewer.dims.ndim - layer.ndim
    order = [axis - offset for axis in viewer.dims.order if axis >= offset]
    return sorted(order[-viewer.dims.ndisplay :])


def look_at(
    viewer: ViewerModel, layer: Layer, pixel: Sequence[float], keep: int | None = None
) -> None:
    """Go to a pixel's slice, on every axis but `keep`, and put it in the middle of the view."""
    dims, point = viewer.dims, np.array(viewer.dims.point, float)
    kept = np.arange(layer.ndim) == keep
    point[-layer.ndim :] = np.where(kept, point[-layer.ndim :], point_of(viewer, layer, pixel))
    dims.set_point(dims.not_displayed, point[list(dims.not_displayed)].tolist())
    viewer.scene.camera.center = point[list(dims.displayed)].tolist()


class PixelSize(NamedTuple):
    spacing: tuple[float, ...]
    unit: str | None  # None if the layer has a scale but no unit of length
    is_square: bool = True  # False under a shear, where sizes do not follow from the spacing

    @property
    def is_trivial(self) -> bool:
        return self.unit is None and set(self.spacing) <= {1}


def pixel_size(layer: Layer, axes: Sequence[int]) -> PixelSize:
    """The length of a step along each of `axes`, in the unit of the last."""
    axes = [axis % layer.ndim for axis in axes]
    units = [layer.units[axis] for axis in axes]
    steps = to_world(layer)[:-1, list(axes)]
    unit = None
    if units and all(each.is_compatible_with("m") for each in units):
        steps[list(axes)] *= np.array([[(1 * each).m_as(units[-1])] for each in units])
        unit = f"{units[-1]:~}" if f"{units[-1]:~}".isalpha() else str(units[-1]).replace("_", "")
    # Rounded, so that a rotation or a change of unit leaves 0.5 as 0.5.
    lengths = np.linalg.norm(steps, axis=0)
    square = np.allclose((steps / lengths).T @ (steps / lengths), np.eye(len(axes)), atol=1e-6)
    return PixelSize(tuple(float(f"{n:.14g}") for n in lengths), unit, square)
