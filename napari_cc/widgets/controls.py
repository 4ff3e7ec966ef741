"""Controls that every panel needs: a layer, its axes, the device, and Run with its progress."""

from collections.abc import Callable
from typing import Any

from magicgui.widgets import CheckBox, ComboBox, Container, Label, ProgressBar, PushButton
from napari.components import ViewerModel
from napari.layers import Layer
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox, QSizePolicy

from ..analysis.steps import Progress
from ..layers.preview import is_preview
from ..layers.source import axis_names, spatial_candidates
from .worker import Worker


def row(*widgets: Any, **options: Any) -> Container:
    container = Container(widgets=widgets, layout="horizontal", labels=False, **options)
    container.margins = (0, 0, 0, 0)
    return container


class Message(Label):
    """Wrapped plain text, in which a layer's or a file's name cannot turn into markup."""

    def __init__(self) -> None:
        super().__init__()
        self.native.setTextFormat(Qt.TextFormat.PlainText)
        self.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Minimum)
        self.native.setWordWrap(True)
        self.native.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)

    def say(self, text: str, *, problem: bool = False) -> None:
        self.value = text
        self.native.setStyleSheet("border-left: 3px solid #d9534f; padding: 2px" if problem else "")


class Form(Container):
    """Controls with their labels in one column."""

    def __init__(self, *widgets: Any) -> None:
        # magicgui's own labels are measured before napari's style enlarges their font.
        captions = [Label(value=widget.label) for widget in widgets]
        width = round(1.25 * max(caption.native.sizeHint().width() for caption in captions))
        for caption in captions:
            caption.native.setFixedWidth(width)
        super().__init__(widgets=list(map(row, captions, widgets)), labels=False)
        self.margins = (0, 0, 0, 0)

    def hide_only(self, *widgets: Any) -> None:
        """Hide the rows of `widgets`, and show all others."""
        for each in self:
            each.visible = not any(each[1] is widget for widget in widgets)


def chosen(box: ComboBox, what: str = "an image") -> Layer:
    """The layer in a `layer_box`, or an error that asks for one."""
    if box.value is None:
        hint = ", or try File > Open Sample > napari-cc" if what == "an image" else ""
        raise ValueError(f"Open {what} first{hint}.")
    return box.value


def on_new_layer(box: ComboBox, action: Callable[[], None]) -> None:
    """Call `action` when a `layer_box` has another layer, and not when it is only refilled."""
    last = box.value

    def check() -> None:
        nonlocal last
        if box.value is not last:
            last = box.value
            action()

    box.changed.connect(check)


def number_in(text: str, name: str) -> float:
    """A typed number. Whole ones stay exact at any size."""
    try:
        return int(text) if text.strip().lstrip("+-").isdigit() else float(text)
    except ValueError:
        raise ValueError(f"{name} must be a number such as 100 or 0.5, not {text!r}.") from None


def layer_box(viewer: ViewerModel, kinds: tuple[type[Layer], ...], label: str) -> ComboBox:
    """A choice among the viewer's layers of some kinds, starting on the selected one."""

    def choices(_: object) -> list[tuple[str, Layer]]:
        fitting = (layer for layer in viewer.layers if isinstance(layer, kinds))
        return [(layer.name, layer) for layer in fitting if not is_preview(layer)]

    box = ComboBox(choices=choices, label=label)
    box.native.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    if viewer.layers.selection.active in box.choices:
        box.value = viewer.layers.selection.active
    for event in ("inserted", "removed", "reordered", "renamed"):
        getattr(viewer.layers.events, event).connect(box.reset_choices)
    return box


def device_box() -> ComboBox:
    return ComboBox(
        choices=[("Automatic", "auto"), ("CPU", "cpu"), ("NVIDIA GPU", "cuda")],
        label="Device",
        tooltip="The result is the same on each. Automatic takes the faster.",
    )


class AxesControl(Container):
    """A tick box for each axis of a layer, with a sentence on what the ticks mean."""

    def __init__(self, viewer: ViewerModel, on_change: Callable[[], None]) -> None:
        self.boxes, self.meaning = row(), Message()
        super().__init__(widgets=[self.boxes, self.meaning], labels=False, label="Spatial axes")
        self.margins = (0, 0, 0, 0)
        self._viewer, self._on_change = viewer, on_change
        self._described: object = None
        viewer.dims.events.axis_labels.connect(self._layer_changed)
        self._layer: Layer | None = None
        self._names: list[str] = []

    @property
    def axes(self) -> tuple[int, ...]:
        return tuple(axis for axis, box in enumerate(self.boxes) if box.value)

    def checked(self) -> tuple[int, ...]:
        if not 1 <= len(self.axes) <= 3:
            raise ValueError("Tick 1 to 3 spatial axes.")
        return self.axes

    def preset(self, layer: Layer | None) -> None:
        """Tick what the layer's axis labels and units suggest, and follow changes to them."""
        for name in ("axis_labels", "units", "data"):
            if self._layer is not None:
                getattr(self._layer.events, name).disconnect(self._layer_changed)
            if layer is not None:
                getattr(layer.events, name).connect(self._layer_changed)
        self._layer = layer
        self.boxes.clear()
        self._names = []
        self._described = self._description()
        if layer is not None:
            spatial = spatial_candidates(layer, self._viewer)[-3:]
            numbered = [*(f"axis {axis}" for axis in range(-layer.ndim, -2)), "y", "x"]
            self._names = list(axis_names(layer, self._viewer) or numbered)
            for axis, name in enumerate(self._names):
                box = CheckBox(value=axis in spatial, text=name.replace("&", "&&"))
                box.tooltip = f"{layer.level_shapes[0][axis]:,} long"
                box.changed.connect(self._explain)
                self.boxes.append(box)
        self._explain()

    def _description(self) -> object:
        return self._layer and (axis_names(self._layer, self._viewer), self._layer.units)

    def _layer_changed(self) -> None:
        if self._description() != self._described:
            self.preset(self._layer)

    def _explain(self) -> None:
        count = len(self.axes)
        others = ", ".join(name for axis, name in enumerate(self._names) if axis not in self.axes)
        valid = 1 <= count <= 3
        text = f"{count}D, separately for each {others}." if others else f"One {count}D image."
        if self._layer is None:
            text = ""
        elif not valid:
            text = "Tick 1 to 3 axes."
        elif count == 3 and not axis_names(self._layer, self._viewer):
            text += f" Untick {self._names[self.axes[0]]} if it is time or channel."
        self.meaning.say(text, problem=not valid and self._layer is not None)
        self._on_change()


class RunControl(Container):
    """A Run button that becomes a progress bar with Cancel, and a line for messages."""

    def __init__(self, text: str, on_run: Callable[[], None]) -> None:
        self.run_button = PushButton(text=text)
        self.progress = ProgressBar(min=0, max=100)
        self.cancel_button = PushButton(text="Cancel")
        self.message = Message()
        buttons = row(self.run_button, self.progress, self.cancel_button)
        super().__init__(widgets=[buttons, self.message], labels=False)
        self.margins = (0, 0, 0, 0)
        self.worker = Worker(self.native)
        self.worker.busy_changed.connect(self._show_busy)
        self.worker.progressed.connect(self._show_progress)
        self.worker.failed.connect(self.complain)
        self.run_button.clicked.connect(lambda: on_run())
        self.cancel_button.clicked.connect(self.cancel)
        self._show_busy(False)

    def complain(self, text: str) -> None:
        self.message.say(text, problem=True)

    def cancel(self) -> None:
        self.worker.cancel()
        self.message.say("Cancelled.")

    def _show_busy(self, busy: bool) -> None:
        self.run_button.visible = not busy
        self.progress.visible = self.cancel_button.visible = busy
        self.progress.value = 0

    def _show_progress(self, progress: Progress) -> None:
        self.progress.value = round(100 * progress.done)
        self.message.say(f"{progress.step}…")
