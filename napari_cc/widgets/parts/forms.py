"""Small controls, and their layout in rows."""

from typing import Any

import numpy as np
from magicgui.widgets import ComboBox, Container, FloatSpinBox, Label
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QScrollArea, QSizePolicy


def row(*widgets: Any, **options: Any) -> Container:
    container = Container(widgets=widgets, layout="horizontal", labels=False, **options)
    container.margins = (0, 0, 0, 0)
    return container


def column(*widgets: Any) -> Container:
    container = Container(widgets=widgets, labels=False)
    container.margins = (0, 0, 0, 0)
    return container


def clear(container: Container) -> None:
    for widget in list(container):
        container.remove(widget)
        widget.native.deleteLater()


def scrolling(container: Container) -> QScrollArea:
    area = QScrollArea()
    area.setWidget(container.native)
    area.setWidgetResizable(True)
    area.setFrameShape(QScrollArea.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    container.margins = (2, 4, 2, 0)
    return area


class OptionalChoice(ComboBox):
    """For choices that include None, of which magicgui's own box would not tell."""

    def _on_value_change(self, value: Any = None) -> None:
        self.changed.emit(value)


class ExactSpinBox(FloatSpinBox):
    """Shows as many decimals as its value needs, so that a loaded setting is not rounded."""

    @property
    def value(self) -> float:
        return self.native.value()

    @value.setter
    def value(self, value: float) -> None:
        self.native.setDecimals(max(len(np.format_float_positional(value).partition(".")[2]), 2))
        self.native.setValue(value)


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
        self.native.layout().setSpacing(4)

    def hide_only(self, *widgets: Any) -> None:
        """Hide the rows of `widgets`, and show all others."""
        for each in self:
            each.visible = not any(each[1] is widget for widget in widgets)


def number_in(text: str, name: str) -> float:
    """A typed number. Whole ones stay exact at any size."""
    try:
        return int(text) if text.strip().lstrip("+-").isdigit() else float(text)
    except ValueError:
        raise ValueError(f"{name} must be a number such as 100 or 0.5, not {text!r}.") from None


def device_box() -> ComboBox:
    return ComboBox(
        choices=[("Automatic", "auto"), ("CPU", "cpu"), ("NVIDIA GPU", "cuda")],
        label="Device",
        tooltip="The result is the same on each. Automatic takes the faster.",
    )
