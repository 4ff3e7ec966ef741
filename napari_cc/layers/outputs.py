"""The layers that show one result, kept in step with it and with their source."""

from weakref import WeakSet

import pandas as pd
from napari.components import ViewerModel
from napari.layers import Labels, Layer
from napari.utils.events import Event
from psygnal import Signal

from napari_cc_kernels.calling.arrays import to_host
from napari_cc_kernels.measure import measure

from ..analysis.boxes import Boxes
from ..analysis.pipeline import Result
from .box_layer import BoxLayer
from .edits import EditWatcher
from .features import features_of, keeping_own_columns, note_for_all, own_columns
from .geometry import PLACEMENT, place, placement_of

OUT_OF_DATE = "out of date"

#: Each is kept alive by its viewer.
_open: WeakSet["Outputs"] = WeakSet()


def show(viewer: ViewerModel, source: Layer | None, result: Result) -> "Outputs":
    """Show `result` in the layers of the last run on `source`, unless the user has edited them."""
    outputs = outputs_for(viewer, source)
    if outputs is not None and not outputs.can_take(result):
        outputs.superseded = True
        outputs = None
    outputs = outputs or Outputs(viewer, source)
    outputs.show(result)
    return outputs


def outputs_for(viewer: ViewerModel, source: Layer | None) -> "Outputs | None":
    """The latest outputs of `source`. None stands for any plain array."""
    ours = (each for each in _open if each.viewer is viewer and each.source is source)
    return next((each for each in ours if not each.superseded), None)


def outputs_holding(labels: Layer) -> "Outputs | None":
    """The outputs whose Labels layer this is."""
    return next((each for each in _open if each.labels is labels), None)


class Outputs:
    """A Labels layer and a layer of boxes."""

    #: A new result is shown, or the figures went out of date.
    changed = Signal()

    def __init__(self, viewer: ViewerModel, source: Layer | None) -> None:
        self.viewer, self.source = viewer, source
        self.result: Result
        self.labels: Labels | None = None
        self.boxes: BoxLayer | None = None
        self.superseded = False
        self.painted = False
        self.labels_edited = self.source_edited = False
        self._watchers: dict[Layer, EditWatcher] = {}
        if source is not None:
            self._watchers[source] = EditWatcher(source, self._on_source_edited)
            for name in PLACEMENT:
                getattr(source.events, name).connect(self._follow_source)
        # napari holds a plain function strongly, and a bound method only weakly.
        self._keep_alive = lambda event: self._on_removed(event)
        viewer.layers.events.removed.connect(self._keep_alive)
        viewer.layers.events.inserted.connect(self._on_inserted)
        _open.add(self)

    def can_take(self, result: Result) -> bool:
        """Whether `result` can go into these layers without destroying the user's work."""
        if self.labels is not None:
            if self.painted or own_columns(self.labels.features, self.result.table):
                return False
            # A script can write into the array without any event.
            ids = self.labels.data.view(f"u{self.labels.data.itemsize}")
            now = measure(ids, axes=self.result.axes, device="cpu")
            if now != self.result.table:
                self._on_labels_edited()
                return False
        return result.labels.ndim == self.result.labels.ndim

    def show(self, result: Result) -> None:
        """Show a new analysis of the source."""
        name = "objects" if self.source is None else self.source.name
        data = to_host(result.labels)
        if self.labels is None:
            self.labels = Labels(data, name=f"{name} labels", **placement_of(self.source))
            self.viewer.add_layer(self.labels)
        else:
            self._watchers.pop(self.labels).close()
            self.labels.data = data
        self._watchers[self.labels] = EditWatcher(self.labels, self._on_labels_edited)
        if self.boxes is None:
            self.boxes = BoxLayer(
                self.viewer, f"{name} boxes", data.ndim, placement_of(self.source)
            )
        self.viewer.layers.selection.active = self.labels  # napari's hover reads the active layer
        self.painted = self.source_edited = False
        self.show_figures(result)

    def show_figures(self, result: Result) -> None:
        """Show the figures of the labels as they now are."""
        self.result, self.labels_edited = result, False
        self._set_features(self.labels, features_of(result.table))
        if self.boxes is not None:
            self.boxes.show(Boxes.of(result.table, result.axes, result.labels.ndim))
        self.changed.emit()

    def _on_source_edited(self) -> None:
        if not (self.source_edited or self.painted):
            self.source_edited = True
            self._mark_stale()
            self.changed.emit()

    def _on_labels_edited(self) -> None:
        if not self.labels_edited:
            # Painted labels are the user's own, and no longer follow from the source.
            self.labels_edited, self.painted, self.source_edited = True, True, False
            self._mark_stale()
            self.changed.emit()

    def _mark_stale(self) -> None:
        self._set_features(self.labels, note_for_all(self.result.table, OUT_OF_DATE))
        if self.boxes is not None:
            self.boxes.warn(OUT_OF_DATE)

    def _set_features(self, layer: Labels | None, features: pd.DataFrame) -> None:
        if layer is not None:
            layer.features = keeping_own_columns(features, layer.features, self.result.table)

    def _on_inserted(self, event: Event) -> None:
        """A duplicate's edits are not followed, so it must not keep the figures."""
        layer, ours = event.value, self.labels
        if ours is not None and isinstance(layer, Labels) and layer is not ours:
            features = layer.features
            if len(features) and features.shape == ours.features.shape and "centroid-0" in features:
                self._set_features(layer, note_for_all(self.result.table, "none for a copy"))

    def _follow_source(self) -> None:
        for layer in (self.labels, None if self.boxes is None else self.boxes.layer):
            if layer is not None and self.source is not None and layer.ndim == self.source.ndim:
                place(layer, placement_of(self.source))

    def _on_removed(self, event: Event) -> None:
        if event.value is self.labels:
            self._watchers.pop(self.labels).close()
            self.labels = None
            self.changed.emit()
        elif self.boxes is not None and event.value is self.boxes.layer:
            self.boxes.close()
            self.boxes = None
        if self.labels is None and self.boxes is None:
            self._close()

    def _close(self) -> None:
        if self.source is not None:
            self._watchers.pop(self.source).close()
            for name in PLACEMENT:
                getattr(self.source.events, name).disconnect(self._follow_source)
        self.viewer.layers.events.removed.disconnect(self._keep_alive)
        self.viewer.layers.events.inserted.disconnect(self._on_inserted)
        _open.discard(self)
