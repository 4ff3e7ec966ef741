"""A small picture of a footprint and its anchor."""

import numpy as np
from magicgui.widgets import Label
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPixmap

_SIDE, _GAP = 72, 8  # screen pixels
_COLOURS = np.array([0x30808080, 0xFF4A9BE8], np.uint32)  # ARGB, for false and true cells
_LEAST_CELL_WITH_GRID = 5


class FootprintPicture(Label):
    """A 3D footprint is shown as two cuts through its anchor: from above, and from the side."""

    def draw(self, cells: np.ndarray, anchor: tuple[int, ...], spacing: tuple[float, ...]) -> None:
        if cells.ndim == 1:
            cells, anchor, spacing = cells[None], (0, *anchor), spacing * 2
        cuts = [(0, 1)] if cells.ndim == 2 else [(1, 2), (0, 2)]
        steps = np.multiply(spacing, _SIDE / np.multiply(cells.shape, spacing).max())
        ratio = self.native.devicePixelRatioF()
        pixmap = QPixmap(round(len(cuts) * (_SIDE + _GAP) * ratio), round(_SIDE * ratio))
        pixmap.setDevicePixelRatio(ratio)
        pixmap.fill(Qt.GlobalColor.transparent)
        painter = QPainter(pixmap)
        for place, cut in enumerate(cuts):
            plane = cells[tuple(slice(None) if i in cut else a for i, a in enumerate(anchor))]
            painter.save()
            painter.translate(place * (_SIDE + _GAP), 0)
            _draw_plane(painter, plane, np.take(anchor, cut), steps[list(cut)])
            painter.restore()
        painter.end()
        self.native.setPixmap(pixmap)


def _draw_plane(painter: QPainter, plane: np.ndarray, anchor: np.ndarray, cell: np.ndarray) -> None:
    size = cell * plane.shape
    top, left = ((_SIDE - size) / 2).tolist()
    pixels = _COLOURS[plane.astype(np.intp)].tobytes()
    image = QImage(pixels, plane.shape[1], plane.shape[0], QImage.Format.Format_ARGB32)
    painter.drawImage(QRectF(left, top, size[1], size[0]), image)
    if cell.min() >= _LEAST_CELL_WITH_GRID:
        painter.setPen(QColor(0, 0, 0, 70))
        for y in top + cell[0] * np.arange(1, plane.shape[0]):
            painter.drawLine(QPointF(left, y), QPointF(left + size[1], y))
        for x in left + cell[1] * np.arange(1, plane.shape[1]):
            painter.drawLine(QPointF(x, top), QPointF(x, top + size[0]))
    y, x = (top, left) + (anchor + 0.5) * cell
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor("orangered"))
    painter.drawEllipse(QPointF(x, y), 3, 3)
