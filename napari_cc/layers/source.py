"""What a layer says about its image: the pixels, and which axes are spatial."""

import re

from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer

from ..analysis.source import Source
from .stored import stored_names

#: In the metadata of an analysis's Labels layer, the axes that it took as spatial.
SPATIAL_AXES = "napari-cc: spatial axes"


def _words(pattern: str) -> re.Pattern[str]:
    """Whole words only, in the label's first place: "time (s)" and "t_min", but not "tilt"."""
    return re.compile(f"({pattern})(?![a-z])", re.IGNORECASE)


_TIME = _words(r"t|time\w*|frames?|days?|hours?|minutes?|seconds?")
_CHANNEL = _words(r"c|ch|chan\w*|colou?rs?|wavelengths?|lambda")
_SAMPLE = _words(r"pos|positions?|series|scenes?|samples?|wells?|fovs?|tiles?|crops?|batch")


def unwrapped[Model](model: Model) -> Model:
    """The viewer or layer behind the proxy that napari gives to plugins, so that `is` works."""
    return getattr(model, "__wrapped__", model)


def read(layer: Layer, viewer: ViewerModel | None = None) -> Source:
    """Describe a layer's full-resolution data, without loading it."""
    if not isinstance(layer, Image | Labels):
        raise TypeError(
            f"source must be an array, an Image layer or a Labels layer, "
            f"got the {type(layer).__name__} layer {layer.name!r}"
        )
    # np.asarray of multiscale data would silently give its coarsest level.
    pixels = layer.data[0] if layer.multiscale else layer.data
    axes = spatial_candidates(layer, viewer)
    rgb = isinstance(layer, Image) and layer.rgb
    return Source(pixels, rgb, isinstance(layer, Labels), axes)


def spatial_candidates(layer: Layer, viewer: ViewerModel | None = None) -> tuple[int, ...]:
    """The axes whose label and unit do not mark them as time, channel or the like."""
    if SPATIAL_AXES in layer.metadata and max(layer.metadata[SPATIAL_AXES]) < layer.ndim:
        return tuple(layer.metadata[SPATIAL_AXES])
    labels = _labels(layer, viewer)
    return tuple(
        axis
        for axis, label in enumerate(labels)
        if not (is_time(layer, viewer, axis) or _CHANNEL.match(label) or _SAMPLE.match(label))
    )


def is_time(layer: Layer, viewer: ViewerModel | None, axis: int) -> bool:
    timed = "[time]" in layer.units[axis].dimensionality
    return timed or bool(_TIME.match(_labels(layer, viewer)[axis]))


def channel_candidate(layer: Layer, viewer: ViewerModel | None) -> int | None:
    return next(
        (a for a, label in enumerate(_labels(layer, viewer)) if _CHANNEL.match(label)), None
    )


def _labels(layer: Layer, viewer: ViewerModel | None) -> tuple[str, ...]:
    labels = axis_names(layer, viewer) or ("",) * layer.ndim
    rows_and_columns = [label.lower() for label in labels[-2:]] == ["r", "c"]
    return (*labels[:-1], "column") if rows_and_columns else labels


def axis_names(layer: Layer, viewer: ViewerModel | None = None) -> tuple[str, ...] | None:
    """The layer's axis labels, its file's or the viewer's, unless they are default numbers."""
    shared = () if viewer is None else viewer.dims.axis_labels
    for labels in (layer.axis_labels, stored_names(layer) or (), shared):
        names = tuple(str(label).strip() for label in labels[-layer.ndim :])
        if len(names) == layer.ndim and not all(name.lstrip("-").isdigit() for name in names):
            return names
    return None


def shown_axis_names(layer: Layer, viewer: ViewerModel) -> tuple[str, ...]:
    numbered = (*(f"axis {axis}" for axis in range(-layer.ndim, -2)), "y", "x")
    return axis_names(layer, viewer) or numbered
