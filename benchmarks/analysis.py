"""Threshold, open, fill holes, label and measure: `analyze` beside the same steps by the peers."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import napari_cc as cc

from .assembled import analysed
from .cases import equal, over, toolkit
from .harness import Case, Peer, Row
from .inputs import Array, Images, Named, size_name


def pipeline(image: Array, on_gpu: bool = False) -> Case:
    kit = toolkit(image, on_gpu)
    filters, measure, ndimage, xp = (
        kit.module("filters"),
        kit.module("measure"),
        kit.ndimage,
        kit.xp,
    )
    ball = xp.asarray(cc.footprint("ball", 2, ndim=image.ndim))

    def theirs() -> tuple[Array, Any]:
        pixels = xp.asarray(image)
        mask = pixels > filters.threshold_otsu(pixels)
        mask = ndimage.binary_dilation(ndimage.binary_erosion(mask, ball, border_value=1), ball)
        labels = measure.label(ndimage.binary_fill_holes(mask))
        table = measure.regionprops_table(labels, properties=["label", "area", "bbox", "centroid"])
        return labels.get() if on_gpu and isinstance(image, np.ndarray) else labels, table

    def agrees(a: Any, b: Any) -> bool:
        return equal(a[0] > 0, b[0] > 0) and sorted(a[1]["area"]) == sorted(b[1]["area"].tolist())

    recipe = cc.Recipe(opening=2, fill_holes=True, device=kit.device)
    peers = {kit.skimage: Peer(theirs, agrees)}
    if xp is np:
        name = "OpenCV" if image.ndim == 2 else "DIPlib with cc3d"
        peers[name] = Peer(partial(analysed, image, ball), agrees)
    return Case(image, partial(_analysed, image, recipe), peers)


def _analysed(image: Array, recipe: cc.Recipe) -> tuple[Array, Any]:
    result = cc.analyze(image, recipe)
    return result.labels, result.table


def _images(images: Images) -> Iterator[Named]:
    side = 8192 if images.on_gpu else 2048
    for name in ("coins", "immunohistochemistry"):
        yield f"{name} {side}²", partial(images.real, name, side)
    for shape, dtype in [((side, side), "u2"), ((side, side), "f4"), ((side // 16,) * 3, "u2")]:
        yield f"{dtype} {size_name(shape)}", partial(images.cells, shape, dtype)
    if images.on_gpu:
        yield f"NumPy u2 {side}²", lambda: images.cells((side, side), "u2").get()
    else:
        yield "coins", partial(images.real, "coins")


ROWS = [
    Row("analyze, five steps", "cpu", 4, over(_images, pipeline)),
    Row("analyze, five steps", "cuda", 5, over(_images, partial(pipeline, on_gpu=True))),
]
