"""Show an array that was computed from a layer."""

from typing import Any, NamedTuple

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer
from napari.utils.events import Event

from napari_cc_kernels import Array

from .edits import EditWatcher
from .geometry import place, placement_of

#: Marks, in its metadata, a layer that holds only what is in view, and so is no input for anything.
DISPLAY_ONLY = "napari-cc: for display only"
_IMAGE_STYLE = ("contrast_limits_range", "contrast_limits", "colormap", "gamma", "blending")
_LABELS_STYLE = ("colormap", "features", "editable")


def is_display_only(layer: Layer) -> bool:
    return DISPLAY_ONLY in layer.metadata


def insert_unselected(viewer: ViewerModel, position: int, layer: Layer) -> None:
    layers, selected = viewer.layers, list(viewer.layers.selection)
    with layers.selection.events.blocker_all():
        layers.insert(position, layer)
        layers.selection = selected


class Picture(NamedTuple):
    data: Array  # or a list of levels
    is_labels: bool
    #: Its values mean what the source's do, so it takes the source's contrast or colours.
    same_values: bool = True
    rgb: bool = False


def looks_like(source: Layer, picture: Picture, options: dict[str, Any]) -> Layer:
    """A new layer, drawn as `source` is where that makes sense."""
    style: dict[str, Any] = {}
    if picture.is_labels:
        if picture.same_values and isinstance(source, Labels):
            style = {"colormap": source.colormap, "opacity": source.opacity}
        return labels_layer(picture.data, style | options)
    if isinstance(source, Image):
        style = {"colormap": source.colormap, "blending": source.blending}
        if picture.same_values:
            style |= {"contrast_limits": source.contrast_limits, "gamma": source.gamma}
    levels = isinstance(picture.data, list)
    return Image(picture.data, rgb=picture.rgb, multiscale=levels, **style | options)


def labels_layer(data: Array, options: dict[str, Any]) -> Labels:
    """Lazy labels are computed on demand, so there is nothing in them to paint on."""
    layer = Labels(data, multiscale=isinstance(data, list), **options)
    layer.editable = isinstance(data, np.ndarray)
    return layer


def _is_like(first: Layer, second: Layer) -> bool:
    def kind(layer: Layer) -> object:
        return type(layer), layer.ndim, layer.data.ndim, layer.dtype, type(layer.data)

    is_plain = isinstance(first, Image | Labels) and not (first.multiscale or second.multiscale)
    return is_plain and kind(first) == kind(second)


def _take_over(earlier: Layer, layer: Layer) -> None:
    earlier.data, earlier.visible = layer.data, True
    place(earlier, placement_of(layer))
    for name in _IMAGE_STYLE if isinstance(layer, Image) else _LABELS_STYLE:
        setattr(earlier, name, getattr(layer, name))
    # A layer lives until the garbage collector's next full pass, and would hold on to the pixels.
    layer.data = np.zeros((1,) * layer.ndim + layer.data.shape[layer.ndim :], layer.dtype)


class ResultLayers:
    """A result replaces the last one of its name and source, unless that was edited or renamed."""

    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = viewer
        self._replaceable: dict[Layer, tuple[tuple[int, str], str, EditWatcher]] = {}
        viewer.layers.events.removed.connect(self._on_removed)

    def show(self, source: Layer, layer: Layer) -> Layer:
        """Returns the layer that holds the result, which may be the earlier one."""
        key, layers = (id(source), layer.name), self._viewer.layers
        entries = self._replaceable.items()
        earlier = next((e for e, (its, name, _) in entries if its == key and e.name == name), None)
        if earlier is None:
            layers.append(layer)
        elif _is_like(earlier, layer):  # napari takes half a second to swap two layers
            self._release(earlier)
            _take_over(earlier, layer)
            layers.selection.active = layer = earlier
        else:
            position = layers.index(earlier)
            layers.remove(earlier)
            layers.insert(min(position, len(layers)), layer)
        watcher = EditWatcher(layer, lambda: self._release(layer))
        self._replaceable[layer] = (key, layer.name, watcher)
        return layer

    def _release(self, layer: Layer) -> None:
        if layer in self._replaceable:
            self._replaceable.pop(layer)[2].close()

    def _on_removed(self, event: Event) -> None:
        orphans = [
            each for each, (key, *_) in self._replaceable.items() if key[0] == id(event.value)
        ]
        for layer in [event.value, *orphans]:
            self._release(layer)
