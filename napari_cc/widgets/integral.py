"""The Integral Image panel."""

from collections.abc import Callable
from functools import partial
from typing import Any

import napari
import numpy as np
from magicgui.widgets import CheckBox, ComboBox, FloatSpinBox, LineEdit, SpinBox
from napari.layers import Image, Labels, Layer

from napari_cc_kernels import LOCAL_METHODS, accept, box_mean, integral_image, threshold_local

from ..analysis.source import Source
from ..analysis.steps import one_step
from ..analysis.threshold import luminance
from ..layers.results import Picture
from ..layers.source import read
from .parts.axes import AxesControl
from .parts.forms import Form, Message, device_box, number_in, row
from .parts.layer_choice import chosen, layer_box, on_new_layer
from .parts.live_preview import LivePreview, Preview, at_once
from .parts.panel import Job, Panel
from .shape_statistics import ShapeStatistics

_INTEGRAL, _BOX_MEAN = "integral", "box mean"
_OUTPUTS = {
    _INTEGRAL: ("Integral image", "Each pixel is the sum of all pixels up to it."),
    _BOX_MEAN: ("Box mean", "Each pixel is the mean of the window around it."),
    "mean": ("Threshold: local mean", "Pixels above their window's mean, less the offset."),
    "niblack": ("Threshold: Niblack", "Pixels above mean - k × std, less the offset."),
    "sauvola": (
        "Threshold: Sauvola",
        "Pixels above mean × (1 + k × (std / r - 1)), less the offset.",
    ),
}


class IntegralPanel(Panel):
    """Integral images, box means and local thresholds, and live figures inside shapes."""

    def __init__(self, viewer: "napari.viewer.Viewer") -> None:
        super().__init__(viewer, "Add as a layer")
        self.layer = layer_box(self.viewer, (Image, Labels), "Layer", prefer=Image)
        choices = [(title, name) for name, (title, _) in _OUTPUTS.items()]
        self.output, self.hint = ComboBox(choices=choices, label="Make"), Message()
        self.squared = CheckBox(text="Sum the squares")
        self.size = SpinBox(value=31, min=1, max=99_999, step=2, label="Window")
        self.size.tooltip = "Its side, in pixels"
        self.offset = LineEdit(value="0", label="Offset", tooltip="Taken from the threshold")
        self.k = FloatSpinBox(value=0.2, min=-10, max=10, step=0.05, label="k")
        self.r = LineEdit(label="r", tooltip="The largest standard deviation to expect")
        self.axes = AxesControl(self.viewer, lambda: self.preview.keep_up())
        self.device = device_box()
        self.preview = LivePreview(self.viewer, self._preview)
        self.statistics = ShapeStatistics(self.viewer, self.layer)
        self._settings = [row(self.squared, label=""), self.size, self.offset, self.k, self.r]
        self.form = Form(
            self.layer, self.output, self.hint, *self._settings, self.axes, self.device
        )
        self.extend([self.form, self.preview, self.runner, self.statistics])
        self.native.layout().setStretch(len(self) - 1, 1)

        for control in (self.output, self.size, self.offset, self.k, self.r):
            control.changed.connect(self._on_setting)
        on_new_layer(self.layer, self._on_layer)
        self._on_layer()
        self.runner.worker.prepare(lambda: threshold_local(np.eye(2, dtype="u1"), 3))

    def job(self) -> Job:
        layer, name = chosen(self.layer), self.output.value

        def show(picture: Picture) -> None:
            self.preview.clear()
            self.add_result(layer, f"{name} mask" if name in LOCAL_METHODS else name, picture)

        return Job([layer], one_step("Summing", partial(self._operation(), read(layer))), show)

    def _operation(self) -> Callable[[Source], Picture]:
        name = self.output.value
        options: dict[str, Any] = {"axes": self.axes.checked(), "device": self.device.value}
        if name == _INTEGRAL:
            return partial(_integral, options | {"squared": self.squared.value})
        options["size"] = self.size.value
        if name == _BOX_MEAN:
            return partial(_box_mean, options)
        options |= {"method": name, "k": self.k.value}
        options["offset"] = number_in(self.offset.value, "The offset")
        if name == "sauvola":
            options["r"] = number_in(self.r.value, "r")
        return partial(_mask, options)

    def _preview(self) -> Preview:
        reach = dict.fromkeys(self.axes.checked(), self.size.value // 2)
        return Preview(chosen(self.layer), at_once(self._operation()), reach)

    def _on_layer(self) -> None:
        self.preview.clear()
        layer: Layer | None = self.layer.value
        self.axes.preset(layer)
        with self.r.changed.blocked():
            low, high = getattr(layer, "contrast_limits_range", (0, 1))
            self.r.value = f"{(high - low) / 2:.6g}"
        self._show_settings()

    def _on_setting(self) -> None:
        self._show_settings()
        if self.output.value == _INTEGRAL:
            self.preview.clear()
        else:
            self.preview.refresh()

    def _show_settings(self) -> None:
        place = list(_OUTPUTS).index(self.output.value)  # each takes one setting more than the last
        squared, *others = self._settings
        self.form.hide_only(*others[place:], *[squared] * bool(place))
        self.hint.say(_OUTPUTS[self.output.value][1])
        self.preview.visible = bool(place)


def _integral(options: dict[str, Any], source: Source) -> Picture:
    """napari cannot show such sums in colour, so those of an RGB layer are of its luminance."""
    return Picture(integral_image(_grey(source), **options), False, False)


def _box_mean(options: dict[str, Any], source: Source) -> Picture:
    return Picture(box_mean(source.pixels, **options), False, rgb=source.rgb)


def _mask(options: dict[str, Any], source: Source) -> Picture:
    return Picture(threshold_local(_grey(source), **options), True, False)


def _grey(source: Source) -> np.ndarray:
    return luminance(accept(source.pixels, "the layer")) if source.rgb else source.pixels
