"""Cut patches or objects out of a layer's image, and save the crops."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

import napari_cc_kernels as kernels
from napari_cc_kernels import (
    Array,
    Region,
    Stats,
    accept,
    all_to_host,
    crop,
    extract,
    is_lazy,
    measure,
    objects_in,
    require_memory,
    sampling_for,
    sizes,
    to_host,
)

from ...io.tiff_writer import write_tiff
from ..boxes import Boxes
from ..source import Source
from ..steps import Progress, Steps
from .patches import Patch

_VIEW_SIDE = 512


@dataclass(frozen=True)
class CropSettings:
    pad: int = 0
    mask: bool = False
    size: int | None = None
    interpolation: str = "linear"
    device: str = "auto"

    def method_for(self, source: Source) -> str:
        return "nearest" if source.segmented else self.interpolation

    def options_for(self, source: Source, axes: Sequence[int]) -> dict[str, Any]:
        return {
            "size": self.size,
            "interpolation": self.method_for(source),
            "axes": axes,
            "device": self.device,
        }


class Crops(NamedTuple):
    """Crops, each with all the axes of its source."""

    pixels: list[np.ndarray]
    boxes: Boxes
    names: list[str]  # such as "label 7 frame 2"
    rgb: bool = False
    segmented: bool = False

    def stretch(self, row: int) -> np.ndarray:
        """The source's pixels in each of the crop's, on each axis."""
        lengths = self.boxes.stops[row] - self.boxes.starts[row]
        return lengths / self.pixels[row].shape[: len(lengths)]


def cropping_patches(
    source: Source, patches: Sequence[Patch], settings: CropSettings
) -> Steps[Crops]:
    if not patches:
        raise ValueError("Draw a rectangle in the Shapes layer first.")
    for patch in patches:
        if 0 in patch.shape:
            raise ValueError(f"Shape {patch.number} covers no pixel of the image.")
    ends = np.array([[(part.start, part.stop) for part in patch.region] for patch in patches])
    boxes = Boxes(np.array([patch.number for patch in patches]), ends[..., 0], ends[..., 1])
    pixels: list[np.ndarray] = []

    def batch_of(patch: Patch) -> object:
        """Successive patches that differ only within their plane take one call."""
        if source.is_lazy or (settings.mask and patch.outline):
            return patch.number
        return patch.plane, _opened(patch.region, patch.plane)

    for key, group in itertools.groupby(patches, batch_of):
        yield Progress("Cropping", len(pixels) / len(patches))
        batch = list(group)
        first, plane = batch[0], list(batch[0].plane)
        if isinstance(key, int):
            inside = first.inside() if settings.mask else None
            pixels.append(_cut_one(source, first.region, inside, plane, settings))
        else:
            rows = boxes.take(np.arange(len(pixels), len(pixels) + len(batch)))
            image = source.pixels[_opened(first.region, plane)]
            corners = np.hstack([rows.starts[:, plane], rows.stops[:, plane]])
            pixels += map(to_host, crop(image, corners, **settings.options_for(source, plane)))
    names = [f"shape {patch.number}" for patch in patches]
    return Crops(pixels, boxes, names, source.rgb, source.segmented)


def _opened(region: Region, axes: Sequence[int]) -> Region:
    return tuple(slice(None) if axis in axes else part for axis, part in enumerate(region))


def _cut_one(
    source: Source, region: Region, inside: Array, axes: Sequence[int], settings: CropSettings
) -> np.ndarray:
    """Read only `region`, which may reach past the image. `inside` masks the part within it."""
    part = to_host(_part(source.pixels, _within(region)))
    if inside is not None:
        part = np.where(inside[..., None] if source.rgb else inside, part, part.dtype.type(0))
    ends = np.array([(region[axis].start, region[axis].stop) for axis in axes]).T
    return crop(part, [(ends - ends[0].clip(0)).ravel()], **settings.options_for(source, axes))[0]


def _part(pixels: Array, region: Region) -> Array:
    shape = [len(range(*part.indices(n))) for part, n in zip(region, pixels.shape, strict=False)]
    require_memory(math.prod(shape) * pixels.dtype.itemsize, "Loading", tuple(shape), chunked=True)
    return accept(pixels[region], "the layer")


def _within(region: Region) -> Region:
    return tuple(slice(max(part.start, 0), part.stop) for part in region)


def cropping_objects(
    source: Source, labels: Array, axes: tuple[int, ...], settings: CropSettings
) -> Steps[Crops]:
    """`labels` lie on the image's last axes, and `axes` are their spatial ones."""
    yield Progress("Finding the objects", 0)
    labels = accept(labels, "the labels")
    table = measure(labels, properties="bbox", axes=axes, device=settings.device)
    if table.n_rows == 0:
        raise ValueError("The Labels layer has no objects on this image.")
    extra = len(source.shape) - labels.ndim
    own = Boxes.of(table, axes, labels.ndim)
    margins = settings.pad * np.isin(range(labels.ndim), axes)
    whole = np.tile(source.shape[:extra], (table.n_rows, 1)).astype(np.int64)
    boxes = Boxes(
        own.ids,
        np.hstack([0 * whole, own.starts - margins]),
        np.hstack([whole, own.stops + margins]),
    )
    frames = [axis for axis in range(labels.ndim) if axis not in axes]
    yield Progress("Cropping", 0.3)
    pixels = [
        np.expand_dims(each, tuple(axis + extra for axis in frames)) if frames else each
        for each in _cut_objects(source, labels, table, axes, settings)
    ]
    names = [
        " frame ".join(map(str, [f"label {number}", *position]))
        for number, position in zip(own.ids.tolist(), own.starts[:, frames].tolist(), strict=True)
    ]
    return Crops(pixels, boxes, names, source.rgb, source.segmented)


def _cut_objects(
    source: Source, labels: Array, table: Stats, axes: tuple[int, ...], settings: CropSettings
) -> Iterable[np.ndarray]:
    image, extra = accept(source.pixels, "the layer"), len(source.shape) - labels.ndim
    if settings.mask and is_lazy(image) != is_lazy(labels):  # as views, which Dask would copy
        image, labels = (
            each if is_lazy(each) else kernels.in_chunks(each, [_VIEW_SIDE] * each.ndim)
            for each in (image, labels)
        )
    shared, spatial = tuple(range(extra, extra + labels.ndim)), tuple(a + extra for a in axes)
    margins = sizes("pad", settings.pad, len(axes), least=0)
    owners = labels if settings.mask else None
    selection = objects_in(table, image.shape, shared, spatial, margins, owners)
    sampling = sampling_for(image, len(axes), settings.size, settings.method_for(source), 0, None)
    crops = extract(image, selection, sampling, settings.device)
    return all_to_host(crops) if settings.size is None else to_host(crops)


def regridded(labels: Array, matrix: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The nearest id for each pixel of another grid, from which `matrix` leads to the labels'."""
    if is_lazy(labels):
        raise ValueError("Lazy labels must lie on the image's own grid, or be loaded into memory.")
    labels = to_host(accept(labels, "the labels"))
    require_memory(int(np.prod(shape)) * labels.itemsize, "Resampling", shape)
    if labels.max(initial=0) > 2**53:  # SciPy would round them
        raise ValueError("Labels with ids beyond 2**53 must lie on the image's own grid.")
    return ndimage.affine_transform(
        labels, matrix, output_shape=shape, order=0, mode="grid-constant"
    )


def paths_for(cropped: Crops, folder: Path, stem: str) -> list[Path]:
    return [folder / f"{stem}-{name.replace(' ', '-')}.tif" for name in cropped.names]


def saving(
    cropped: Crops,
    paths: Sequence[Path],
    letters: str,
    steps: Mapping[str, float],
    unit: str | None,
) -> Steps[str]:
    """`letters` and `steps` are the source's, as `write_tiff` takes them."""
    for row, (pixels, path) in enumerate(zip(cropped.pixels, paths, strict=True)):
        if row % 50 == 0:
            yield Progress("Saving", row / len(paths))
        stretch = dict(zip(letters, cropped.stretch(row).tolist(), strict=True))
        own = {letter: step * stretch[letter] for letter, step in steps.items()}
        write_tiff(pixels, path, letters + "S" * cropped.rgb, own, unit, labels=cropped.segmented)
    return f"Saved {len(paths):,} file{'' if len(paths) == 1 else 's'} in {paths[0].parent}"
