"""Where crops go in the world: one on its source, a gallery beside it."""

import math
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer, Points

from ..analysis.tools.gallery import Gallery
from .geometry import look_at, point_of, to_world
from .source import axis_names

#: napari shows a point in one slice only, so names are repeated in each, up to this many.
_MOST_NAMES = 100_000


def beside(source: Layer, *, resized: bool) -> dict[str, Any]:
    """Resized crops have no pixel size in common, so theirs is given no unit."""
    low, high = source.extent.world
    return {
        "scale": (1, *np.linalg.norm(to_world(source)[:-1, :-1], axis=0)),
        "translate": (0, *low[:-1], high[-1] + 0.1 * (high[-1] - low[-1])),
        "units": None if resized else ("pixel", *source.units),
        "axis_labels": ("crop", *(axis_names(source) or source.axis_labels)),
    }


def names_layer(gallery: Gallery, names: list[str], ndim: int, options: dict[str, Any]) -> Points:
    """`ndim` is that of the gallery's layer."""
    depths = gallery.pages.shape[1 : ndim - 2]
    slices = np.array([*np.ndindex(depths)], int).reshape(math.prod(depths), len(depths))
    if len(slices) * len(names) > _MOST_NAMES:
        slices = np.array([depths], int) // 2
    corners = gallery.corners.repeat(len(slices), axis=0)
    points = np.hstack([corners[:, :1], np.tile(slices, (len(names), 1)), corners[:, 1:] - 0.5])
    text = {"string": "name", "anchor": "upper_left", "size": 9, "color": "yellow"}
    features = {"name": np.repeat([name.removeprefix("label ") for name in names], len(slices))}
    unseen = {"face_color": "transparent", "border_color": "transparent", "size": 0}
    layer = Points(points, **unseen, features=features, text=text, **options)
    layer.editable = False
    return layer


def show_first_page(viewer: ViewerModel, layer: Layer) -> None:
    shape = layer.level_shapes[0][: layer.ndim]
    look_at(viewer, layer, [0, *(shape[1:] // 2)])
    sides = np.abs(point_of(viewer, layer, shape) - point_of(viewer, layer, 0 * shape))[-2:]
    viewer.scene.camera.zoom = 0.9 * (np.array(viewer.canvas.size) / sides).min()
