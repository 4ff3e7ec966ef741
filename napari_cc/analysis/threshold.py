"""From grey or colour values to a mask. Works on NumPy and CuPy arrays alike."""

import math
from collections.abc import Iterator

import numpy as np
from skimage.filters import threshold_otsu

from napari_cc_kernels.calling.arrays import to_host
from napari_cc_kernels.common.types import Array

from .source import blocks

#: Rec. 709, as in scikit-image. Green's weight is the rest.
_RED, _BLUE = 0.2125, 0.0721
_FLOAT_BINS = 256
_MOST_INTEGER_BINS = 2**20


def luminance(colour: Array) -> Array:
    """The brightness of an RGB(A) image, in its own value range. Alpha is ignored.

    A grey image stored as RGB gives exactly its grey values.
    """
    grey = colour[..., 1].copy()
    exact = np.result_type(colour.dtype, np.float32)
    for part, out in zip(blocks(colour, grey.shape), blocks(grey, grey.shape), strict=True):
        red, green, blue = (part[..., channel].astype(exact) for channel in range(3))
        shift = _RED * (red - green) + _BLUE * (blue - green)
        out[...] = green + shift if grey.dtype.kind == "f" else np.rint(green + shift)
    return grey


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
    if image.dtype.kind == "f":
        span = high / 2 - low / 2  # halved, so that it cannot overflow
        fractions = ((part.astype(float) / 2 - low / 2) / span for part in _finite_values(image))
        level = _best_bin((part * _FLOAT_BINS for part in fractions), _FLOAT_BINS)
        return min(2 * (low / 2 + span * ((level + 0.5) / _FLOAT_BINS)), math.nextafter(high, low))
    width = (high - low) // _MOST_INTEGER_BINS + 1
    # Differences wrap around in uint64, which leaves them exact.
    offsets = (part.astype(np.uint64) - low % 2**64 for part in _finite_values(image))
    parts = offsets if width == 1 else (part // width for part in offsets)
    return low + (_best_bin(parts, (high - low) // width + 1) + 1) * width - 1


def _best_bin(parts: Iterator[Array], bins: int) -> int:
    """The last bin of the background, from bin numbers of which the highest may be one too high."""
    counts = to_host(sum(np.bincount(part.astype(np.intp), minlength=bins + 1) for part in parts))
    counts[-2] += counts[-1]
    return int(threshold_otsu(hist=(counts[:-1], np.arange(bins))))


def _finite_values(image: Array) -> Iterator[Array]:
    for block in blocks(image, image.shape):
        values = block[np.isfinite(block)] if block.dtype.kind == "f" else block.ravel()
        if values.size:
            yield values
