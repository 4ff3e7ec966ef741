"""Steps that no one library does fastest, put together from OpenCV's and DIPlib's."""

from functools import partial
from typing import Any

import numpy as np

from .cases import library
from .inputs import Array


def flood_filled(mask: Array) -> Array:
    """The holes of a 2D mask are what a flood from outside does not reach."""
    opencv = library("cv2")
    padded = opencv.copyMakeBorder(mask.view("u1"), 1, 1, 1, 1, opencv.BORDER_CONSTANT, value=0)
    opencv.floodFill(padded, None, (0, 0), 2)
    return padded[1:-1, 1:-1] != 2


def dip_element(footprint: Array) -> Any:
    dip = library("diplib")
    if footprint.all():
        return dip.SE(len(footprint), "rectangular")
    return dip.SE(dip.Image(footprint, None))


def dip_opening(image: Any, element: Any) -> Any:
    """DIPlib's own treats the border otherwise in its second step."""
    dip = library("diplib")
    return dip.Dilation(dip.Erosion(image, element), element)


def sauvola_mask(image: Array, size: int, k: float = 0.2, r: float = 128) -> Array:
    """From box filters in float32: OpenCV's in 2D, and DIPlib's in 3D."""
    if image.ndim == 2:
        opencv = library("cv2")
        pixels = image if image.dtype in (np.uint8, np.float32) else image.astype("f4")
        mean = opencv.boxFilter(pixels, opencv.CV_32F, (size, size))
        squares = opencv.sqrBoxFilter(pixels, opencv.CV_32F, (size, size))
    else:
        dip, pixels = library("diplib"), image.astype("f4")
        box = partial(
            dip.Uniform, kernel=dip.Kernel(size, "rectangular"), boundaryCondition=["mirror"]
        )
        mean, squares = (np.asarray(box(dip.Image(each, None))) for each in (pixels, pixels**2))
    squares -= mean * mean
    level = np.sqrt(np.maximum(squares, 0, out=squares), out=squares)
    level *= k / r
    level += 1 - k
    level *= mean
    return image > level


def analysed(image: Array, ball: Array) -> tuple[Array, dict[str, Array]]:
    """Otsu, opening, fill holes, label and measure. In 3D, also with fill_voids and cc3d."""
    opencv = library("cv2")
    if image.dtype.kind == "u":
        rows = image.reshape(-1, image.shape[-1])
        mask = opencv.threshold(rows, 0, 1, opencv.THRESH_OTSU)[1].astype("u1", copy=False)
    else:
        low, high = image.min(), image.max()
        counts = np.ravel(
            opencv.calcHist([image], [0], None, [256], [low, np.nextafter(high, np.inf)])
        )
        centres = low + (np.arange(256) + 0.5) * (high - low) / 256
        mask = (image > library("skimage.filters").threshold_otsu(hist=(counts, centres))).view(
            "u1"
        )
    if image.ndim == 2:
        mask = flood_filled(opencv.morphologyEx(mask, opencv.MORPH_OPEN, ball.view("u1")))
        _, labels, table, _ = opencv.connectedComponentsWithStats(mask.view("u1"))
        return labels, {"area": table[1:, opencv.CC_STAT_AREA]}
    dip, cc3d = library("diplib"), library("cc3d")
    opened = dip_opening(dip.Image(mask.reshape(image.shape), None), dip_element(ball))
    labels = cc3d.connected_components(
        library("fill_voids").fill(np.asarray(opened)), binary_image=True
    )
    return labels, {"area": cc3d.statistics(labels, no_slice_conversion=True)["voxel_counts"][1:]}
