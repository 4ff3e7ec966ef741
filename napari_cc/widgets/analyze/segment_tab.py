"""The settings that find the objects."""

from collections.abc import Callable
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox, ComboBox, Container, LineEdit, SpinBox
from napari.components import ViewerModel
from napari.layers import Layer
from superqt import QCollapsible

from ...analysis.checks import MOST_PIXELS
from ...analysis.fitting import is_segmented
from ...analysis.recipe import SETTINGS, Recipe, Step
from ...analysis.source import Source
from ...analysis.threshold import AUTOMATIC, LOCAL, Histogram
from ...layers.origin import origin_of
from ...layers.source import read, shown_axis_names
from ..parts.axes import AxesControl
from ..parts.forms import ExactSpinBox, Form, OptionalChoice, device_box, number_in, row
from ..parts.histogram import HistogramView

_BY_HAND = "by hand"
_METHODS = [(name.capitalize(), name) for name in (*AUTOMATIC, _BY_HAND)]
_METHODS += [(f"Local: {name.removeprefix('local_').capitalize()}", name) for name in LOCAL]
_CONNECTIVITIES = {
    2: [("8: edges and corners", None), ("4: edges only", 4)],
    3: [("26: faces, edges, corners", None), ("18: faces and edges", 18), ("6: faces only", 6)],
}
_KINDS = [("Intensities, to threshold", False), ("A mask or labels", True)]
_COLOURS = ("Red", "Green", "Blue")
_MOST_CHANNELS = 16
#: A mask or labels skip these.
_FOR_INTENSITIES = [
    "dark",
    *(n for n, each in SETTINGS.items() if each.title and each.step < Step.MASK),
]


def _control_for(name: str) -> CheckBox | ExactSpinBox:
    title, tooltip = SETTINGS[name].title, SETTINGS[name].tooltip
    if isinstance(getattr(Recipe(), name), bool):
        return CheckBox(text=title, tooltip=tooltip)
    box = ExactSpinBox(max=MOST_PIXELS, step=1, label=title, tooltip=tooltip)
    box.native.setSuffix(" px")
    box.native.setSpecialValueText("off")
    return box


class SegmentTab(Container):
    """It opens on a default `Recipe`, and so agrees with the command."""

    def __init__(self, viewer: ViewerModel, on_change: Callable[[], None]) -> None:
        self._viewer, self._on_change = viewer, on_change
        self._layer: Layer | None = None
        self.axes = AxesControl(viewer, self._on_axes)
        self._source = Source(np.zeros((0, 0)))
        #: The channel that the layer is, if napari has split an image into layers.
        self._own_channel: tuple[int | str, ...] = ()
        self._is_kind_given = False  # by a recipe
        self.segmented = ComboBox(choices=_KINDS, label="Take as")
        self.segmented.tooltip = "At first this is judged from the file's metadata and values"
        self.channel = ComboBox(choices=self._channels, label="Channel")
        self.channel.tooltip = "Objects are found in this one, and measured in all"
        #: The controls that hold the recipe's setting of the same name, as it is.
        self.controls = {name: _control_for(name) for name, each in SETTINGS.items() if each.title}
        folded = dict(self.controls)
        self.smoothing, self.fill_holes, self.relabel = map(
            folded.pop, ("smoothing", "fill_holes", "relabel")
        )
        self.method = ComboBox(choices=_METHODS, tooltip="How the threshold is chosen")
        self.threshold = LineEdit(tooltip="Type a threshold, or drag it on the histogram")
        self.dark = ComboBox(choices=[("Bright", False), ("Dark", True)])
        self.dark.tooltip = "Whether objects are brighter or darker than the background"
        self.histogram = HistogramView(58)
        self.window = SpinBox(value=51, min=2, max=99_999, step=10, label="Window")
        self.window.tooltip = "Its side in pixels: a few times an object's width"
        self.offset = LineEdit(value="0", label="Offset")
        self.offset.tooltip = "How far beyond the local threshold a pixel must be"
        self.k = ExactSpinBox(value=0.2, min=-1e6, max=1e6, step=0.05, label="k")
        self.split = CheckBox(text="Split touching objects")
        self.depth = ExactSpinBox(
            value=0.5, min=0.01, max=MOST_PIXELS, step=0.5, label="Neck depth"
        )
        self.depth.tooltip = "For splitting, in pixels. More gives fewer cuts."
        self.connectivity = OptionalChoice(choices=self._connectivities, label="Connectivity")
        self.connectivity.tooltip = "Which neighbouring pixels belong to the same object"
        self.device = device_box()

        self._threshold_row = row(self.method, self.threshold, self.dark, label="Threshold")
        self._local: list[Any] = [self.window, self.offset, self.k]
        self._top = Form(
            self.axes,
            self.segmented,
            self.channel,
            self.smoothing,
            self._threshold_row,
            *self._local,
        )
        self._more = Form(*folded.values(), self.depth, self.connectivity, self.device)
        super().__init__(
            widgets=[self._top, row(self.fill_holes, self.split), self.relabel], labels=False
        )
        self.more = QCollapsible("More settings")
        self.more.setDuration(0)
        self.more.addWidget(self._more.native)
        for each in (self.more, self.more.content()):
            each.layout().setContentsMargins(0, 0, 0, 0)
        self.native.layout().insertWidget(1, self.histogram)
        self.native.layout().addWidget(self.more)
        self.native.layout().addStretch()

        self.controls |= {name: getattr(self, name) for name in ("dark", "window", "k", "device")}
        others = [self.channel, self.method, self.offset, self.split, self.depth, self.connectivity]
        for control in (*self.controls.values(), *others):
            control.changed.connect(self._changed)
        self.segmented.changed.connect(self._changed)
        self.threshold.native.textEdited.connect(self._set_by_hand)
        self.histogram.dragged.connect(lambda _, value: self._set_by_hand(str(value)))
        self._show_settings()

    @property
    def is_thresholded(self) -> bool:
        return not self.segmented.value and self._source.pixels.dtype != bool

    @property
    def has_intensities(self) -> bool:
        return not self.segmented.value or self._source.is_judged

    def settings(self) -> dict[str, Any]:
        """Raises ValueError, with a message for the user, if the controls make none."""
        settings: dict[str, Any] = {name: control.value for name, control in self.controls.items()}
        settings["axes"] = [axis - len(self.axes.boxes) for axis in self.axes.checked()]
        settings["channel_axis"], settings["channel"] = self.channel.value or (None, None)
        settings["split"] = self.depth.value if self.split.value else 0
        settings["connectivity"] = self.connectivity.value
        if self.segmented.value != self._source.segmented or self._is_kind_given:
            settings["segmented"] = self.segmented.value
        if not self.is_thresholded:
            return settings | {name: getattr(Recipe(), name) for name in _FOR_INTENSITIES}
        settings["threshold"] = self.method.value
        if self.method.value == _BY_HAND:
            settings["threshold"] = number_in(self.threshold.value, "The threshold")
        if self.method.value in LOCAL:
            settings["offset"] = number_in(self.offset.value, "The offset")
        return settings

    def load(self, recipe: Recipe, axes: tuple[int, ...], steps: int) -> None:
        """The recipe is fitted to the current layer, and has these `axes` and connectivity."""
        self.segmented.value = is_segmented(self._source, recipe)
        self._is_kind_given = recipe.segmented is not None
        for name, control in self.controls.items():
            control.value = getattr(recipe, name)
        for axis, box in enumerate(self.axes.boxes):
            box.value = axis in axes
        place, ndim = recipe.channel_axis, len(self.axes.boxes)
        is_split = recipe.channel is not None and place is None and not self._source.rgb
        if is_split:
            self._own_channel = (recipe.channel,)  # type: ignore[assignment]
            self.channel.reset_choices()
        channel = (None if place is None else place % ndim - ndim, recipe.channel)
        if channel not in self.channel.choices:
            raise ValueError(
                f"The panel offers up to {_MOST_CHANNELS} channels of an unnamed axis."
            )
        self.channel.value = channel
        self.connectivity.value = self.connectivity.choices[-steps if len(axes) > 1 else 0]
        self.method.value = recipe.threshold if isinstance(recipe.threshold, str) else _BY_HAND
        self.threshold.value = "" if isinstance(recipe.threshold, str) else repr(recipe.threshold)
        self.offset.value, self.split.value = repr(recipe.offset), recipe.split > 0
        self.depth.value = recipe.split or self.depth.value

    def fit_to(self, layer: Layer | None) -> None:
        self._layer, was_segmented = layer, self.segmented.value
        self._source = read(layer, self._viewer) if layer else Source(np.zeros((0, 0)))
        self.segmented.value = self._source.segmented
        if self.segmented.value != was_segmented:  # labels are measured as they are
            self.split.value = False
            for name, control in self.controls.items():
                if SETTINGS[name].step > Step.MASK:
                    control.value = getattr(Recipe(), name)
        origin = layer and origin_of(layer)
        self._own_channel, self._is_kind_given = (), False
        if origin and origin.channel is not None:
            names = origin.image.channels
            self._own_channel = (names[origin.channel] if names else origin.channel,)
        self.histogram.show_values(np.zeros(0))
        self.axes.preset(layer)
        self.channel.value = (None, self._own_channel[0] if self._own_channel else None)

    def follow_data(self) -> None:
        """New data in the layer may be of another kind."""
        if self._layer is not None:
            before, self._source = self._source, read(self._layer, self._viewer)
            if before.segmented != self._source.segmented:
                self.segmented.value = self._source.segmented

    def show_histogram(self, outcome: tuple[Histogram, float | None]) -> None:
        histogram, level = outcome
        self.histogram.show_counts(*histogram)
        self.show_threshold(level)

    def show_threshold(self, level: float | None) -> None:
        if self.method.value != _BY_HAND:
            self.threshold.value = (
                "" if level is None else f"{level:.6g}" if level % 1 else str(level)
            )
        dark = self.dark.value and not self.controls["background"].value
        self.histogram.movable = () if level is None else (int(dark),)
        self.histogram.show_limits(*((None, level) if dark else (level, None)))

    def _set_by_hand(self, text: str) -> None:
        with self.method.changed.blocked():
            self.method.value = _BY_HAND
        if text != self.threshold.value:
            self.threshold.value = text
        self._changed()

    def _channels(self, _: object) -> list[tuple[str, tuple[int | None, int | str | None]]]:
        """Each with the recipe's `channel_axis` and `channel`."""
        source = self._source
        choices: list[tuple[str, tuple[int | None, int | str | None]]] = [
            (f"{name}, and measure all", (None, name)) for name in self._own_channel
        ]
        origin = self._layer and origin_of(self._layer)
        if not origin or origin.channel is None:  # or a saved recipe would take in every channel
            whole = (
                "Only this layer" if choices else "Luminance" if source.rgb else "Each by itself"
            )
            choices += [(whole, (None, None))]
        choices += [(name, (None, n)) for n, name in enumerate(_COLOURS) if source.rgb]
        for axis, name in enumerate(
            shown_axis_names(self._layer, self._viewer) if self._layer else ()
        ):
            length, letter, place = (
                source.shape[axis],
                source.letters[axis],
                axis - len(source.shape),
            )
            if axis in self.axes.axes or letter == "T":
                continue
            if letter == "C" and source.channels:
                choices += [(each, (place, each)) for each in source.channels]
            elif letter == "C" or length <= _MOST_CHANNELS:
                choices += [(f"{name} = {n}", (place, n)) for n in range(length)]
        return choices

    def _connectivities(self, _: object) -> list[tuple[str, int | None]]:
        return _CONNECTIVITIES.get(len(self.axes.axes), [("all neighbours", None)])

    def _on_axes(self) -> None:
        self.follow_data()  # whose axis labels may have changed
        for control in (self.channel, self.connectivity):
            with control.changed.blocked():
                control.reset_choices()
        self._changed()

    def _changed(self) -> None:
        self._show_settings()
        self._on_change()

    def _show_settings(self) -> None:
        grey, method = self.is_thresholded, self.method.value
        unused: list[Any] = [] if grey else [self.smoothing, self._threshold_row]
        unused += self._local[2 * (method in LOCAL) + (method in LOCAL[1:]) if grey else 0 :]
        unused += [self.channel] * (len(self.channel.choices) == 1)
        is_plain = self.segmented.value == self._source.segmented and not self._source.is_judged
        unused += [self.segmented] * is_plain
        self._top.hide_only(*unused)
        self._more.hide_only(*(self.controls[name] for name in _FOR_INTENSITIES if not grey))
        self.threshold.visible = method not in LOCAL
        self.histogram.setVisible(grey and method not in LOCAL)
        self.relabel.visible = self.segmented.value
        self.depth.enabled = self.split.value
        self.axes.name_channel(self.channel.value and self.channel.value[0])
