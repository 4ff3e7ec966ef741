"""A Shapes layer of bounding boxes that suits the viewer's current view."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from napari.components import ViewerModel
from napari.layers import Shapes

from ..analysis.boxes import Boxes
from .geometry import displayed_axes, pixel_at
from .results import DISPLAY_ONLY

#: Calls an action once the window has had a turn.
Later = Callable[[Callable[[], None]], None]

#: napari slows down with many shapes. Past this, the layer follows the view, with half as many.
MOST_SHAPES = 2000
_COLOURS = np.array([(1, 1, 0, 1), (0, 1, 1, 1)], float)  # yellow, and cyan if selected
_LINE_ON_SCREEN, _LINE_TOLERANCE = 1.5, 1.45  # pixels, and the factor by which that may be off
_VIEW_EVENTS = ("point", "order", "ndisplay")
#: Boxes are drawn this far around the view, in view widths, so that a small pan needs no others.
_MARGIN = 0.25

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


def compile_shapes() -> None:
    """napari compiles for seconds when it makes its first Shapes layer. Any thread can do that."""
    box = Boxes(np.ones(1), np.zeros((1, 3), int), np.ones((1, 3), int))
    for displayed, kind in [([1, 2], "rectangle"), ([0, 1, 2], "path")]:
        Shapes(ndim=3).add(list(vertices(box, displayed)), shape_type=kind)


class _Drawn(NamedTuple):
    displayed: list[int]
    position: list[int] | None  # on the other axes, if only one slice is drawn
    window: np.ndarray | None  # the corners of the part drawn, if not all
    crowded: bool  # some boxes within that part are left out


class BoxLayer:
    """Holds every box while they are few. Past that it follows the view, and its name says so."""

    def __init__(
        self, viewer: ViewerModel, name: str, ndim: int, placement: dict[str, Any]
    ) -> None:
        self._viewer = viewer
        self._ids = self._rows = self._selected = np.empty(0, np.int64)
        self._boxes: Boxes | None = None  # with rows of the table for ids
        self._drawn: _Drawn | None = None
        self._coverage = self._warning = self._suffix = ""
        self._edge_width = 1.0
        options = {"name": name, "opacity": 1, "metadata": {DISPLAY_ONLY: True}}
        self.layer = Shapes(ndim=ndim, **placement | options)
        viewer.add_layer(self.layer)
        dims, camera = viewer.dims.events, viewer.scene.camera.events
        self._connections = [(getattr(dims, event), self._draw) for event in _VIEW_EVENTS]
        self._connections += [(camera.zoom, self._keep_lines_visible)]
        self._connections += [(camera.zoom, self._draw), (camera.center, self._draw)]
        for event, callback in self._connections:
            event.connect(callback)

    def close(self) -> None:
        self._boxes = None
        for event, callback in self._connections:
            event.disconnect(callback)

    def show(self, boxes: Boxes, later: Later | None = None) -> None:
        """Many boxes take as long to draw as their labels, and so are left for `later`."""
        self._ids, self._boxes = boxes.ids, boxes._replace(ids=np.arange(len(boxes.ids)))
        self._drawn, self._warning, self._selected = None, "", self._selected[:0]
        if later is not None and len(boxes.ids) > MOST_SHAPES:
            later(self._draw)
        else:
            self._draw()

    def select(self, rows: np.ndarray) -> None:
        """Mark the boxes at these rows of the table."""
        self._selected = rows
        if (
            self._drawn is not None
            and self._drawn.crowded
            and not np.isin(rows[:1], self._rows).all()
        ):
            self._drawn = None
            self._draw()
        elif len(self._rows):
            self.layer.edge_color = self._colours()

    def warn(self, warning: str) -> None:
        """Add `warning` to the layer's name until new boxes are shown."""
        self._warning = warning
        self._rename()

    def _draw(self) -> None:
        viewer, layer, boxes, last = self._viewer, self.layer, self._boxes, self._drawn
        if boxes is None or viewer.dims.ndim < layer.ndim:
            return
        displayed = displayed_axes(viewer, layer)
        hidden = [axis for axis in range(layer.ndim) if axis not in displayed]
        position = pixel_at(viewer, layer, viewer.dims.point)
        turned = last is not None and last.displayed != displayed
        if last is not None and not turned and self._still_fits(last, position[hidden].tolist()):
            return

        notes, window = [], None
        in_one_slice = bool(hidden) and boxes.sizes(hidden).sum() > MOST_SHAPES
        boxes = boxes.in_slice(hidden, position) if in_one_slice else boxes.in_every_slice(hidden)
        total, most = len(boxes.ids), MOST_SHAPES
        if total > most and len(displayed) == 2:
            low, high = self._window(displayed)
            window = np.array([low - _MARGIN * (high - low), high + _MARGIN * (high - low)])
            seen = (boxes.stops[:, displayed] >= window[0]) & (
                boxes.starts[:, displayed] <= window[1]
            )
            boxes = boxes.take(np.flatnonzero(seen.all(axis=1)))
        if in_one_slice or len(boxes.ids) < total:
            notes.append("those in view" if len(boxes.ids) < total else "this slice only")
        most = most if total <= most else max(most // 2, 1)
        crowded = len(boxes.ids) > most
        if crowded:
            notes.append(f"largest {most:,} of {len(boxes.ids):,}")
            rank = np.where(
                np.isin(boxes.ids, self._selected[:most]), np.inf, boxes.sizes(displayed)
            )
            boxes = boxes.take(np.sort(np.argpartition(-rank, most)[:most]))
        self._drawn = _Drawn(
            displayed, position[hidden].tolist() if in_one_slice else None, window, crowded
        )
        self._coverage = ", ".join(notes)
        self._fill(boxes, displayed)
        self._rename()
        if turned:  # the old boxes' half-pixel edges may have left a slider between two slices
            viewer.dims.current_step = viewer.dims.current_step

    def _still_fits(self, drawn: _Drawn, position: list[int]) -> bool:
        if drawn.position not in (None, position):
            return False
        if drawn.window is None:
            return True
        (low, high), (first, last) = self._window(drawn.displayed), drawn.window
        zoomed_in = drawn.crowded and ((high - low) < 0.4 * (last - first)).all()
        return bool((first <= low).all() and (high <= last).all() and not zoomed_in)

    def _window(self, displayed: list[int]) -> np.ndarray:
        """The first and the last pixel that the canvas shows."""
        viewer, camera = self._viewer, self._viewer.scene.camera
        corners = np.tile(np.array(viewer.dims.point, float), (4, 1))
        reach = np.array(viewer.canvas.size) / camera.zoom / 2
        signs = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
        corners[:, list(viewer.dims.displayed[-2:])] = camera.center[-2:] + signs * reach
        pixels = np.array([pixel_at(viewer, self.layer, corner)[displayed] for corner in corners])
        return np.array([pixels.min(axis=0), pixels.max(axis=0) + 1])

    def _colours(self) -> np.ndarray:
        return _COLOURS[np.isin(self._rows, self._selected).view(np.uint8)]

    def _fill(self, boxes: Boxes, displayed: list[int]) -> None:
        layer, self._rows = self.layer, boxes.ids
        if layer.nshapes:
            layer.data = []
        self._keep_lines_visible()
        if len(boxes.ids):
            layer.add(
                list(vertices(boxes, displayed)),
                shape_type="rectangle" if len(displayed) == 2 else "path",
                edge_width=self._edge_width,
                edge_color=self._colours(),
                face_color="transparent",
            )
        layer.features = {"label": self._ids[boxes.ids]}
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
