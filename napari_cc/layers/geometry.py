"""Where a layer lies in the world, and how large its pixels are."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer

from ..analysis.fitting import Calibration, PixelSize
from ..io.image_file import guessed_axes
from ..io.units import length_symbol
from .origin import origin_of
from .source import axis_names

#: Layer attributes, each with an event of the same name.
PLACEMENT = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")
#: In a result's metadata: the steps and the unit of its source's file, and its own plain scale.
_INHERITED = "napari-cc: pixel size"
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
    return placement | {
        "affine": source.affine.affine_matrix.copy(),
        "metadata": _inherited(source, 1),
    }


def placement_across(source: Layer | None, axis: int | None) -> dict[str, Any]:
    """As `placement_of`, for a layer with one pixel on `axis` that spans the whole source there."""
    if source is None or axis is None:
        return placement_of(source)
    stretch = np.where(np.arange(source.ndim) == axis, source.level_shapes[0][axis], 1)
    return stretched(source, np.zeros(source.ndim), stretch)


def stretched(source: Layer, start: np.ndarray, stretch: np.ndarray) -> dict[str, Any]:
    """Put a layer on `source` from its pixel `start`, with pixels `stretch` times as large."""
    placement = placement_of(source, start + (stretch - 1) / 2)
    return placement | {"scale": source.scale * stretch, "metadata": _inherited(source, stretch)}


def place(output: Layer, placement: dict[str, Any]) -> None:
    for name, value in placement.items():
        if name == "metadata":
            output.metadata.update(value)
        elif not np.array_equal(getattr(output, name), value):  # each change redraws the layer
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


def calibration_of(layer: Layer) -> Calibration | None:
    """The pixel size in the file of the layer, or of the one that it was made from."""
    if (origin := origin_of(layer)) is not None:
        return Calibration.of(origin.image, guessed_axes(origin.axes))
    steps, unit, _ = layer.metadata.get(_INHERITED) or ((), "", ())
    return Calibration(steps, unit) if len(steps) == layer.ndim else None


def _unscaled(layer: Layer) -> np.ndarray:
    """The layer's scale while the world's unit is the file's pixel, as napari opens it."""
    *_, scale = layer.metadata.get(_INHERITED) or [()]
    return np.array(scale if len(scale) == layer.ndim else [1.0] * layer.ndim)


def _inherited(source: Layer, stretch: np.ndarray | float) -> dict[str, Any]:
    """The metadata by which a layer with pixels `stretch` times as large knows their size."""
    if (calibration := calibration_of(source)) is None:
        return {}
    factors = (np.ones(source.ndim) * stretch).tolist()
    steps = (step and step * each for step, each in zip(calibration.steps, factors, strict=True))
    return {
        _INHERITED: (tuple(steps), calibration.unit, tuple((_unscaled(source) * stretch).tolist()))
    }


def pixel_size(layer: Layer, axes: Sequence[int]) -> PixelSize:
    """The layer's own, or its file's if the layer has not been given another."""
    axes = [axis % layer.ndim for axis in axes]
    own, calibration = _size_in_world(layer, axes), calibration_of(layer)
    stated = calibration and calibration.on(axes)
    if stated and own.unit is None and own.is_square:
        for plain in (_unscaled(layer)[axes], stated.spacing):
            if np.allclose(own.spacing, plain, rtol=1e-6, atol=0):
                return stated
    return own


def _size_in_world(layer: Layer, axes: list[int]) -> PixelSize:
    """The length of a step along each of `axes`, in the unit of the last."""
    units = [layer.units[axis] for axis in axes]
    steps = to_world(layer)[:-1, list(axes)]
    unit = None
    if units and all(each.is_compatible_with("m") and str(each) != "css_pixel" for each in units):
        steps[list(axes)] *= np.array([[(1 * each).m_as(units[-1])] for each in units])
        unit = length_symbol(str(units[-1])) or str(units[-1]).replace("_", "")
    # Rounded, so that a rotation or a change of unit leaves 0.5 as 0.5.
    lengths = np.linalg.norm(steps, axis=0)
    square = np.allclose((steps / lengths).T @ (steps / lengths), np.eye(len(axes)), atol=1e-6)
    return PixelSize(tuple(float(f"{n:.14g}") for n in lengths), unit, square)
