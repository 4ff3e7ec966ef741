"""A colour bar for an Image layer. Removing a layer with napari's own can crash napari 0.10."""

import numpy as np
from napari.layers import Image
from qtpy.QtWidgets import QHBoxLayout, QLabel, QWidget

from ...layers.following import move_connections

_EVENTS = ("colormap", "contrast_limits", "gamma")


class Legend(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.low, self._bar, self.high = QLabel(), QLabel(), QLabel()
        self._layer: Image | None = None
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for part in (self.low, self._bar, self.high):
            layout.addWidget(part, stretch=int(part is self._bar))
        self.hide()

    def follow(self, layer: Image | None) -> None:
        move_connections(_EVENTS, self._draw, self._layer, layer)
        self._layer = layer
        self.setVisible(layer is not None)
        self._draw()

    def _draw(self) -> None:
        if (layer := self._layer) is None:
            return
        places = np.linspace(0, 1, 33)
        colours = (255 * layer.colormap.map(places**layer.gamma)[:, :3]).astype(int).tolist()
        stops = ", ".join(f"stop:{x} rgb{(*rgb,)}" for x, rgb in zip(places, colours, strict=True))
        self._bar.setStyleSheet(f"background: qlineargradient(x1:0, y1:0, x2:1, y2:0, {stops})")
        for label, limit in zip((self.low, self.high), layer.contrast_limits, strict=True):
            label.setText(f"{limit:.5g}")
