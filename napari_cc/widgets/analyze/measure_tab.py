"""The settings of what is measured, and in which unit."""

from collections.abc import Callable
from typing import Any

from magicgui.widgets import CheckBox, Container, Label
from napari.components import ViewerModel
from napari.layers import Image, Layer
from qtpy.QtWidgets import QGridLayout

from napari_cc_kernels import DEFAULTS, MEASUREMENTS

from ...analysis.recipe import Recipe
from ...layers.grids import grid_difference
from ...layers.results import is_display_only
from ..parts.forms import clear, column
from .pixel_size import PixelSizeControl


class MeasureTab(Container):
    def __init__(self, viewer: ViewerModel, on_change: Callable[[], None]) -> None:
        self._viewer, self._on_change = viewer, on_change
        self._layer: Layer | None = None
        self._has_intensities = True
        self.pixel_size = PixelSizeControl(self._changed)
        self.properties = {
            name: CheckBox(text=each.title, tooltip=each.help)
            for name, each in MEASUREMENTS.items()
            if name not in DEFAULTS
        }
        self._others_title = Label(value="Also measure the intensity in:")
        self._others_box = column()
        self._listed: list[tuple[Layer, str]] | None = None
        self.others: dict[Layer, CheckBox] = {}
        super().__init__(
            widgets=[self.pixel_size, self._others_title, self._others_box], labels=False
        )
        self._grid = QGridLayout()
        self._grid.setSpacing(2)
        self.native.layout().addLayout(self._grid)
        self.native.layout().addStretch()
        for control in self.properties.values():
            control.changed.connect(self._changed)
        self._offer_layers()
        for event in ("inserted", "removed", "renamed"):
            getattr(viewer.layers.events, event).connect(self._offer_layers)

    def fit_to(self, layer: Layer | None, axes: tuple[int, ...], has_intensities: bool) -> None:
        self.pixel_size.fit_to(layer, axes)
        self._has_intensities = has_intensities
        if layer is not self._layer:
            self._layer, self.others, self._listed = layer, {}, None
            self._offer_layers()
        self._show_settings()

    def chosen_layers(self) -> dict[str, Layer]:
        return {layer.name: layer for layer, box in self.others.items() if box.value}

    def settings(self) -> dict[str, Any]:
        """The pixel size is left to the image, unless the user has changed it."""
        names = [name for name in self._offered() if self.properties[name].value]
        measured = {"properties": names, "intensity_layers": [*self.chosen_layers()]}
        return measured | self.pixel_size.settings()

    def load(self, recipe: Recipe, spacing: tuple[float, ...] | None) -> None:
        missing = {*recipe.intensity_layers} - {layer.name for layer in self.others}
        if missing:
            raise ValueError(f"It measures {min(missing)}, and no such layer lies on this image.")
        for layer, box in self.others.items():
            box.value = layer.name in recipe.intensity_layers
        for name, box in self.properties.items():
            box.value = name in recipe.properties
        self.pixel_size.load(spacing, recipe.unit)

    def _offered(self) -> list[str]:
        has_intensity = self._has_intensities or self.chosen_layers()
        return [
            name
            for name in self.properties
            if self.pixel_size.ndim in MEASUREMENTS[name].ndims
            if has_intensity or not MEASUREMENTS[name].needs_intensity
        ]

    def _offer_layers(self) -> None:
        source, earlier = self._layer, self.others
        fitting = [
            layer
            for layer in self._viewer.layers
            if isinstance(layer, Image) and source is not None and layer is not source
            if not is_display_only(layer)
            if grid_difference(layer, source, any_channels=True) is None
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
