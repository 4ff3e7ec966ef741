"""From grey or colour values to a mask. Works on NumPy and CuPy arrays alike."""

import math
from collections.abc import Iterator

import numpy as np
from skimage.filters import threshold_otsu

from napari_cc_kernels.calling.arrays import to_host
from napari_cc_kernels.common.types import Array

#: Rec. 709, as in scikit-image. Green's weight is the rest.
_RED, _BLUE = 0.2125, 0.0721
_FLOAT_BINS = 256
_MOST_INTEGER_BINS = 2**20
_BLOCK = 2**20  # elements


def luminance(colour: Array) -> Array:
    """The brightness of an RGB(A) image, in its own value range. Alpha is ignored.

    A grey image stored as RGB gives exactly its grey values.
    """
    grey = colour[..., 1].copy()
    exact = np.result_type(colour.dtype, np.float32)
    for part, out in zip(_blocks(colour, grey.shape), _blocks(grey, grey.shape), strict=True):
        red, green, blue = (part[..., channel].astype(exact) for channel in range(3))
        shift = _RED * (red - green) + _BLUE * (blue - green)
        out[...] = green + shift if grey.dtype.kind == "f" else np.rint(green + shift)
    return grey


def above(image: Array, threshold: float) -> Array:
    """`image > threshold`, without turning integers into floats."""
    if image.dtype.kind == "f":
        with np.errstate(over="ignore"):  # a threshold beyond float16 acts as infinity
            return image > threshold
    limits = np.iinfo(image.dtype)
    if threshold < limits.min:
        return image >= limits.min
    return image > math.floor(min(threshold, limits.max))


def otsu(image: Array) -> float:
    """scikit-image's Otsu threshold of the finite values, in little memory.

    An image with one value or none has no foreground.
    """
    bounds = [(part.min().item(), part.max().item()) for part in _finite_values(image)]
    if not bounds:
        return math.inf
    low, high = min(low for low, _ in bounds), max(high for _, high in bounds)
    if low == high:
        return low
    if image.dtype.kind != "f" and high - low < _MOST_INTEGER_BINS:
        bins = high - low + 1
        wide = np.uint64 if image.dtype.kind == "u" else np.int64
        offsets = ((part.astype(wide) - low).view(np.int64) for part in _finite_values(image))
        counts = sum(np.bincount(part, minlength=bins) for part in offsets)
        return low + int(threshold_otsu(hist=(to_host(counts), np.arange(bins))))
    counts = 0
    for part in _finite_values(image):
        more, edges = np.histogram(part.astype(np.float64), _FLOAT_BINS, (low, high))
        counts = counts + more
    edges = to_host(edges)
    return float(threshold_otsu(hist=(to_host(counts), (edges[:-1] + edges[1:]) / 2)))


def _finite_values(image: Array) -> Iterator[Array]:
    for block in _blocks(image, image.shape):
        values = block[np.isfinite(block)] if block.dtype.kind == "f" else block.ravel()
        if values.size:
            yield values


def _blocks(array: Array, shape: tuple[int, ...]) -> Iterator[Array]:
    """Views of about `_BLOCK` pixels that cover `array`, whose first axes have `shape`."""
    inner = math.prod(shape[1:])
    if inner > _BLOCK:
        for plane in array:
            yield from _blocks(plane, shape[1:])
    else:
        step = _BLOCK // max(inner, 1)
        for start in range(0, shape[0], step):
            yield array[start : start + step]
