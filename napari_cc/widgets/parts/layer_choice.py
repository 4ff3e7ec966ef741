"""Choose a layer, and follow the choice."""

from collections.abc import Callable, Iterator, Sequence

from magicgui.widgets import ComboBox, Container
from napari.components import ViewerModel
from napari.layers import Layer
from qtpy.QtWidgets import QComboBox

from ...layers.following import move_connections
from ...layers.origin import require_sound
from ...layers.results import is_display_only
from .forms import OptionalChoice


class _LayerBox(OptionalChoice):
    def reset_choices(self, *_: object) -> None:
        super().reset_choices()
        if self.value is None:  # magicgui tells of no change when the last choice goes
            self.changed.emit(None)


def layer_box(
    viewer: ViewerModel,
    kinds: tuple[type[Layer], ...],
    label: str,
    *,
    none: str | None = None,
    prefer: type[Layer] = Layer,
) -> ComboBox:
    """A choice among the viewer's layers of some kinds, starting on the selected one.

    It starts on a layer of the kind to `prefer`, if there is one.
    With `none`, a first choice of that name stands for no layer.
    """

    def choices(_: object) -> list[tuple[str, Layer | None]]:
        fitting = (layer for layer in viewer.layers if isinstance(layer, kinds))
        offered = [(layer.name, layer) for layer in fitting if not is_display_only(layer)]
        return offered if none is None else [(none, None), *offered]

    box = _LayerBox(choices=choices, label=label)
    box.native.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    for layer in (*viewer.layers, viewer.layers.selection.active):
        if none is None and isinstance(layer, prefer) and layer in box.choices:
            box.value = layer
    for event in ("inserted", "removed", "reordered", "renamed"):
        getattr(viewer.layers.events, event).connect(box.reset_choices)
    return box


def layer_boxes_in(container: Container) -> Iterator[ComboBox]:
    for widget in container:
        if isinstance(widget, _LayerBox):
            yield widget
        elif isinstance(widget, Container):
            yield from layer_boxes_in(widget)


def chosen(box: ComboBox) -> Layer:
    """The layer in a `layer_box`, or an error that asks for one."""
    if box.value is None:
        raise ValueError("Open an image first, or try File > Open Sample > napari-cc.")
    require_sound(box.value)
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


class LayerEvents:
    """Calls `action` on some events of whichever layer a `layer_box` has."""

    def __init__(self, box: ComboBox, events: Sequence[str], action: Callable[[], None]) -> None:
        self._box, self._events, self._action = box, events, action
        self._layer: Layer | None = None
        on_new_layer(box, self._follow)
        self._follow()

    def _follow(self) -> None:
        move_connections(self._events, self._relay, self._layer, self._box.value)
        self._layer = self._box.value

    def _relay(self) -> None:
        self._action()
