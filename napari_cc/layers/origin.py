"""The file that a layer came from. napari's own reader drops what it says, and may misread it."""

import contextlib
import re
import weakref
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import imageio.v3 as iio
import numpy as np
from napari.layers import Image, Labels, Layer

from napari_cc_kernels import Array

from ..io.image_file import ImageFile, guessed_axes
from ..io.kind import judged_kind
from ..io.reader import TooManyAxesError, images_in, is_folder, read_scene
from ..io.scene import UNNAMED
from .napari_internals import was_painted

#: In the metadata of a layer that we opened, its file's path and the number of its scene.
FILE = "napari-cc: file"
_SAMPLE_SIDE = 256


@dataclass(frozen=True)
class Origin:
    image: ImageFile
    axes: str  # those of the image's `stated_axes` that the layer has
    shape: tuple[int, ...]  # of the layer's data. If that changes, the file no longer describes it.
    channel: int | None = None  # if the layer is one of the image's channels
    is_misread: bool = False
    #: The data that was last judged, and its kind.
    _judged: list[Any] = field(default_factory=lambda: [None, ""], init=False)

    def kind_of(self, layer: Layer) -> str | None:
        """None where the type of the layer says it, because that was the user's choice."""
        pixels = full_resolution(layer)
        if self._judged[0] is not pixels:
            letters = guessed_axes(self.axes)
            self._judged[:] = pixels, self.image.stated_kind or judged_kind(pixels, letters)
        kind = self._judged[1]
        if FILE in layer.metadata:
            opens_as_labels = kind != "intensity" and pixels.dtype.kind != "f"
        else:  # napari's reader goes by the dtype
            opens_as_labels = (
                _is_builtin(layer) and pixels.dtype.kind in "iu" and pixels.dtype.itemsize >= 4
            )
        return None if isinstance(layer, Labels) != opens_as_labels or was_painted(layer) else kind


#: Or the reason why the layer's file cannot be trusted.
_known: weakref.WeakKeyDictionary[Layer, Origin | str | None] = weakref.WeakKeyDictionary()
#: By the id of a layer's array. Splitting or converting a layer keeps that, and loses its source.
_by_array: dict[int, Origin] = {}


def full_resolution(layer: Layer) -> Array:
    """np.asarray of multiscale data would silently give its coarsest level."""
    return layer.data[0] if layer.multiscale else layer.data


def origin_of(layer: Layer) -> Origin | None:
    """None unless the layer shows a file as it is stored."""
    origin = _any_origin(layer)
    return None if origin is None or origin.is_misread else origin


def misread_file(layer: Layer) -> Path | None:
    origin = _any_origin(layer)
    return origin.image.path if origin is not None and origin.is_misread else None


def _any_origin(layer: Layer) -> Origin | None:
    """The file is consulted once for each layer."""
    if not isinstance(layer, Image | Labels):
        return None
    if layer not in _known:
        remember(layer, _looked_up(layer))
    origin = _known[layer]
    fits = isinstance(origin, Origin) and origin.shape == full_resolution(layer).shape
    return origin if fits else None  # type: ignore[return-value]


def remember(layer: Layer, origin: Origin | str | None) -> None:
    _known[layer] = origin
    array = owner_of(full_resolution(layer))
    is_whole = isinstance(origin, Origin) and not origin.is_misread and origin.channel is None
    if is_whole and array is not None and id(array) not in _by_array:
        # With no pixels, which would keep the array alive.
        shape, dtype = origin.image.data.shape, origin.image.data.dtype  # type: ignore[union-attr]
        image = replace(origin.image, data=np.broadcast_to(dtype.type(0), shape))  # type: ignore[union-attr]
        _by_array[id(array)] = replace(origin, image=image)  # type: ignore[type-var, assignment]
        weakref.finalize(array, _by_array.pop, id(array), None)


def require_sound(layer: Layer) -> None:
    """napari's reader shows a truncated file with zeros, and CMYK as RGBA."""
    is_misread = misread_file(layer) is not None
    if isinstance(problem := _known.get(layer), str):
        raise ValueError(problem)
    if is_misread:
        raise ValueError(f"napari has misread {layer.name}. Running will open it as it is stored.")


def owner_of(pixels: Array) -> np.ndarray | None:
    """The array in memory of which `pixels` is a view."""
    if not isinstance(pixels, np.ndarray):
        return None
    return pixels.base if isinstance(pixels.base, np.ndarray) else pixels


def _is_builtin(layer: Layer) -> bool:
    parent = layer.source.parent and layer.source.parent()
    return _is_builtin(parent) if parent else layer.source.reader_plugin == "napari"


def _looked_up(layer: Layer) -> Origin | str | None:
    if layer.source.parent and (parent := layer.source.parent()):  # a duplicate
        origin = _any_origin(parent)
        return replace(origin) if origin else _known.get(parent)
    name, scene = layer.metadata.get(FILE, (layer.source.path, 0))
    if not (name and (path := Path(name)).exists()):
        return _from_its_array(layer)
    try:
        image = read_scene(images_in(path)[0] if is_folder(path) else path, scene, lazy=True)
        return _matched(layer, image)
    except TooManyAxesError:
        return None
    except (OSError, ValueError) as error:
        return str(error) if _is_builtin(layer) and path.is_file() else None


def _from_its_array(layer: Layer) -> Origin | None:
    pixels = full_resolution(layer)
    whole = _by_array.get(id(owner_of(pixels)))
    if whole is None or not pixels.flags.c_contiguous:
        return None
    if pixels.shape == whole.shape:
        return replace(whole)
    split = re.search(r" layer (\d+)$", layer.name)  # as Split Stack names them
    if split is None or pixels.shape != whole.shape[1:]:
        return None
    channel = int(split[1]) if whole.axes[0] == "C" else None
    return Origin(whole.image, whole.axes[1:], pixels.shape, channel)


def _matched(layer: Layer, image: ImageFile) -> Origin | None:
    pixels, axes, stored = full_resolution(layer), image.stated_axes, image.data
    is_rgb = isinstance(layer, Image) and layer.rgb
    is_same = (pixels.shape, is_rgb) == (stored.shape, "S" in axes)
    is_equal = is_same and pixels.dtype.newbyteorder("=") == stored.dtype
    if is_equal and isinstance(stored, np.ndarray):  # a picture, which is in memory anyway
        is_equal = np.array_equal(pixels, stored, equal_nan=True)
    if not is_equal and _is_as_napari_reads(layer, image.path):
        return Origin(image, axes, pixels.shape, is_misread=True)
    if is_same:
        return Origin(image, axes, pixels.shape)
    if pixels.shape[1:] == stored.shape and not {*"TCZ"} <= {*image.axes}:  # a stack of files
        return Origin(image, UNNAMED + axes, pixels.shape)
    for axis, letter in enumerate(axes):  # napari or a reader has split it along this axis
        if not is_rgb and letter in f"CS{UNNAMED}" and pixels.shape == _without(stored.shape, axis):
            channel = _channel_in(layer, image, axis) if letter != "S" else None
            return Origin(image, _without(axes, axis), pixels.shape, channel)
    return None


def _without[Items: (str, tuple[int, ...])](items: Items, place: int) -> Items:
    return items[:place] + items[place + 1 :]


def _is_as_napari_reads(layer: Layer, path: Path) -> bool:
    """Otherwise the user has cut or changed it, and the file must not take its place."""
    if layer.source.reader_plugin != "napari" or Path(layer.source.path) != path:
        return False
    pixels = full_resolution(layer)
    if path.is_dir():
        return (
            not isinstance(pixels, np.ndarray)
            and pixels.size >= read_scene(path, 0, lazy=True).data.size
        )
    with contextlib.suppress(OSError, ValueError):
        theirs = np.load(path) if path.suffix == ".npy" else iio.imread(path)
        return np.array_equal(pixels, theirs, equal_nan=theirs.dtype.kind == "f")
    return False


def _channel_in(layer: Layer, image: ImageFile, axis: int) -> int | None:
    """The channel whose middle is the layer's, since the layer's name may be anything."""
    pixels = full_resolution(layer)
    sides = [1] * (pixels.ndim - 2) + [_SAMPLE_SIDE] * 2
    starts = [
        max((length - side) // 2, 0) for length, side in zip(pixels.shape, sides, strict=True)
    ]
    middle = tuple(slice(start, start + side) for start, side in zip(starts, sides, strict=True))
    channels, own = (
        np.asarray(np.moveaxis(image.data, axis, 0)[:, *middle]),
        np.asarray(pixels[middle]),
    )
    alike = [n for n, each in enumerate(channels) if np.array_equal(each, own, equal_nan=True)]
    numbered = re.search(r"(?: \[| layer )(\d+)\]?$", layer.name)
    named = [n for n in alike if image.channels and image.channels[n] in layer.name]
    return next(
        iter(named or [n for n in alike if numbered and n == int(numbered[1])] or alike), None
    )
