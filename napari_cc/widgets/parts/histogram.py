"""A histogram with limits that can be dragged."""

import math

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from qtpy.QtWidgets import QWidget

_BARS, _MARGIN = 96, 5
_KEPT, _LEFT_OUT, _HANDLE = QColor("#4a9de8"), QColor(128, 128, 128, 150), QColor("#e8833a")
#: Positive values that span more than this factor get a logarithmic axis.
_WIDE = 50


class HistogramView(QWidget):
    """Bars between the two limits are highlighted. Heights are logarithmic.

    A limit of None is open. Only those in `movable` have a handle.
    """

    dragged = Signal(int, object)  # which limit, and its value

    def __init__(self, height: int) -> None:
        super().__init__()
        self.setFixedHeight(height)
        self.setCursor(Qt.CursorShape.SizeHorCursor)
        self.movable: tuple[int, ...] = (0, 1)
        self._limits: tuple[float | None, float | None] = (None, None)
        self._counts: np.ndarray = np.zeros(0)
        self._low, self._high, self._logarithmic = 0.0, 1.0, False
        self._held = 0

    def show_counts(self, counts: np.ndarray, low: float, high: float) -> None:
        """Even bins from `low` to `high`, which are ints if the values are."""
        if len(counts) > _BARS:
            starts = np.arange(_BARS) * len(counts) // _BARS
            counts = np.add.reduceat(counts, starts) / np.diff(starts, append=len(counts))
        self._counts, self._low, self._high, self._logarithmic = counts, low, high, False
        self.update()

    def show_values(self, values: np.ndarray) -> None:
        values = values.astype(int) if values.dtype == bool else values[np.isfinite(values)]
        if len(values) == 0:
            self.show_counts(np.zeros(0), 0, 1)
            return
        self._low, self._high = values.min().item(), values.max().item()
        self._logarithmic = self._low > 0 and self._high > _WIDE * self._low
        bars = _BARS // 2
        self._counts = np.histogram(self._fraction(values), bars, (0, 1))[0]
        self.update()

    def show_limits(self, low: float | None, high: float | None) -> None:
        self._limits = (low, high)
        self.update()

    def _fraction(self, value: np.ndarray) -> np.ndarray:
        if self._logarithmic:
            return np.log(np.maximum(value / self._low, 1)) / math.log(self._high / self._low)
        return ((value - float(self._low)) / (float(self._high - self._low) or 1)).clip(0, 1)

    def _x_of(self, which: int) -> float:
        limit = self._limits[which]
        fraction = which if limit is None else self._fraction(np.array(float(limit)))
        return _MARGIN + float(fraction) * (self.width() - 2 * _MARGIN)

    def _value_at(self, x: float) -> float | None:
        fraction, low, high = (x - _MARGIN) / (self.width() - 2 * _MARGIN), self._low, self._high
        if len(self.movable) == 2 and (fraction >= 1 if self._held else fraction <= 0):
            return None
        fraction = min(max(fraction, 0), 1)
        value = (
            low * (high / low) ** fraction if self._logarithmic else low + (high - low) * fraction
        )
        if isinstance(low, int):
            return round(value)
        return round(
            value, 2 - math.floor(math.log10(value if self._logarithmic else high - low or 1))
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        if len(self._counts) == 0:
            return
        painter, text = QPainter(self), self.fontMetrics().height()
        floor, width = self.height() - text, (self.width() - 2 * _MARGIN) / len(self._counts)
        heights = np.log1p(self._counts) / (np.log1p(self._counts.max()) or 1) * floor
        left, right = self._x_of(0), self._x_of(1)
        for bar, height in enumerate(heights.tolist()):
            x = _MARGIN + bar * width
            kept = self.isEnabled() and left <= x + width / 2 <= right
            painter.fillRect(QRectF(x, floor - height, width, height), _KEPT if kept else _LEFT_OUT)
        below, align = QRectF(0, floor, self.width(), text), Qt.AlignmentFlag
        painter.drawText(below, align.AlignLeft, f"{self._low:.5g}")
        painter.drawText(below, align.AlignHCenter, "log scale" if self._logarithmic else "")
        painter.drawText(below, align.AlignRight, f"{self._high:.5g}")
        painter.setPen(QPen(_HANDLE, 3))
        for which in self.movable:
            painter.drawLine(QPointF(self._x_of(which), 0), QPointF(self._x_of(which), floor))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        x = event.position().x()
        # Of two handles in one place, the one on the click's side is taken.
        self._held = min(self.movable, key=lambda n: abs(self._x_of(n) + n - 0.5 - x), default=0)
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.movable and len(self._counts):
            self.dragged.emit(self._held, self._value_at(event.position().x()))
