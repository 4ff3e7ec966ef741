"""Threshold, open, fill holes, label and measure: `analyze` beside the same steps by the peers."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import napari_cc as cc

from .cases import equal, library, over
from .harness import Case, Peer, Row
from .inputs import Array, Images, Named, size_name


def _pipeline(image: Array, on_gpu: bool) -> Case:
    filters, measure = (
        library(f"{'cucim.' * on_gpu}skimage.{name}") for name in ("filters", "measure")
    )
    ndimage, xp = library(f"{'cupyx.' * on_gpu}scipy.ndimage"), library("cupy") if on_gpu else np
    ball = xp.asarray(cc.footprint("ball", 2, ndim=image.ndim))

    def theirs() -> tuple[Array, Any]:
        pixels = xp.asarray(image)
        mask = pixels > filters.threshold_otsu(pixels)
        mask = ndimage.binary_dilation(ndimage.binary_erosion(mask, ball, border_value=1), ball)
        labels = measure.label(ndimage.binary_fill_holes(mask))
        table = measure.regionprops_table(labels, properties=["label", "area", "bbox", "centroid"])
        return labels.get() if on_gpu and isinstance(image, np.ndarray) else labels, table

    def ours() -> tuple[Array, Any]:
        recipe = cc.Recipe(opening=2, fill_holes=True, device="cuda" if on_gpu else "cpu")
        result = cc.analyze(image, recipe)
        return result.labels, result.table

    def agrees(a: Any, b: Any) -> bool:
        return equal(a[0] > 0, b[0] > 0) and sorted(a[1]["area"]) == sorted(b[1]["area"].tolist())

    return Case(image, ours, {"cuCIM" if on_gpu else "scikit-image": Peer(theirs, agrees)})


def _images(images: Images) -> Iterator[Named]:
    def cells(shape: tuple[int, ...], dtype: str) -> Array:
        return (images.blobs(shape) * 120 + images.uniform(shape) * 100).astype(dtype)

    side = 8192 if images.on_gpu else 2048
    for name in ("coins", "immunohistochemistry"):
        yield f"{name} {side}²", partial(images.real, name, side)
    for shape, dtype in [((side, side), "u2"), ((side, side), "f4"), ((side // 16,) * 3, "u2")]:
        yield f"{dtype} {size_name(shape)}", partial(cells, shape, dtype)
    if images.on_gpu:
        yield f"NumPy u2 {side}²", lambda: cells((side, side), "u2").get()
    else:
        yield "coins", partial(images.real, "coins")


ROWS = [
    Row("analyze, five steps", "cpu", 10, over(_images, partial(_pipeline, on_gpu=False))),
    Row("analyze, five steps", "cuda", 5, over(_images, partial(_pipeline, on_gpu=True))),
]
