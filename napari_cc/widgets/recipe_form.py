"""The controls that make up a `Recipe`."""

from magicgui.widgets import CheckBox, ComboBox, LineEdit
from napari.components import ViewerModel
from napari.layers import Image, Labels

from ..analysis.recipe import Recipe
from .controls import AxesControl, Form, device_box, layer_box, row

_CONNECTIVITIES = {
    2: [("8: edges and corners", None), ("4: edges only", 4)],
    3: [("26: faces, edges, corners", None), ("18: faces and edges", 18), ("6: faces only", 6)],
}


class RecipeForm(Form):
    def __init__(self, viewer: ViewerModel) -> None:
        self.layer = layer_box(viewer, (Image, Labels), "Image")
        self.automatic = CheckBox(value=True, text="Otsu", tooltip="Choose the threshold for me")
        self.threshold = LineEdit(tooltip="Objects are the pixels above this value")
        self.axes = AxesControl(viewer, self._offer_connectivities)
        self.connectivity = ComboBox(
            choices=self._connectivities,
            label="Connectivity",
            tooltip="Which neighbouring pixels belong to the same object",
        )
        self.device = device_box()
        threshold = row(self.automatic, self.threshold, label="Threshold")
        super().__init__(self.layer, threshold, self.axes, self.connectivity, self.device)
        self.automatic.changed.connect(self._enable_threshold)
        self.layer.changed.connect(self._on_layer)
        self._shown_layer: object = self
        self._on_layer()

    def recipe(self) -> Recipe:
        """Raises ValueError, with a message for the user, if the controls make none."""
        if not 1 <= len(self.axes.axes) <= 3:
            raise ValueError("Tick 1 to 3 spatial axes.")
        by_hand = self._is_thresholded() and not self.automatic.value
        return Recipe(
            threshold=_number(self.threshold.value) if by_hand else "otsu",
            connectivity=self.connectivity.value,
            axes=self.axes.axes,
            device=self.device.value,
        )

    def show_threshold(self, threshold: float | None) -> None:
        """Show what Otsu's method chose, as a starting point for setting it by hand."""
        if self.automatic.value:
            self.threshold.value = "" if threshold is None else repr(threshold)

    def _is_thresholded(self) -> bool:
        return isinstance(self.layer.value, Image) and self.layer.value.dtype != bool

    def _on_layer(self) -> None:
        if self.layer.value is not self._shown_layer:
            self._shown_layer = self.layer.value
            self.axes.preset(self.layer.value)
            self.show_threshold(None)
            self._enable_threshold()

    def _enable_threshold(self) -> None:
        needed = self.layer.value is None or self._is_thresholded()
        self.automatic.enabled = needed
        self.threshold.enabled = needed and not self.automatic.value
        self.threshold.native.setPlaceholderText("" if needed else "not needed")

    def _connectivities(self, _: object) -> list[tuple[str, int | None]]:
        return _CONNECTIVITIES.get(len(self.axes.axes), [("all neighbours", None)])

    def _offer_connectivities(self) -> None:
        self.connectivity.reset_choices()


def _number(text: str) -> float:
    try:
        return int(text) if text.strip().lstrip("+-").isdigit() else float(text)
    except ValueError:
        raise ValueError(
            f"The threshold must be a number such as 100 or 0.5, not {text!r}."
        ) from None
