"""Small controls, and their layout in rows."""

from typing import Any

from magicgui.widgets import ComboBox, Container, Label
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QSizePolicy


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
