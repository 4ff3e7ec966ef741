"""The channels of one image, where napari shows each as a layer of its own."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Layer

from ..io.reader import read_scene
from .grids import grid_difference
from .origin import Origin, full_resolution, origin_of, owner_of
from .results import is_display_only


class Channels(NamedTuple):
    #: For each channel its layer, or else its pixels in the file.
    images: tuple[Any, ...]
    names: tuple[str, ...] | None


def channels_beside(layer: Layer, viewer: ViewerModel | None, wanted: int | str) -> Channels | None:
    """None unless `layer` is one channel of several. `wanted` is a recipe's channel."""
    origin, is_flat = origin_of(layer), not getattr(layer, "rgb", False)
    alike = [
        each
        for each in (viewer.layers if viewer is not None and layer in viewer.layers else [layer])
        if isinstance(each, Image) and not (each.rgb or is_display_only(each))
        if each.ndim == layer.ndim and grid_difference(each, layer) is None
    ]
    if origin is not None and origin.channel is not None:
        return _of_file(layer, origin, alike)
    if not is_flat or (origin is not None and ("C" in origin.axes or origin.image.channels)):
        return None
    if isinstance(wanted, str):
        names = tuple(each.name for each in alike)
        return Channels(tuple(alike), names) if wanted in names else None
    whole = owner_of(full_resolution(layer))
    views = {
        each.data.ctypes.data: each for each in alike if owner_of(each.data) is whole is not None
    }
    if whole is None or len(views) < 2 or len(views) * layer.data.size != whole.size:
        return None
    return Channels(tuple(views[address] for address in sorted(views)), None)


def _of_file(layer: Layer, origin: Origin, alike: list[Layer]) -> Channels:
    image, layers = origin.image, {}
    for each in [*alike[::-1], layer]:
        other = origin_of(each)
        if other is not None and (other.image.path, other.image.scene) == (image.path, image.scene):
            layers[other.channel] = each
    axis = next(n for n, letter in enumerate(f"{origin.axes} ") if letter != image.stated_axes[n])
    numbers = range(image.data.shape[axis])
    if all(number in layers for number in numbers):
        return Channels(tuple(layers[number] for number in numbers), image.channels)
    stored = np.moveaxis(read_scene(Path(image.path), image.scene, lazy=True).data, axis, 0)
    return Channels(tuple(layers.get(number, stored[number]) for number in numbers), image.channels)
