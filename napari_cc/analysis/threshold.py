"""From grey or colour values to thresholds. Works on NumPy, CuPy and Dask arrays."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike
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
#: Li's iteration settles within tens of steps, unless rounding makes it go round in a circle.
_MOST_LI_STEPS = 1000


def is_whole(image: Array) -> bool:
    """Whether its finite values are whole numbers. They then give the same result in any dtype."""
    if image.dtype.kind != "f":
        return True
    if is_lazy(image):
        is_first_whole = is_whole(to_host(image.blocks[(0,) * image.ndim]))
        return is_first_whole and all(kernels.gather_chunks(_is_block_whole, image))
    return not any((np.floor(part) < part).any() for part in blocks(image, image.shape))


def _is_block_whole(around: object, block: Array) -> bool:
    return is_whole(block)


def luminance(colour: Array, rounded: bool | None = None) -> Array:
    """The brightness of an RGB(A) image, in its own value range. Alpha is ignored.

    A grey image stored as RGB gives exactly its grey values. Whole numbers give whole numbers.
    """
    rounded = is_whole(colour[..., :3]) if rounded is None else rounded
    if is_lazy(colour):
        whole = colour.rechunk({-1: -1})
        return whole.map_blocks(luminance, rounded, drop_axis=-1, dtype=colour.dtype)
    grey = colour[..., 1].copy()
    for part, out in zip(blocks(colour, grey.shape), blocks(grey, grey.shape), strict=True):
        if not rounded:
            out[...] = _weighted(part, np.result_type(part.dtype, np.float32))
            continue
        values = _weighted(part, np.float32)
        if part.itemsize > 2:  # small values get the arithmetic that they would in 16 bits
            values = np.where(abs(values) < 2**16, values, _weighted(part, np.float64))
        out[...] = np.rint(values)
    return grey


def _weighted(colour: Array, dtype: DTypeLike) -> Array:
    red, green, blue = (colour[..., channel].astype(dtype) for channel in range(3))
    return green + (_RED * (red - green) + _BLUE * (blue - green))


class Histogram(NamedTuple):
    """Of an image's finite values: a bin for each whole number, or else 256, as in scikit-image."""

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
        if isinstance(low, float) and max(-low, high) <= 2**53 and is_whole(image):
            low, high = int(low), int(high)
        count = partial(_counts, low=low, high=high)
        counts = kernels.sum_chunks(count, image) if lazy else count(image)
        if not (counts[0] and counts[-1]):
            raise ValueError("the image changed while it was being analysed: pass a copy")
        return cls(counts, low, high)

    def threshold_at(self, last_background_bin: int) -> float:
        low, high = self.low, self.high
        if isinstance(low, int):
            return low + (last_background_bin + 1) * bin_width(low, high) - 1
        middle = (last_background_bin + 0.5) / FLOAT_BINS
        return min(2 * (low / 2 + (high / 2 - low / 2) * middle), math.nextafter(high, low))


def _counts(image: Array, low: Any, high: Any) -> np.ndarray:
    if isinstance(low, int) and image.dtype.kind == "f":
        image = image[np.isfinite(image)].astype("i4" if max(-low, high) < 2**31 else "i8")
    return bin_counts(image, low, high)


def _range_of_block(around: object, block: Array) -> tuple[Any, ...]:
    return finite_range(block)


def automatic(image: Array, method: str, histogram: Histogram, *, dark: bool = False) -> float:
    """scikit-image's threshold of the finite values. Without contrast, there is no foreground."""
    counts = histogram.counts
    if len(counts) < 2:
        return -math.inf if dark else histogram.high
    if method in ("li", "mean") and isinstance(histogram.low, float):
        if is_lazy(image):
            raise ValueError(
                f"the {method} threshold of float or smoothed pixels needs all of them at once, so "
                "it cannot be exact on chunks: choose another method, or give a number"
            )
        finite = np.concatenate([to_host(part) for part in _finite_values(image)])
        if method == "mean":
            return float(finite.mean(dtype=float))
        values, counts = np.unique(finite, return_counts=True)
        return histogram.low + _li(counts, values.astype(float) - histogram.low)
    if own := {"li": _li, "mean": _mean, "triangle": _triangle}.get(method):
        last = own(counts)
    else:
        last = getattr(filters, f"threshold_{method}")(hist=(counts, np.arange(len(counts))))
    return histogram.threshold_at(min(int(last), len(counts) - 2))  # the brightest is foreground


# scikit-image takes no histogram for these three.


def _mean(counts: np.ndarray) -> float:
    return float(np.average(np.arange(len(counts)), weights=counts))


def _li(counts: np.ndarray, values: np.ndarray | None = None) -> float:
    """Li and Tam's iteration for the least cross entropy. `values` ascend from 0."""
    values = np.arange(len(counts), dtype=float) if values is None else values
    sizes, sums = counts.cumsum(), (counts * values).cumsum()
    level, tolerance = sums[-1] / sizes[-1], np.diff(values).min() / 2
    for _ in range(_MOST_LI_STEPS):
        cut = min(np.searchsorted(values, level, "right"), len(values) - 1) - 1
        below, above = sums[cut] / sizes[cut], (sums[-1] - sums[cut]) / (sizes[-1] - sizes[cut])
        if below == 0:
            break
        last, level = level, (above - below) / math.log(above / below)
        if abs(level - last) <= tolerance:
            break
    return float(level)


def _triangle(counts: np.ndarray) -> float:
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


def as_limit(level: float, dtype: np.dtype) -> float:
    """The same pixels exceed this as exceed `level`, but `dtype` cannot round it up."""
    if dtype != np.float32 or (rounded := float(np.float32(level))) <= level:
        return level
    return float(np.nextafter(np.float32(rounded), -np.float32(np.inf)))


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
