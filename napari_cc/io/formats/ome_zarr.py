"""OME-Zarr images, their labels, plates, and plain Zarr arrays."""

import contextlib
import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..names import natural_order
from ..scene import Scene, Scenes, known_axes, unnamed_axes
from ..units import in_one_unit

#: The files in which Zarr 3 and Zarr 2 describe a folder.
MARKERS = ("zarr.json", ".zgroup", ".zarray")
_LETTERS = {"time": "T", "channel": "C"}


def is_store(path: Path) -> bool:
    return any((path / name).is_file() for name in MARKERS)


@contextlib.contextmanager
def scenes(path: Path) -> Iterator[Scenes]:
    yield [
        (each.relative_to(path).as_posix() if each != path else "image 1", partial(_scene, each))
        for each in _images_in(path)
    ]


def _node(path: Path) -> Any:
    import zarr

    return zarr.open(path, mode="r")


def _attributes(path: Path) -> dict[str, Any]:
    attributes = dict(_node(path).attrs) if is_store(path) else {}
    return attributes.get("ome", attributes)


def _images_in(path: Path) -> Iterator[Path]:
    """Down through a plate's rows and wells, a `labels` group or a converted file's series."""
    if "multiscales" in _attributes(path) or hasattr(_node(path), "shape"):
        yield path
        return
    children = sorted(filter(is_store, path.iterdir()), key=natural_order)
    is_pyramid = all(re.fullmatch(r"s?\d+", each.name) for each in children) and all(
        finer > coarser > 0
        for finer, coarser in itertools.pairwise(
            getattr(_node(each), "size", 0) for each in children
        )
    )
    for child in children[:1] if is_pyramid else children:
        yield from _images_in(child)


def _scene(path: Path) -> Scene:
    if "multiscales" in _attributes(path):
        return _multiscale(path, 0)
    for scales in _attributes(path.parent).get("multiscales", [])[:1]:
        if path.name in (levels := [each["path"] for each in scales["datasets"]]):
            return _multiscale(path.parent, levels.index(path.name))
    return Scene(_node(path), unnamed_axes(_node(path).shape))


def _multiscale(path: Path, level: int) -> Scene:
    import ngff_zarr

    attributes, parsed = _attributes(path), ngff_zarr.from_ome_zarr(str(path))
    image, types = parsed.images[level], {axis.name: axis.type for axis in parsed.metadata.axes}
    # ngff-zarr's own arrays cannot be sent to a cluster, and it leaves out the overall scale.
    pixels, *levels = (_node(path / each.path) for each in parsed.metadata.datasets[level:])
    overall = attributes["multiscales"][0].get("coordinateTransformations", [])
    factors = [each["scale"] for each in overall if "scale" in each]
    letters = [_LETTERS.get(types[name] or "", name.upper()) for name in image.dims]
    lengths = {
        letter: (
            image.scale[name] * math.prod(each[axis] for each in factors),
            (image.axes_units or {}).get(name),
        )
        for axis, (letter, name) in enumerate(zip(letters, image.dims, strict=True))
    }
    names = [each.get("label", "") for each in attributes.get("omero", {}).get("channels", [])]
    is_inside = path.parent.name == "labels" and "multiscales" in _attributes(path.parents[1])
    kind = "labels" if is_inside or "image-label" in attributes else None
    scene = Scene(pixels, known_axes(letters), *in_one_unit(lengths), names, kind, levels)
    if is_inside and not scene.steps:  # labels often leave the pixel size to their image
        outer = _multiscale(path.parents[1], 0)
        if _spatial_sizes(outer) == _spatial_sizes(scene):
            return replace(scene, steps=outer.steps, unit=outer.unit)
    return scene


def _spatial_sizes(scene: Scene) -> dict[str, int]:
    sizes = zip(scene.axes, scene.pixels.shape, strict=True)
    return {axis: size for axis, size in sizes if axis in "ZYX" and size > 1}
