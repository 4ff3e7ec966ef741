"""What a layer says about its image: the pixels, and which axes are spatial."""

import re
from collections.abc import Iterable

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer
from napari.utils import resize_dask_cache

from ..analysis.source import Source
from ..io.image_file import guessed_axes
from ..io.scene import POSITION, UNNAMED
from .origin import full_resolution, origin_of

#: In the metadata of an analysis's Labels layer, the axes that it took as spatial.
SPATIAL_AXES = "napari-cc: spatial axes"
_NAMES = {"T": "time", "C": "channel", "Z": "z", "Y": "y", "X": "x"}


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
    origin, rgb = origin_of(layer), isinstance(layer, Image) and layer.rgb
    kind = origin and origin.kind_of(layer)
    return Source(
        full_resolution(layer),
        rgb,
        isinstance(layer, Labels) if kind is None else kind != "intensity",
        spatial_candidates(layer, viewer),
        axis_letters(layer, viewer),
        origin.image.channels if origin and origin.channel is None else None,
        is_judged=kind is not None,
    )


def forget_cached_chunks(layers: Iterable[Layer]) -> None:
    """napari keeps the chunks that it has drawn, and would draw a new result from those."""
    lazy = [each for each in layers if isinstance(each, Image | Labels) and read(each).is_lazy]
    if lazy:
        resize_dask_cache().cache.clear()
    for layer in lazy:
        layer.refresh(thumbnail=False, extent=False)


def snapshot(layer: Layer) -> Source:
    """`read`, for a job that outlasts any painting."""
    source = read(layer)
    can_be_painted = isinstance(layer, Labels) and isinstance(source.pixels, np.ndarray)
    return source._replace(pixels=source.pixels.copy()) if can_be_painted else source


def axis_letters(layer: Layer, viewer: ViewerModel | None = None) -> str:
    """What each axis is, as `Source.letters` has it."""

    def letter(axis: int, label: str) -> str:
        if is_time(layer, viewer, axis):
            return "T"
        if _CHANNEL.match(label) or _SAMPLE.match(label):
            return "C" if _CHANNEL.match(label) else POSITION
        return label.upper() if label.upper() in (*"ZYX",) else UNNAMED

    letters = "".join(letter(*each) for each in enumerate(_labels(layer, viewer)))
    for plane in "XY":  # the last that have no other name
        if plane not in letters:
            letters = plane.join(letters.rsplit(UNNAMED, 1))
    return letters


def axis_labels_for(letters: str) -> tuple[str, ...]:
    return tuple(_NAMES.get(each, str(axis)) for axis, each in enumerate(letters, -len(letters)))


def spatial_candidates(layer: Layer, viewer: ViewerModel | None = None) -> tuple[int, ...]:
    """The axes whose label and unit do not mark them as time, channel or the like."""
    if SPATIAL_AXES in layer.metadata and max(layer.metadata[SPATIAL_AXES]) < layer.ndim:
        return tuple(layer.metadata[SPATIAL_AXES])
    letters, origin = axis_letters(layer, viewer), origin_of(layer)
    if origin is not None and letters == origin.axes.removesuffix("S"):
        letters = guessed_axes(letters)  # as `read` does
    return tuple(axis for axis, letter in enumerate(letters) if letter in f"ZYX{UNNAMED}")


def is_time(layer: Layer, viewer: ViewerModel | None, axis: int) -> bool:
    timed = "[time]" in layer.units[axis].dimensionality
    return timed or bool(_TIME.match(_labels(layer, viewer)[axis]))


def _labels(layer: Layer, viewer: ViewerModel | None) -> tuple[str, ...]:
    labels = axis_names(layer, viewer) or ("",) * layer.ndim
    rows_and_columns = [label.lower() for label in labels[-2:]] == ["r", "c"]
    return (*labels[:-1], "column") if rows_and_columns else labels


def axis_names(layer: Layer, viewer: ViewerModel | None = None) -> tuple[str, ...] | None:
    """The layer's axis labels, its file's or the viewer's, unless they are default numbers."""
    shared = () if viewer is None else viewer.dims.axis_labels
    origin = origin_of(layer)
    letters = origin.axes.removesuffix("S") if origin else ""
    # A file that names no more than its plane leaves the word to the viewer.
    stored = axis_labels_for(letters) if {*letters} - {*"YX", UNNAMED} else ()
    for labels in (layer.axis_labels, stored, shared):
        names = tuple(str(label).strip() for label in labels[-layer.ndim :])
        if len(names) == layer.ndim and not all(name.lstrip("-").isdigit() for name in names):
            return names
    return None


def shown_axis_names(layer: Layer, viewer: ViewerModel) -> tuple[str, ...]:
    numbered = (*(f"axis {axis}" for axis in range(-layer.ndim, -2)), "y", "x")
    return axis_names(layer, viewer) or numbered
