"""The controls that make up a `Recipe`."""

from magicgui.widgets import CheckBox, ComboBox, LineEdit
from napari.components import ViewerModel
from napari.layers import Image, Labels

from ...analysis.recipe import Recipe
from ..parts.axes import AxesControl
from ..parts.forms import Form, device_box, number_in, row
from ..parts.layer_choice import layer_box, on_new_layer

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
        on_new_layer(self.layer, self._on_layer)
        self._on_layer()

    def recipe(self) -> Recipe:
        """Raises ValueError, with a message for the user, if the controls make none."""
        by_hand = self._is_thresholded() and not self.automatic.value
        return Recipe(
            threshold=number_in(self.threshold.value, "The threshold") if by_hand else "otsu",
            connectivity=self.connectivity.value,
            axes=self.axes.checked(),
            device=self.device.value,
        )

    def show_threshold(self, threshold: float | None) -> None:
        """Show what Otsu's method chose, as a starting point for setting it by hand."""
        if self.automatic.value:
            self.threshold.value = "" if threshold is None else repr(threshold)

    def _is_thresholded(self) -> bool:
        return isinstance(self.layer.value, Image) and self.layer.value.dtype != bool

    def _on_layer(self) -> None:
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
