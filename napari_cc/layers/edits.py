"""Notice when a layer's pixels change."""

from collections.abc import Callable

from napari.layers import Labels, Layer

from .geometry import PLACEMENT
from .napari_internals import undone_steps


class EditWatcher:
    """Calls `on_edit` when data is replaced or, in a Labels layer, painted, undone or redone.

    With `moves`, also when the layer gets another scale, position or units.
    """

    def __init__(self, layer: Layer, on_edit: Callable[[], None], *, moves: bool = False) -> None:
        self._layer, self._on_edit = layer, on_edit
        self._connections = [(layer.events.data, self._edited)]
        self._connections += [
            (getattr(layer.events, name), self._edited) for name in PLACEMENT * moves
        ]
        self._undone = undone_steps(self._layer)
        if isinstance(layer, Labels):
            self._connections += [
                (layer.events.paint, self._edited),
                (layer.events.labels_update, self._edited),  # `paint` may come before the write
                (layer.events.set_data, self._redrawn),
            ]
        for event, callback in self._connections:
            event.connect(callback)

    def close(self) -> None:
        for event, callback in self._connections:
            event.disconnect(callback)

    def _edited(self) -> None:
        self._undone = undone_steps(self._layer)
        self._on_edit()

    def _redrawn(self) -> None:
        if self._undone != undone_steps(self._layer):
            self._edited()
