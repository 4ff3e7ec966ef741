"""A field for the pixel size on each spatial axis, and a line on where it came from."""

from collections.abc import Callable, Sequence
from typing import Any

from magicgui.widgets import Container, Label, LineEdit
from napari.layers import Layer

from napari_cc_kernels import unit_name

from ...analysis.fitting import PixelSize
from ...layers.geometry import calibration_of, pixel_size
from ..parts.forms import Message, number_in, row

_LETTERS = "zyx"


class PixelSizeControl(Container):
    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._layer: Layer | None = None
        self._own = PixelSize((1.0, 1.0), None)
        #: The fields and the unit as the image has them, and the words for that.
        self._stated: tuple[list[str], str] = (["", ""], "")
        self._origin = ""
        self._last_y = ""
        self.fields = {a: LineEdit(tooltip=f"The size of a pixel along {a}") for a in _LETTERS}
        self._captions = {axis: Label(value=axis) for axis in _LETTERS}
        self.unit, self.note = LineEdit(tooltip="Such as um or nm"), Message()
        self.unit.native.setPlaceholderText("unit")
        self.unit.max_width = 50
        pairs = [each for axis in _LETTERS for each in (self._captions[axis], self.fields[axis])]
        super().__init__(
            widgets=[Label(value="Pixel size"), row(*pairs, self.unit), self.note], labels=False
        )
        self.margins = (0, 0, 0, 0)
        self.fields["y"].changed.connect(self._keep_square)
        for field in (*self.fields.values(), self.unit):
            field.changed.connect(self._changed)
        self._show(*self._stated)

    @property
    def ndim(self) -> int:
        return len(self._own.spacing)

    @property
    def _letters(self) -> str:
        return _LETTERS[-self.ndim :]

    def fit_to(self, layer: Layer | None, axes: Sequence[int]) -> None:
        """Show the image's own. A typed one stays only while that and the image stay the same."""
        is_new, self._layer = layer is not self._layer, layer
        if layer is None or not 1 <= len(axes) <= 3:
            return
        own, calibration = pixel_size(layer, axes), calibration_of(layer)
        steps, unit, origin = own.spacing, own.unit, "From the layer's scale."
        if not own.is_square:
            steps, unit, origin = (), None, "This layer is sheared, so sizes are in pixels."
        elif calibration is not None and calibration.on(axes) == own:
            origin = "From the file."
        elif calibration is not None and own.is_trivial:
            steps = tuple(calibration.steps[axis] or 0 for axis in axes)
            unit, origin = (
                calibration.unit,
                "The file lacks a step. Type it, or sizes stay in pixels.",
            )
        elif own.is_trivial:
            steps, origin = (), "This image has none, so sizes are in pixels."
        stated = ([_text(step) for step in steps] or [""] * len(axes), unit or "")
        if is_new or (own, stated) != (self._own, self._stated):
            self._own, self._stated, self._origin = own, stated, origin
            self._show(*stated)

    def settings(self) -> dict[str, Any]:
        """Nothing, unless the user has typed another pixel size than the image's own."""
        texts, unit = self._typed()
        if (texts, unit) == self._stated or not any(texts):
            return {}
        for axis, text in zip(self._letters, texts, strict=True):
            if not text or not 0 < number_in(text, f"The pixel size along {axis}") < float("inf"):
                raise ValueError(f"Type a pixel size above 0 along {axis} too, under Measure.")
        spacing = tuple(map(float, texts))
        if (spacing, unit_name(unit or None)) == (self._own.spacing, unit_name(self._own.unit)):
            return {}
        return {"spacing": spacing, "unit": unit or None}

    def load(self, spacing: Sequence[float] | None, unit: str | None) -> None:
        is_own = (spacing, unit_name(unit)) == (self._own.spacing, unit_name(self._own.unit))
        if spacing is None or is_own:
            self._show(*self._stated)
        else:
            self._show(list(map(_text, spacing)), unit or "")

    def _typed(self) -> tuple[list[str], str]:
        return [self.fields[a].value.strip() for a in self._letters], self.unit.value.strip()

    def _show(self, texts: list[str], unit: str) -> None:
        values = dict(zip(self._letters, texts, strict=True))
        for axis, field in self.fields.items():
            field.visible = self._captions[axis].visible = axis in values
        for field, text in [
            *((self.fields[a], values.get(a, "")) for a in _LETTERS),
            (self.unit, unit),
        ]:
            with field.changed.blocked():
                field.value = text
            field.native.setCursorPosition(0)  # or a long number would show only its last digits
        self._last_y = self.fields["y"].value
        self._say_origin()

    def _keep_square(self, text: str) -> None:
        """x follows y while they are the same, as they nearly always are."""
        if self.fields["x"].value == self._last_y:
            with self.fields["x"].changed.blocked():
                self.fields["x"].value = text
        self._last_y = text

    def _changed(self) -> None:
        self._say_origin()
        self._on_change()

    def _say_origin(self) -> None:
        texts, unit = self._typed()
        is_own = (texts, unit) == self._stated or not any(texts)
        self.note.say(self._origin if is_own else "Typed or loaded here, for this image only.")


def _text(step: float) -> str:
    return repr(float(step)).removesuffix(".0") if step else ""
