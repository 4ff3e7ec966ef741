"""What a layer says about its image: the pixels, and which axes are spatial."""

import re
from typing import Any, TypeVar

from napari.layers import Image, Labels, Layer

from ..analysis.pipeline import Source

Model = TypeVar("Model")

_NOT_SPACE = re.compile(
    r"(t|time\w*|frames?|c|ch|chan\w*|colou?rs?|wavelengths?|lambda|p|pos|positions?"
    r"|s|series|scenes?|samples?|wells?|fovs?|tiles?|batch)(?![a-z])",
    re.IGNORECASE,
)


def unwrapped(model: Model) -> Model:
    """The viewer or layer behind the proxy that napari gives to plugins, so that `is` works."""
    return getattr(model, "__wrapped__", model)


def read(layer: Layer) -> Source:
    """Describe a layer's full-resolution data, without loading it."""
    if not isinstance(layer, Image | Labels):
        raise TypeError(
            f"source must be an array, an Image layer or a Labels layer, "
            f"got the {type(layer).__name__} layer {layer.name!r}"
        )
    # np.asarray of multiscale data would silently give its coarsest level.
    pixels = layer.data[0] if layer.multiscale else layer.data
    axes = spatial_candidates(layer)
    if not axes:
        axes = tuple(range(layer.ndim))[-2:]
    rgb = isinstance(layer, Image) and layer.rgb
    return Source(pixels, rgb, isinstance(layer, Labels), axes if len(axes) <= 3 else None)


def spatial_candidates(layer: Layer) -> tuple[int, ...]:
    """The axes whose label and unit do not mark them as time, channel or the like."""
    described = enumerate(zip(layer.axis_labels, layer.units, strict=True))
    return tuple(axis for axis, (label, unit) in described if _could_be_space(label, unit))


def _could_be_space(label: str, unit: Any) -> bool:
    return not _NOT_SPACE.match(str(label).strip()) and "[time]" not in unit.dimensionality


def has_named_axes(layer: Layer) -> bool:
    return not all(str(label).lstrip("-").isdigit() for label in layer.axis_labels)
