"""The Morphology panel."""

from functools import partial

import napari
import numpy as np
from magicgui.widgets import ComboBox, LineEdit, SpinBox
from napari.layers import Image, Labels

from ...analysis.source import Source
from ...analysis.steps import one_step
from ...analysis.tools.filters import ON_IMAGES, ON_LABELS, WITHOUT_FOOTPRINT, Filter
from ...layers.geometry import PLACEMENT, pixel_size
from ...layers.results import Picture
from ...layers.source import read
from ..parts.axes import AxesControl
from ..parts.forms import Form, Message, device_box, number_in, row
from ..parts.layer_choice import LayerEvents, chosen, layer_box, on_new_layer
from ..parts.live_preview import LivePreview, Preview, at_once
from ..parts.panel import Job, Panel
from .footprint_form import FootprintControls

_BORDERS = [
    ("Ignore it", "ignore"),
    ("A constant", "constant"),
    ("Replicate: aa|abc", "replicate"),
    ("Reflect: ba|abc", "reflect"),
    ("Reflect 101: cb|abc", "reflect101"),
    ("Wrap: bc|abc", "wrap"),
]
_IMAGE_HINTS = {
    "erode": "The minimum: bright things shrink.",
    "dilate": "The maximum: bright things grow.",
    "open": "Removes bright details smaller than the footprint.",
    "close": "Fills dark details smaller than the footprint.",
    "gradient": "The maximum less the minimum: edges.",
    "white top-hat": "Keeps bright details smaller than the footprint, without their background.",
    "black top-hat": "Keeps dark details smaller than the footprint, as bright ones.",
}
_LABEL_HINTS = {
    "erode": "Each object shrinks, also where two touch.",
    "dilate": "Objects grow into the background, never into each other.",
    "open": "Removes the parts of each object that are thinner than the footprint.",
    "close": "Fills each object's narrow gaps, without joining two objects.",
    "outline": "Keeps each object's rim.",
    "fill holes": "Fills the background that one object encloses.",
    "clear border": "Removes the objects that touch the image's edge.",
}
_DIFFERENCES = ("gradient", "white top-hat", "black top-hat")


class MorphologyPanel(Panel):
    """Erode, dilate and so on, with a live preview. Labels never grow into each other."""

    def __init__(self, viewer: "napari.viewer.Viewer") -> None:
        super().__init__(viewer, "Apply to the whole layer")
        self.layer = layer_box(self.viewer, (Image, Labels), "Layer")
        self.operation = ComboBox(choices=self._operations, label="Operation")
        self.hint = Message()
        self.footprint = FootprintControls(self.viewer, self._on_setting)
        self.iterations = SpinBox(value=1, min=1, max=10_000, label="Iterations")
        self.border = ComboBox(choices=_BORDERS, tooltip="What lies outside the image")
        self.border_value = LineEdit(value="0", tooltip="One value, or for RGB one for each colour")
        self.axes = AxesControl(self.viewer, self._on_axes)
        self.device = device_box()
        self.preview = LivePreview(self.viewer, self._preview)
        border = row(self.border, self.border_value, label="Border")
        self._footprint_rows = [*self.footprint.rows, self.iterations, border]
        self.form = Form(
            self.layer, self.operation, self.hint, *self._footprint_rows, self.axes, self.device
        )
        self.extend([self.form, self.preview, self.runner])
        self.native.layout().addStretch()

        on_new_layer(self.layer, self._on_layer)
        self._placement = LayerEvents(self.layer, PLACEMENT, self._on_axes)
        for control in (self.operation, self.iterations, self.border, self.border_value):
            control.changed.connect(self._on_setting)
        self._on_layer()
        self.runner.worker.prepare(
            lambda: Filter("erode", np.ones((3, 3)), (1, 1), (0, 1))(Source(np.eye(3, dtype="u1")))
        )

    def settings(self) -> Filter:
        layer, axes = chosen(self.layer), self.axes.checked()
        if self.operation.value in WITHOUT_FOOTPRINT:
            return Filter(self.operation.value, np.ones(1), (0,), axes, self.device.value)
        options: dict[str, object] = {"iterations": self.iterations.value}
        if self.border.value == "constant":
            values = self.border_value.value.split(",")
            options["border_value"] = [number_in(text, "The border value") for text in values]
        elif self.border.value != "ignore":
            options["border"] = self.border.value
        spacing = pixel_size(layer, axes).spacing
        cells, anchor = self.footprint.footprint()
        return Filter(
            self.operation.value, cells, anchor, axes, self.device.value, spacing, options
        )

    def job(self) -> Job:
        layer, settings = chosen(self.layer), self.settings()

        def show(picture: Picture) -> None:
            self.preview.clear()
            self.add_result(layer, settings.operation, picture)

        return Job([layer], one_step("Filtering", partial(_filtered, settings, read(layer))), show)

    def _preview(self) -> Preview:
        settings = self.settings()
        wraps = settings.options.get("border") == "wrap"
        return Preview(
            chosen(self.layer), at_once(partial(_filtered, settings)), settings.reach(), wraps
        )

    def _operations(self, _: object) -> list[tuple[str, str]]:
        layer = self.layer.value
        names = [*(ON_LABELS if isinstance(layer, Labels) else ON_IMAGES)]
        if isinstance(layer, Labels) or (layer is not None and layer.dtype == bool):
            names += WITHOUT_FOOTPRINT
        return [(name.capitalize(), name) for name in names]

    def _on_layer(self) -> None:
        self.preview.clear()
        layer = self.layer.value
        with self.operation.changed.blocked():
            self.operation.reset_choices()
        self.axes.preset(layer)

    def _on_axes(self) -> None:
        if self.layer.value is not None and 1 <= len(self.axes.axes) <= 3:
            self.footprint.fit_to(pixel_size(self.layer.value, self.axes.axes))
        self._show_settings()
        self.preview.keep_up()

    def _on_setting(self) -> None:
        self._show_settings()
        self.preview.refresh()

    def _show_settings(self) -> None:
        name = self.operation.value
        hints = (
            _LABEL_HINTS if isinstance(self.layer.value, Labels) else _LABEL_HINTS | _IMAGE_HINTS
        )
        self.hint.say(hints.get(name, ""))
        unused = self._footprint_rows if name in WITHOUT_FOOTPRINT else self.footprint.unused_rows
        self.form.hide_only(*unused)
        self.border_value.visible = self.border.value == "constant"
        self.footprint.redraw()


def _filtered(settings: Filter, source: Source) -> Picture:
    return Picture(
        settings(source), source.segmented, settings.operation not in _DIFFERENCES, source.rgb
    )
