"""Threshold, label and measure."""

from dataclasses import dataclass

import numpy as np

from napari_cc_kernels.calling import memory
from napari_cc_kernels.calling.arrays import accept, on_gpu
from napari_cc_kernels.calling.axes import spatial_axes
from napari_cc_kernels.common.types import Array
from napari_cc_kernels.label import connectivity_steps, label_with_stats
from napari_cc_kernels.measure import measure
from napari_cc_kernels.stats import Stats

from .masks import compare
from .recipe import Recipe
from .source import Source
from .steps import Progress, Steps
from .threshold import luminance, otsu

_BYTES_PER_PIXEL = 5  # a mask and int32 labels


@dataclass(frozen=True, eq=False)
class Result:
    """What an analysis found.

    Attributes
    ----------
    labels : array
    table : Stats
    threshold : number or None
        The threshold that was applied, if any.
    axes : tuple of int
        The axes that were treated as spatial, in ascending order.
    """

    labels: Array
    table: Stats
    threshold: float | None
    axes: tuple[int, ...]


def analysis(source: Source, recipe: Recipe) -> Steps[Result]:
    yield Progress("Reading the image", 0)
    image = accept(source.pixels, "source")
    shape = image.shape[:-1] if source.rgb else image.shape
    axes = spatial_axes(_hinted_axes(source) if recipe.axes is None else recipe.axes, len(shape))
    connectivity_steps(recipe.connectivity, len(axes))
    if not on_gpu(image):
        memory.require(int(np.prod(shape)) * _BYTES_PER_PIXEL, "Analysing", shape)
    if source.rgb:
        image = luminance(image)

    threshold = None
    if not source.segmented and image.dtype.kind != "b":
        yield Progress("Thresholding", 0.2)
        threshold = otsu(image) if isinstance(recipe.threshold, str) else recipe.threshold
        image = compare(image, ">", threshold)

    yield Progress("Labelling and measuring", 0.6)
    labels, table = label_with_stats(
        image, connectivity=recipe.connectivity, axes=axes, device=recipe.device
    )
    return Result(labels, table, threshold, tuple(sorted(axes)))


def _hinted_axes(source: Source) -> tuple[int, ...] | None:
    """A layer's own word on its axes is taken only if it leaves a plane or a volume."""
    if source.axes is not None and len(source.axes) < 2:
        raise ValueError(
            "axes is needed: by its axis labels and units, this layer has fewer than two spatial "
            "axes. Pass Recipe(axes=...) to say which they are."
        )
    return source.axes if source.axes is not None and len(source.axes) <= 3 else None


def remeasurement(labels: Array, earlier: Result) -> Steps[Result]:
    """Measure edited labels as they are, keeping their ids."""
    yield Progress("Measuring", 0)
    return Result(labels, measure(labels, axes=earlier.axes), earlier.threshold, earlier.axes)
