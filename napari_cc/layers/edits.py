"""Notice when a layer's pixels change."""

from collections.abc import Callable

from napari.layers import Labels, Layer


class EditWatcher:
    """Calls `on_edit` when data is replaced or, in a Labels layer, painted, undone or redone."""

    def __init__(self, layer: Layer, on_edit: Callable[[], None]) -> None:
        self._layer, self._on_edit = layer, on_edit
        self._connections = [(layer.events.data, self._edited)]
        self._undone = self._undone_steps()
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

    def _undone_steps(self) -> int:
        # napari has no event for undo and redo: they only move a step and redraw.
        return len(self._layer._redo_history) if isinstance(self._layer, Labels) else 0

    def _edited(self) -> None:
        self._undone = self._undone_steps()
        self._on_edit()

    def _redrawn(self) -> None:
        if self._undone != self._undone_steps():
            self._edited()
