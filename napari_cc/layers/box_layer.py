"""A Shapes layer of bounding boxes that suits the viewer's current view."""

from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Shapes

from ..analysis.boxes import Boxes
from .geometry import displayed_axes, pixel_at
from .results import DISPLAY_ONLY

#: napari needs about a second for this many.
MOST_SHAPES = 2000
_COLOUR = "yellow"
_LINE_ON_SCREEN, _LINE_TOLERANCE = 1.5, 1.45  # pixels, and the factor by which that may be off
_VIEW_EVENTS = ("point", "order", "ndisplay")
#: Corner numbers, with a bit for each displayed axis. A path loses edges where it doubles back;
#: this order draws all twelve.
_CORNERS = {2: (0, 1, 3, 2), 3: (0, 1, 3, 2, 0, 4, 5, 7, 6, 4, 5, 1, 3, 7, 6, 2)}


def vertices(boxes: Boxes, displayed: list[int]) -> np.ndarray:
    """For each box a rectangle, or with three `displayed` axes a wireframe, along pixel edges."""
    corners = np.array(_CORNERS[len(displayed)])
    points = boxes.starts[:, None, :].repeat(len(corners), axis=1).astype(float)
    for bit, axis in enumerate(reversed(displayed)):
        far = (corners >> bit & 1).astype(bool)
        points[:, far, axis] = boxes.stops[:, None, axis]
        points[:, :, axis] -= 0.5
    return points


class BoxLayer:
    """Holds every box while they are few. Past that it follows the slice, and its name says so."""

    def __init__(
        self, viewer: ViewerModel, name: str, ndim: int, placement: dict[str, Any]
    ) -> None:
        self._viewer = viewer
        self._boxes: Boxes | None = None
        self._drawn: tuple[list[int], object] | None = None
        self._coverage = self._warning = self._suffix = ""
        self._edge_width = 1.0
        self.layer = Shapes(
            ndim=ndim, name=name, opacity=1, metadata={DISPLAY_ONLY: True}, **placement
        )
        viewer.add_layer(self.layer)
        for event in _VIEW_EVENTS:
            getattr(viewer.dims.events, event).connect(self._draw)
        viewer.scene.camera.events.zoom.connect(self._keep_lines_visible)

    def close(self) -> None:
        for event in _VIEW_EVENTS:
            getattr(self._viewer.dims.events, event).disconnect(self._draw)
        self._viewer.scene.camera.events.zoom.disconnect(self._keep_lines_visible)

    def show(self, boxes: Boxes) -> None:
        self._boxes, self._drawn, self._warning = boxes, None, ""
        self._draw()

    def warn(self, warning: str) -> None:
        """Add `warning` to the layer's name until new boxes are shown."""
        self._warning = warning
        self._rename()

    def _draw(self) -> None:
        dims, layer, boxes = self._viewer.dims, self.layer, self._boxes
        if boxes is None or dims.ndim < layer.ndim:
            return
        displayed = displayed_axes(self._viewer, layer)
        hidden = [axis for axis in range(layer.ndim) if axis not in displayed]
        position = None
        if hidden and boxes.sizes(hidden).sum() > MOST_SHAPES:
            position = pixel_at(self._viewer, layer, dims.point)
        view = (displayed, None if position is None else position[hidden].tolist())
        if view == self._drawn:
            return
        turned = self._drawn is not None and self._drawn[0] != displayed
        self._drawn = view

        boxes = (
            boxes.in_every_slice(hidden) if position is None else boxes.in_slice(hidden, position)
        )
        notes = [] if position is None else ["this slice only"]
        if len(boxes.ids) > MOST_SHAPES:
            notes.append(f"largest {MOST_SHAPES:,} of {len(boxes.ids):,}")
            largest = np.argsort(-boxes.sizes(displayed), kind="stable")[:MOST_SHAPES]
            boxes = boxes.take(np.sort(largest))
        self._coverage = ", ".join(notes)
        self._fill(boxes, displayed)
        self._rename()
        if turned:  # the old boxes' half-pixel edges may have left a slider between two slices
            dims.current_step = dims.current_step

    def _fill(self, boxes: Boxes, displayed: list[int]) -> None:
        layer = self.layer
        layer.data = []
        self._keep_lines_visible()
        if len(boxes.ids):
            layer.add(
                list(vertices(boxes, displayed)),
                shape_type="rectangle" if len(displayed) == 2 else "path",
                edge_width=self._edge_width,
                edge_color=_COLOUR,
                face_color="transparent",
            )
        layer.features = {"label": boxes.ids}
        layer.editable = False

    def _keep_lines_visible(self) -> None:
        """napari's lines scale with the zoom, and vanish below one screen pixel."""
        pixel = self._viewer.scene.camera.zoom * np.abs(self.layer.scale[-2:]).min()
        width = _LINE_ON_SCREEN / pixel
        if not 1 / _LINE_TOLERANCE < width / self._edge_width < _LINE_TOLERANCE:
            self._edge_width = self.layer.edge_width = float(width)
            self.layer.refresh(thumbnail=False, extent=False)

    def _rename(self) -> None:
        notes = ", ".join(filter(None, [self._warning, self._coverage]))
        base = self.layer.name.replace(self._suffix, "")
        self._suffix = f" ({notes})" if notes else ""
        self.layer.name = base + self._suffix
