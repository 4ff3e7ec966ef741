"""The layers that show one result, kept in step with it and with their inputs."""

from typing import Any
from weakref import WeakSet

import numpy as np
import pandas as pd
from napari.components import ViewerModel
from napari.layers import Labels, Layer
from napari.utils.events import Event
from psygnal import Signal

from napari_cc_kernels import is_lazy, measure

from ..analysis.boxes import Boxes
from ..analysis.result import Result
from .box_layer import BoxLayer, Later
from .edits import EditWatcher
from .features import features_of, note_for_all, own_columns, own_values
from .following import move_connections
from .geometry import PLACEMENT, pixel_size, place, placement_across
from .inputs import Inputs
from .results import labels_layer
from .source import SPATIAL_AXES

OUT_OF_DATE = "out of date"

#: Each is kept alive by its viewer.
_open: WeakSet["Outputs"] = WeakSet()


def show(
    viewer: ViewerModel, inputs: Inputs, result: Result, later: Later | None = None
) -> "Outputs":
    """Show `result` in the layers of the last run on its source, unless they were edited."""
    outputs = outputs_for(viewer, inputs.layer)
    if outputs is not None and (outputs.painted or not outputs.can_take(result)):
        outputs.superseded = True
        outputs = None
    outputs = outputs or Outputs(viewer, inputs, result)
    outputs.show(inputs, result, later)
    return outputs


def outputs_for(viewer: ViewerModel, source: Layer | None) -> "Outputs | None":
    """The latest outputs of `source`. None stands for any plain array."""
    ours = (each for each in _open if each.viewer is viewer and each.source is source)
    return next((each for each in ours if not each.superseded), None)


def outputs_holding(labels: Layer) -> "Outputs | None":
    """The outputs whose Labels layer this is."""
    return next((each for each in _open if each.labels is labels), None)


class Outputs:
    """A Labels layer and a layer of boxes.

    Labels from one channel keep that axis in their layer, as one pixel that spans all channels.
    """

    #: A new result is shown, the figures went out of date, or the layers have moved.
    changed = Signal()

    def __init__(self, viewer: ViewerModel, inputs: Inputs, result: Result) -> None:
        self.viewer, self.inputs, self.source = viewer, inputs, inputs.layer
        self.result = result
        self.labels: Labels | None = None
        self.boxes: BoxLayer | None = None
        self.superseded = self.closed = False
        self.painted = False
        self.labels_edited = self.source_edited = False
        self._input_watchers: list[EditWatcher] = []
        self._labels_watcher: EditWatcher | None = None
        self._pixel_size: object = None
        self._own: pd.DataFrame | None = None
        move_connections(PLACEMENT, self._follow_source, None, self.source)
        # napari holds a plain function strongly, and a bound method only weakly.
        self._keep_alive = lambda event: self._on_removed(event)
        viewer.layers.events.removed.connect(self._keep_alive)
        viewer.layers.events.inserted.connect(self._on_inserted)
        _open.add(self)

    @property
    def is_stale(self) -> bool:
        return self.labels_edited or self.source_edited

    @property
    def channel_axis(self) -> int | None:
        return self.result.found.grid.channel_axis

    @property
    def placement(self) -> dict[str, Any]:
        return placement_across(self.source, self.channel_axis)

    def current_labels(self) -> np.ndarray:
        """The Labels layer's array, with the result's axes."""
        assert self.labels is not None
        data = self.labels.data
        return data if self.channel_axis is None else data.squeeze(self.channel_axis)

    def is_intact(self) -> bool:
        """Whether the layer still holds the table's objects. A script can write in it unnoticed."""
        if self.labels is not None and not (self.labels_edited or is_lazy(self.result.labels)):
            labels, table = self.current_labels(), self.result.table
            now = measure(labels.view(f"u{labels.itemsize}"), axes=self.result.axes, device="cpu")
            if not all(np.array_equal(column, table[name]) for name, column in now.items()):
                self._on_labels_edited()
        return not self.labels_edited

    def can_take(self, result: Result) -> bool:
        """Whether `result` can go into these layers without destroying the user's work."""
        if self.labels is not None and own_columns(self.labels.features, self.result.table):
            return False
        if type(result.viewable) is not type(self.result.viewable):
            return False
        same_axes = result.found.grid.channel_axis == self.channel_axis
        return self.is_intact() and same_axes and result.labels.ndim == self.result.labels.ndim

    def show(self, inputs: Inputs, result: Result, later: Later | None = None) -> None:
        """Show a new analysis of the source."""
        self._watch_inputs(inputs)
        self.painted = self.source_edited = False
        self.show_objects(result, later)
        self._pixel_size = self._source_pixel_size()
        self.viewer.layers.selection.active = self.labels  # napari's hover reads the active layer

    def show_edited(self, inputs: Inputs, result: Result) -> None:
        """Show new figures of the painted labels. Their array, with its undo, stays if it can."""
        self._watch_inputs(inputs)
        self.source_edited, self._pixel_size = False, self._source_pixel_size()
        same = np.may_share_memory(result.labels, self.current_labels())
        (self._show_table if same else self.show_objects)(result)

    def show_objects(self, result: Result, later: Later | None = None) -> None:
        """Show other labels, and their figures."""
        placement = placement_across(self.source, result.found.grid.channel_axis)
        name = "objects" if self.source is None else self.source.name
        data = result.viewable
        if self._labels_watcher is not None:
            self._labels_watcher.close()
        if self.labels is None:
            self.labels = labels_layer(data, placement | {"name": f"{name} labels"})
            self.viewer.add_layer(self.labels)
        else:
            self.labels.data = data
            self.labels.editable = isinstance(data, np.ndarray)
        self.labels.metadata[SPATIAL_AXES] = [result.found.grid.source_axes[a] for a in result.axes]
        self._labels_watcher = EditWatcher(self.labels, self._on_labels_edited)
        if self.boxes is None:
            self.boxes = BoxLayer(self.viewer, f"{name} boxes", self.labels.ndim, placement)
        self._show_table(result, later)

    def _show_table(self, result: Result, later: Later | None = None) -> None:
        self._set_features(self.labels, features_of(result.table))
        self.result, self.labels_edited = result, False
        if self.boxes is not None:
            boxes = Boxes.of(result.table, result.axes, result.labels.ndim)
            self.boxes.show(boxes.with_axis(self.channel_axis), later)
        self.changed.emit()

    def _watch_inputs(self, inputs: Inputs | None) -> None:
        for watcher in self._input_watchers:
            watcher.close()
        self.inputs = inputs or self.inputs
        layers = inputs.layers if inputs else []
        self._input_watchers = [EditWatcher(layer, self._on_source_edited) for layer in layers]

    def _on_source_edited(self) -> None:
        if not self.source_edited:
            self.source_edited = True
            self._mark_stale()

    def _on_labels_edited(self) -> None:
        if not self.labels_edited:
            self.labels_edited = self.painted = True
            self._mark_stale()

    def _mark_stale(self) -> None:
        self._set_features(self.labels, note_for_all(self.result.table, OUT_OF_DATE))
        if self.boxes is not None:
            self.boxes.warn(OUT_OF_DATE)
        self.changed.emit()

    def _set_features(self, layer: Labels | None, features: pd.DataFrame) -> None:
        if layer is not None:
            own = own_values(layer.features, self.result.table, self._own)
            self._own = own if layer is self.labels else self._own
            layer.features = features if own is None else features.merge(own, "left", on="index")

    def _on_inserted(self, event: Event) -> None:
        """A duplicate's edits are not followed, so it must not keep the figures."""
        layer, ours = event.value, self.labels
        if ours is not None and isinstance(layer, Labels) and layer is not ours:
            features = layer.features
            if len(features) and features.shape == ours.features.shape and "centroid-0" in features:
                self._set_features(layer, note_for_all(self.result.table, "none for a copy"))

    def _source_pixel_size(self) -> object:
        axes, source = self.result.recipe.axes, self.source
        if (
            source is None
            or source.ndim != self.result.found.grid.with_channel_axis(self.result.labels).ndim
        ):
            return None
        return pixel_size(source, axes)  # type: ignore[arg-type]

    def _follow_source(self) -> None:
        for layer in (self.labels, None if self.boxes is None else self.boxes.layer):
            if layer is not None and self.source is not None and layer.ndim == self.source.ndim:
                place(layer, self.placement)
        if self._source_pixel_size() != self._pixel_size:
            self._on_source_edited()
        self.changed.emit()

    def _on_removed(self, event: Event) -> None:
        if event.value is self.labels and self._labels_watcher is not None:
            self._labels_watcher.close()
            self.labels = self._labels_watcher = None
            self.changed.emit()
        elif self.boxes is not None and event.value is self.boxes.layer:
            self.boxes.close()
            self.boxes = None
        if self.labels is None and self.boxes is None:
            self._close()

    def _close(self) -> None:
        self._watch_inputs(None)
        move_connections(PLACEMENT, self._follow_source, self.source, None)
        self.viewer.layers.events.removed.disconnect(self._keep_alive)
        self.viewer.layers.events.inserted.disconnect(self._on_inserted)
        self.closed = True
        _open.discard(self)
        self.changed.emit()
