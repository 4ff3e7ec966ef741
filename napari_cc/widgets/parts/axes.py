"""Choose the spatial axes of a layer."""

from collections.abc import Callable

from magicgui.widgets import CheckBox, Container
from napari.components import ViewerModel
from napari.layers import Layer

from ...analysis.pixel_grid import without_thin
from ...layers.following import move_connections
from ...layers.source import axis_names, shown_axis_names, spatial_candidates
from .forms import Message, clear, row


class AxesControl(Container):
    """A tick box for each axis of a layer, with a sentence on what the ticks mean."""

    def __init__(self, viewer: ViewerModel, on_change: Callable[[], None]) -> None:
        self.boxes, self.meaning = row(), Message()
        super().__init__(widgets=[self.boxes, self.meaning], labels=False, label="Spatial axes")
        self.margins = (0, 0, 0, 0)
        self._viewer, self._on_change = viewer, on_change
        self._described: object = None
        self._channel: int | None = None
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
        move_connections(("axis_labels", "units", "data"), self._layer_changed, self._layer, layer)
        self._layer = layer
        clear(self.boxes)
        self._names = []
        self._described = self._description()
        if layer is not None:
            spatial = without_thin(spatial_candidates(layer, self._viewer), layer.level_shapes[0])[
                -3:
            ]
            self._names = list(shown_axis_names(layer, self._viewer))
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

    def name_channel(self, axis: int | None) -> None:
        """Say that `axis`, counted from the end, is one of channels and not of frames."""
        self._channel = axis
        self._say_meaning()

    def _explain(self) -> None:
        self._say_meaning()
        self._on_change()

    def _say_meaning(self) -> None:
        count, taken = len(self.axes), (*self.axes, len(self._names) + (self._channel or 0))
        others = ", ".join(name for axis, name in enumerate(self._names) if axis not in taken)
        valid = 1 <= count <= 3
        text = f"{count}D, separately for each {others}." if others else f"One {count}D image."
        if self._layer is None:
            text = ""
        elif not valid:
            text = "Tick 1 to 3 axes."
        elif count == 3 and self._names[self.axes[0]].removeprefix("axis ").lstrip("-").isdigit():
            text += f" Untick {self._names[self.axes[0]]} if it is time or channel."
        self.meaning.say(text, problem=not valid and self._layer is not None)
