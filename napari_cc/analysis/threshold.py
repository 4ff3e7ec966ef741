"""From grey or colour values to thresholds. Works on NumPy, CuPy and Dask arrays."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from skimage import filters

import napari_cc_kernels as kernels
from napari_cc_kernels import (
    FLOAT_BINS,
    Array,
    bin_counts,
    bin_width,
    box_mean,
    finite_range,
    is_lazy,
    threshold_local,
    to_host,
)

from .source import blocks

AUTOMATIC = ("otsu", "li", "yen", "triangle", "isodata", "mean")
LOCAL = ("local_mean", "niblack", "sauvola")

#: Rec. 709, as in scikit-image. Green's weight is the rest.
_RED, _BLUE = 0.2125, 0.0721


def luminance(colour: Array) -> Array:
    """The brightness of an RGB(A) image, in its own value range. Alpha is ignored.

    A grey image stored as RGB gives exactly its grey values.
    """
    if is_lazy(colour):
        whole = colour.rechunk({-1: -1})
        return whole.map_blocks(luminance, drop_axis=-1, dtype=colour.dtype)
    grey = colour[..., 1].copy()
    exact = np.result_type(colour.dtype, np.float32)
    for part, out in zip(blocks(colour, grey.shape), blocks(grey, grey.shape), strict=True):
        red, green, blue = (part[..., channel].astype(exact) for channel in range(3))
        shift = _RED * (red - green) + _BLUE * (blue - green)
        out[...] = green + shift if grey.dtype.kind == "f" else np.rint(green + shift)
    return grey


class Histogram(NamedTuple):
    """Of an image's finite values, in the bins that scikit-image uses."""

    counts: np.ndarray  # at most one bin if the image has no contrast
    low: Any
    high: Any

    @classmethod
    def of(cls, image: Array) -> "Histogram":
        lazy = is_lazy(image)
        ranges = kernels.gather_chunks(_range_of_block, image) if lazy else [finite_range(image)]
        bounds = [end for ends in ranges for end in ends]
        if not bounds:
            return cls(np.zeros(0, int), 0, 0)
        low, high = min(bounds), max(bounds)
        if low == high:
            return cls(np.ones(1, int), low, high)
        count = partial(bin_counts, low=low, high=high)
        return cls(kernels.sum_chunks(count, image) if lazy else count(image), low, high)

    def threshold_at(self, last_background_bin: int) -> float:
        low, high = self.low, self.high
        if isinstance(low, int):
            return low + (last_background_bin + 1) * bin_width(low, high) - 1
        middle = (last_background_bin + 0.5) / FLOAT_BINS
        return min(2 * (low / 2 + (high / 2 - low / 2) * middle), math.nextafter(high, low))


def _range_of_block(around: object, block: Array) -> tuple[Any, ...]:
    return finite_range(block)


def automatic(image: Array, method: str, histogram: Histogram, *, dark: bool = False) -> float:
    """scikit-image's threshold of the finite values. Without contrast, there is no foreground."""
    counts = histogram.counts
    if len(counts) < 2:
        return -math.inf if dark else histogram.high
    choose = getattr(filters, f"threshold_{method}")
    if method in ("li", "mean") and image.dtype.kind == "f":
        if is_lazy(image):
            raise ValueError(
                f"the {method} threshold of float or smoothed pixels needs all of them at once, so "
                "it cannot be exact on chunks: choose another method, or give a number"
            )
        values = np.concatenate([to_host(part) for part in _finite_values(image)])
        return float(choose(values.astype(np.result_type(values.dtype, "f4"), copy=False)))
    own = {"li": _li, "mean": _mean, "triangle": _triangle}.get(method)
    last = own(counts) if own else choose(hist=(counts, np.arange(len(counts))))
    return histogram.threshold_at(int(last))


# scikit-image takes no histogram for these three.


def _mean(counts: np.ndarray) -> float:
    return float(np.average(np.arange(len(counts)), weights=counts))


def _li(counts: np.ndarray) -> float:
    """Li and Tam's iteration for the least cross entropy."""
    level, last = _mean(counts), -math.inf
    while abs(level - last) > 0.5:
        last, cut = level, int(level) + 1
        below, above = _mean(counts[:cut]), cut + _mean(counts[cut:])
        if below == 0:
            break
        level = (above - below) / math.log(above / below)
    return level


def _triangle(counts: np.ndarray) -> int:
    """Zack's: the bin farthest below the line from the peak to the far end."""
    peak, last = int(counts.argmax()), len(counts) - 1
    is_flipped = peak < last - peak
    slope = counts[:peak:-1] if is_flipped else counts[:peak]
    farthest = int(
        (counts[peak] * np.arange(len(slope), dtype=float) - len(slope) * slope).argmax()
    )
    return last - farthest if is_flipped else farthest


def _finite_values(image: Array) -> Iterator[Array]:
    for block in blocks(image, image.shape):
        values = block[np.isfinite(block)] if block.dtype.kind == "f" else block.ravel()
        if values.size:
            yield values


class LocalRule(NamedTuple):
    method: str
    sides: Sequence[int]
    k: float
    offset: float
    dark: bool

    def mask(self, image: Array, histogram: Histogram, **where: Any) -> Array:
        """The methods were made for dark objects, and are mirrored for bright ones."""
        if is_lazy(image):
            reach = {axis: side // 2 for axis, side in zip(where["axes"], self.sides, strict=True)}
            on_block = partial(self.mask, histogram=histogram, **where)
            return kernels.map_chunks(on_block, image, reach, bool)
        if self.method != "sauvola":
            method, bright = (
                self.method.removeprefix("local_"),
                _negated(image) if self.dark else image,
            )
            return threshold_local(
                bright, self.sides, method, k=-self.k, offset=-self.offset, **where
            )
        ink = (
            image if self.dark else histogram.high - image.astype(np.result_type(image.dtype, "f4"))
        )
        spread = (histogram.high / 2 - histogram.low / 2) or 1
        options: dict[str, Any] = where | {"k": self.k, "r": spread, "offset": self.offset}
        mask = ~threshold_local(ink, self.sides, "sauvola", **options)
        if image.dtype.kind == "f" and not (finite := np.isfinite(image)).all():
            mask &= box_mean(~finite, self.sides, border="reflect101", **where) == 0
        return mask & (len(histogram.counts) > 1)


def _negated(image: Array) -> Array:
    """In reverse order, at the same distances."""
    return -image if image.dtype.kind == "f" else ~image
