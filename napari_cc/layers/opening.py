"""Files as layers: for the command, the panels, and napari's File menu."""

import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer
from napari.utils.notifications import show_info

from ..io import samples
from ..io.image_file import ImageFile
from ..io.reader import images_in, is_folder, read_scene, read_stack, scene_names
from .geometry import placement_of
from .origin import FILE, Origin, full_resolution, misread_file, origin_of, remember
from .source import axis_labels_for

type LayerData = tuple[Any, dict[str, Any], str]

_stand_ins: weakref.WeakKeyDictionary[Layer, Layer] = weakref.WeakKeyDictionary()


def layer_data(image: ImageFile, *, scaled: bool = True) -> LayerData:
    letters = image.stated_axes.removesuffix("S")
    if len(letters) < 2:
        raise ValueError(f"napari cannot show {image.name}, whose shape is {image.data.shape}")
    options: dict[str, Any] = {
        "name": image.name,
        "axis_labels": axis_labels_for(letters),
        "metadata": {FILE: (str(image.path.absolute()), image.scene)},
        "multiscale": bool(image.levels),
    }
    if scaled and image.spacing:
        letters = image.axes.removesuffix("S")
        options["scale"] = [image.steps.get(letter, 1) for letter in letters]
        options["units"] = [image.unit if letter in "ZYX" else "pixel" for letter in letters]
    data = [image.data, *image.levels] if image.levels else image.data
    if image.kind != "intensity" and image.data.dtype.kind != "f":
        return data, options, "labels"
    return data, options | {"rgb": "S" in image.axes}, "image"


def layer_of(image: ImageFile, **placement: Any) -> Layer:
    data, options, kind = layer_data(image, scaled=not placement)
    layer = Layer.create(data, options | placement, kind)
    remember(layer, Origin(image, image.stated_axes, image.data.shape))
    return layer


def add_image_file(viewer: ViewerModel, image: ImageFile) -> Layer:
    """An earlier layer of the same file is used again, unless either has changed."""

    def facts(each: ImageFile) -> object:
        described = (each.stated_axes, each.steps, each.steps_unit, each.channels, each.stated_kind)
        return each.path.absolute(), each.scene, each.data.shape, each.data.dtype, described

    for layer in viewer.layers:
        if (
            FILE in layer.metadata
            and (origin := origin_of(layer))
            and facts(origin.image) == facts(image)
        ):
            pixels = full_resolution(layer)
            if not isinstance(pixels, np.ndarray) or np.array_equal(
                pixels, image.data, equal_nan=True
            ):
                return layer
    return viewer.add_layer(layer_of(image))


def well_read(layer: Layer, viewer: ViewerModel | None) -> Layer:
    """The layer, or if napari has misread its file, a new one with the file as it is stored."""
    if (path := misread_file(layer)) is None:
        return layer
    if layer not in _stand_ins:
        image = read_scene(path, 0)
        placement: dict[str, Any] = {"name": f"{layer.name} (as stored)"}
        if len(image.axes.removesuffix("S")) == layer.ndim:
            theirs = placement_of(layer)
            placement |= {
                name: theirs[name] for name in theirs.keys() - {"axis_labels", "metadata"}
            }
        _stand_ins[layer] = layer_of(image, **placement)
    if viewer is not None and _stand_ins[layer] not in viewer.layers:
        viewer.add_layer(_stand_ins[layer])
    return _stand_ins[layer]


def reader(path: str | Sequence[str]) -> Callable[..., list[LayerData]]:
    """napari's hook, for the formats that its own reader does not know."""
    return _read_layers


def _read_layers(path: str | Sequence[str]) -> list[LayerData]:
    if not isinstance(path, str) or is_folder(Path(path)):
        image = read_stack(images_in(Path(path)) if isinstance(path, str) else [*map(Path, path)])
        return [layer_data(image)]
    images, labels = [read_scene(Path(path), 0)], Path(path, "labels")
    if (count := len(images[0].scenes)) > 1:
        show_info(f"This is the first of {count} scenes. Analyze Objects offers the others.")
    if labels.is_dir():
        images += [read_scene(labels, name) for name in scene_names(labels)]
    return list(map(layer_data, images))


def galaxies() -> list[LayerData]:
    return [(samples.galaxies().data, {"name": "galaxies", "rgb": True}, "image")]


def coins() -> list[LayerData]:
    return [(samples.coins().data, {"name": "coins"}, "image")]
