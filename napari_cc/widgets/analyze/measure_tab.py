"""The settings of what is measured, and in which unit."""

import re
from collections.abc import Callable
from typing import Any

from magicgui.widgets import CheckBox, Container, Label, LineEdit
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer
from qtpy.QtWidgets import QGridLayout

from napari_cc_kernels import NEED_INTENSITY, SHAPES, unit_name

from ...analysis.recipe import Recipe
from ...layers.geometry import PixelSize, pixel_size
from ...layers.grids import grid_difference
from ...layers.results import is_display_only
from ..parts.forms import Form, Message, clear, column, number_in, row

_PRESET = ("intensity_mean", "equivalent_diameter_area", "circularity", "sphericity")
_TITLES = {
    "centroid_weighted": "weighted centroid",
    "equivalent_diameter_area": "equivalent diameter",
    "axis_major_length": "major axis",
    "axis_minor_length": "minor axis",
}


class MeasureTab(Container):
    def __init__(self, viewer: ViewerModel, on_change: Callable[[], None]) -> None:
        self._viewer, self._on_change = viewer, on_change
        self._layer: Layer | None = None
        self._own = PixelSize((1.0, 1.0), None)
        self.spacing = LineEdit(tooltip="One size for each spatial axis, such as 2, 0.3, 0.3")
        self.unit = LineEdit(tooltip="Such as um or nm")
        self.unit.native.setPlaceholderText("unit")
        self.unit.max_width = 70
        self.size_note = Message()
        self.properties = {
            name: CheckBox(value=name in _PRESET, text=_TITLES.get(name, name.replace("_", " ")))
            for name in (*NEED_INTENSITY, *SHAPES)
        }
        self._others_title = Label(value="Also measure the intensity in:")
        self._others_box = column()
        self._listed: list[tuple[Layer, str]] | None = None
        self.others: dict[Layer, CheckBox] = {}
        size = Form(row(self.spacing, self.unit, label="Pixel size"))
        super().__init__(
            widgets=[size, self.size_note, self._others_title, self._others_box], labels=False
        )
        self._grid = QGridLayout()
        self._grid.setSpacing(2)
        self.native.layout().addLayout(self._grid)
        self.native.layout().addStretch()
        controls: list[Any] = [self.spacing, self.unit, *self.properties.values()]
        for control in controls:
            control.changed.connect(self._changed)
        self._offer_layers()
        for event in ("inserted", "removed", "renamed"):
            getattr(viewer.layers.events, event).connect(self._offer_layers)

    def fit_to(self, layer: Layer | None, axes: tuple[int, ...]) -> None:
        """Show the layer's own pixel size. One that the user typed stays until that changes."""
        own = pixel_size(layer, axes) if layer is not None and axes else self._own
        if own != self._own or not self.spacing.value:
            self._own = own
            self._show_size(own.spacing, own.unit)
        if layer is not self._layer:
            self._layer, self.others, self._listed = layer, {}, None
            self._offer_layers()
        self._show_settings()

    def chosen_layers(self) -> dict[str, Layer]:
        return {layer.name: layer for layer, box in self.others.items() if box.value}

    def settings(self) -> dict[str, Any]:
        """The pixel size is left to the layer, unless the user has changed it."""
        names = [name for name in self._offered() if self.properties[name].value]
        settings: dict[str, Any] = {
            "properties": names,
            "intensity_layers": [*self.chosen_layers()],
        }
        if re.search(r"\d,\d", self.spacing.value) and "." not in self.spacing.value:
            raise ValueError("Write 1.5 for one pixel size, or 1, 5 with a space for two.")
        steps = [number_in(text, "The pixel size") for text in self.spacing.value.split(",")]
        ndim, unit = len(self._own.spacing), self.unit.value.strip() or None
        if len(steps) not in (1, ndim) or min(steps) <= 0:
            raise ValueError(
                f"The pixel size must be one number above 0, or {ndim} with commas between them."
            )
        spacing = tuple(steps) * (ndim // len(steps))
        if (spacing, unit_name(unit)) != (self._own.spacing, unit_name(self._own.unit)):
            settings |= {"spacing": spacing, "unit": unit}
        return settings

    def load(self, recipe: Recipe, spacing: tuple[float, ...] | None) -> None:
        missing = {*recipe.intensity_layers} - {layer.name for layer in self.others}
        if missing:
            raise ValueError(f"It measures {min(missing)}, and no such layer lies on this image.")
        for layer, box in self.others.items():
            box.value = layer.name in recipe.intensity_layers
        for name, box in self.properties.items():
            box.value = name in recipe.properties
        if spacing is None or (recipe.prefer_own_spacing and not self._own.is_trivial):
            self._show_size(self._own.spacing, self._own.unit)
        else:
            self._show_size(spacing, recipe.unit)

    def _show_size(self, spacing: tuple[float, ...], unit: str | None) -> None:
        with self.spacing.changed.blocked(), self.unit.changed.blocked():
            self.spacing.value = ", ".join(repr(step).removesuffix(".0") for step in spacing)
            self.unit.value = unit or ""

    def _offered(self) -> list[str]:
        has_intensity = not isinstance(self._layer, Labels) or self.chosen_layers()
        shapes = [name for name, ndims in SHAPES.items() if len(self._own.spacing) in ndims]
        return [*NEED_INTENSITY, *shapes] if has_intensity else shapes

    def _offer_layers(self) -> None:
        source, earlier = self._layer, self.others
        fitting = [
            layer
            for layer in self._viewer.layers
            if isinstance(layer, Image) and source is not None and layer is not source
            if not is_display_only(layer) and grid_difference(layer, source) is None
        ]
        if [(layer, layer.name) for layer in fitting] == self._listed:
            return
        self.others, self._listed = {}, [(layer, layer.name) for layer in fitting]
        clear(self._others_box)
        for layer in fitting:
            box = CheckBox(text=layer.name.replace("&", "&&"))
            box.value = layer in earlier and earlier[layer].value
            box.changed.connect(self._changed)
            self.others[layer] = box
            self._others_box.append(box)
        self._others_title.visible = self._others_box.visible = bool(fitting)

    def _changed(self) -> None:
        self._show_settings()
        self._on_change()

    def _show_settings(self) -> None:
        offered = self._offered()
        for name, box in self.properties.items():
            self._grid.removeWidget(box.native)
            if name in offered:
                rows = -(-len(offered) // 2)
                side, place = divmod(offered.index(name), rows)
                self._grid.addWidget(box.native, place, side)
            box.visible = name in offered
        sheared = "This layer is sheared, so sizes are in pixels unless you type others."
        self.size_note.say("" if self._own.is_square else sheared)
        self.size_note.visible = not self._own.is_square
