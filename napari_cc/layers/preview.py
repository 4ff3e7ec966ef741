"""A passing layer that shows a result for the part of an image that is in view."""

from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer
from napari.utils.colormaps import CyclicLabelColormap

from napari_cc_kernels import Region

from .geometry import displayed_axes, pixel_at, place, placement_of
from .results import DISPLAY_ONLY, Picture, insert_unselected, looks_like

#: Of a larger view, only this much around its centre is previewed.
_MOST_PIXELS = 2**22
#: That part moves in steps of this fraction of itself, so that a small pan needs no new preview.
_STEPS = 8


def visible_region(viewer: ViewerModel, layer: Layer) -> Region | None:
    """The layer's pixels in the current slice, or None if the slice misses it."""
    dims, shape = viewer.dims, layer.level_shapes[0][: layer.ndim]
    displayed = displayed_axes(viewer, layer)
    world = np.array(dims.point)
    world[list(dims.displayed)] = viewer.scene.camera.center[-len(dims.displayed) :]
    centre = pixel_at(viewer, layer, world.tolist())
    sides = np.where(np.isin(range(layer.ndim), displayed), shape, 1)
    if np.any((sides != shape) & ((centre < 0) | (centre >= shape))):
        return None
    while sides.prod(dtype=float) > _MOST_PIXELS:
        sides[sides.argmax()] //= 2
    step = np.maximum(sides // _STEPS, 1)
    starts = ((centre - sides // 2) // step * step).clip(0, shape - sides)
    return tuple(map(slice, starts.tolist(), (starts + sides).tolist()))


class PreviewLayer:
    """Labels are drawn as outlines, so that they show against the labels they came from."""

    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = viewer
        self.layer: Layer | None = None
        self._kind: object = None

    def show(self, source: Layer, region: Region, picture: Picture) -> None:
        placement = placement_of(source, [part.start for part in region])
        kind = (source, picture.is_labels, picture.same_values, picture.data.dtype)
        if self.layer is not None and kind == self._kind:
            place(self.layer, placement)
            self.layer.data = picture.data
            if not (picture.is_labels or picture.same_values):
                self.layer.reset_contrast_limits_range()
                self.layer.reset_contrast_limits()
            return
        self.remove()
        options: dict[str, Any] = {"blending": "translucent"}
        if picture.is_labels:
            colours = CyclicLabelColormap(colors=["transparent", "yellow"])  # a direct one compiles
            options = {"colormap": colours, "opacity": 1}
        options |= {"name": f"{source.name} (preview)", "metadata": {DISPLAY_ONLY: True}}
        layer = looks_like(source, picture, placement | options)
        if picture.is_labels:
            layer.contour, layer.editable = 1, False
        pictures = [each for each in self._viewer.layers if isinstance(each, Image | Labels)]
        insert_unselected(self._viewer, self._viewer.layers.index(pictures[-1]) + 1, layer)
        self.layer, self._kind = layer, kind

    def remove(self) -> None:
        layer, self.layer, self._kind = self.layer, None, None
        if layer is not None and layer in self._viewer.layers:
            self._viewer.layers.remove(layer)
