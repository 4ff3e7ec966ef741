"""The controls that make a footprint: a shape and radius, or a layer, and an anchor."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from magicgui.widgets import ComboBox, FloatSpinBox, SpinBox
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer

from napari_cc_kernels import Array, footprint

from ...analysis.fitting import PixelSize
from ...layers.edits import EditWatcher
from ...layers.source import read
from ..parts.forms import Message, row
from ..parts.layer_choice import layer_box
from .footprint_picture import FootprintPicture

_FROM_LAYER = "layer"
_SHAPES = [
    ("Disk or ball", "ball"),
    ("Box", "box"),
    ("Diamond", "diamond"),
    ("Cross", "cross"),
    ("From a layer", _FROM_LAYER),
]
#: Footprints are built on the GUI thread.
_MOST_CELLS = 2**24
#: A radius in units is shown to four digits, which must not cost it its last pixel.
_SHOWN_ERROR = 5e-4


class Footprint(NamedTuple):
    cells: np.ndarray
    anchor: tuple[int, ...]


class FootprintControls:
    """`rows` go into a form."""

    def __init__(self, viewer: ViewerModel, on_change: Callable[[], None]) -> None:
        self._size, self._radius_step = PixelSize((1, 1), None), 1.0
        self.shape = ComboBox(choices=_SHAPES, label="Footprint")
        self.radius = FloatSpinBox(value=1, min=0, max=1e9, step=1)
        self.in_units = ComboBox(choices=self._unit_choices, value=False)
        self.layer = layer_box(viewer, (Image, Labels), "Its layer")
        self.layer.tooltip = "Its pixels that are not 0, without the empty margin"
        self.offsets = [SpinBox(min=-(2**20), max=2**20) for _ in range(3)]
        self.picture, self.caption = FootprintPicture(), Message()
        self.radius_row = row(self.radius, self.in_units, label="Radius")
        anchor_row = row(*self.offsets, label="Anchor")
        anchor_row.tooltip = "Pixels from the footprint's middle to the red dot, on each axis"
        self.rows = [self.shape, self.radius_row, self.layer, anchor_row]
        self.rows.append(row(self.picture, self.caption, label=""))
        self._on_change = on_change
        self._watcher: EditWatcher | None = None
        for control in (self.shape, self.radius, *self.offsets):
            control.changed.connect(self._changed)
        self.layer.changed.connect(self._watch_layer)
        self.in_units.changed.connect(self._convert_radius)
        self._watch_layer(quietly=True)

    @property
    def unused_rows(self) -> list[object]:
        return [self.radius_row if self.shape.value == _FROM_LAYER else self.layer]

    def fit_to(self, size: PixelSize) -> None:
        """Suit the spatial axes of a layer. A calibrated one starts with its own unit."""
        if size != self._size:
            self._size = size
            with self.in_units.changed.blocked():
                self.in_units.reset_choices()
                self.in_units.value = not size.is_trivial
            self._convert_radius(quietly=True)
        for axis, offset in enumerate(self.offsets):
            offset.visible = axis >= 3 - len(size.spacing)

    def footprint(self) -> Footprint:
        """Raises ValueError if the controls make none."""
        ndim = len(self._size.spacing)
        cells = self._custom(ndim) if self.shape.value == _FROM_LAYER else self._standard(ndim)
        offsets = [offset.value for offset in self.offsets[3 - ndim :]]
        anchor = tuple(n // 2 + offset for n, offset in zip(cells.shape, offsets, strict=True))
        if not all(0 <= a < n for a, n in zip(anchor, cells.shape, strict=True)):
            raise ValueError("The anchor lies outside the footprint.")
        return Footprint(cells, anchor)

    def redraw(self) -> None:
        try:
            cells, anchor = self.footprint()
        except ValueError as error:
            self.picture.native.clear()
            self.caption.say(str(error), problem=True)
        else:
            self.picture.draw(cells, anchor, self._size.spacing)
            effect = ": it changes nothing" if cells.size == 1 else ""
            self.caption.say(f"{' × '.join(map(str, cells.shape))} pixels{effect}")

    def _standard(self, ndim: int) -> np.ndarray:
        spacing = self._size.spacing if self.in_units.value else (1,) * ndim
        if math.prod(2 * self.radius.value / step + 1 for step in spacing) > _MOST_CELLS:
            raise ValueError(f"The radius is too large: the limit is {_MOST_CELLS:,} cells.")
        radius = self.radius.value * (1 + _SHOWN_ERROR * self.in_units.value)
        return footprint(self.shape.value, radius, ndim=ndim, spacing=spacing)

    def _custom(self, ndim: int) -> np.ndarray:
        layer: Layer | None = self.layer.value
        if layer is None:
            raise ValueError("Paint a footprint in a Labels layer, and choose that layer.")
        source = read(layer)
        if math.prod(source.shape) > 16 * _MOST_CELLS:
            raise ValueError(f"{layer.name} is too large to take a footprint from.")
        pixels = np.asarray(source.pixels)
        cells: Array = pixels[..., :3].any(axis=-1) if source.rgb else np.abs(pixels) > 0
        for axis in range(cells.ndim):
            used = np.flatnonzero(cells.any(axis=tuple({*range(cells.ndim)} - {axis})))
            if not len(used):
                raise ValueError(f"{layer.name} is empty, so it makes no footprint.")
            cells = cells.take(range(used[0], used[-1] + 1), axis)
        shape = ((1,) * ndim + cells.shape)[-ndim:]
        if math.prod(shape) != cells.size or cells.size > _MOST_CELLS:
            raise ValueError(
                f"{layer.name} holds a shape of {cells.shape}, and a footprint must be {ndim}D "
                f"with at most {_MOST_CELLS:,} cells."
            )
        return cells.reshape(shape)

    def _unit_choices(self, _: object) -> list[tuple[str, bool]]:
        own = [] if self._size.is_trivial else [(self._size.unit or "layer units", True)]
        return [("pixels", False), *own]

    def _convert_radius(self, *, quietly: bool = False) -> None:
        """Keep the radius the same number of the finest pixels."""
        step = min(self._size.spacing, default=1) if self.in_units.value else 1
        with self.radius.changed.blocked():
            pixels = self.radius.value / self._radius_step
            digits = 1 if step == 1 else max(3 - math.floor(math.log10(step)), 1)
            self.radius.native.setDecimals(digits)
            self.radius.native.setSingleStep(step)
            self.radius.value, self._radius_step = pixels * step, step
        if not quietly:
            self._changed()

    def _watch_layer(self, *, quietly: bool = False) -> None:
        if self._watcher is not None:
            self._watcher.close()
        self._watcher = self.layer.value and EditWatcher(self.layer.value, self._on_custom_changed)
        if not quietly:
            self._on_custom_changed()

    def _on_custom_changed(self) -> None:
        if self.shape.value == _FROM_LAYER:
            self._changed()

    def _changed(self) -> None:
        self._on_change()
