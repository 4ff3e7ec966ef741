"""From grey or colour values to thresholds. Works on NumPy, CuPy and Dask arrays."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from skimage import filters

from napari_cc_kernels.calling.arrays import to_host
from napari_cc_kernels.calling.lazy import chunked, is_lazy
from napari_cc_kernels.common.pixels import unsigned_like
from napari_cc_kernels.common.types import Array
from napari_cc_kernels.local import box_mean, threshold_local

from .source import blocks, in_shares

AUTOMATIC = ("otsu", "li", "yen", "triangle", "isodata", "mean")
LOCAL = ("local_mean", "niblack", "sauvola")

#: Rec. 709, as in scikit-image. Green's weight is the rest.
_RED, _BLUE = 0.2125, 0.0721
_FLOAT_BINS = 256
_MOST_INTEGER_BINS = 2**20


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
        if is_lazy(image):
            bounds = [
                end for ends in chunked("blocks").gather(_block_bounds, image) for end in ends
            ]
        else:
            bounds = _bounds(image)
        if not bounds:
            return cls(np.zeros(0, int), 0, 0)
        low, high = min(bounds), max(bounds)
        if low == high:
            return cls(np.ones(1, int), low, high)
        count = partial(_counts, low, high)
        return cls(
            chunked("blocks").summed(count, image) if is_lazy(image) else count(image), low, high
        )

    def threshold_at(self, last_background_bin: int) -> float:
        low, high = self.low, self.high
        if isinstance(low, int):
            return low + (last_background_bin + 1) * _bin_width(low, high) - 1
        middle = (last_background_bin + 0.5) / _FLOAT_BINS
        return min(2 * (low / 2 + (high / 2 - low / 2) * middle), math.nextafter(high, low))


def _bin_width(low: int, high: int) -> int:
    return (high - low) // _MOST_INTEGER_BINS + 1


def _bounds(image: Array) -> list[Any]:
    """The least and the greatest finite value, if there are any."""

    def ends(parts: list[Array]) -> list[Any]:
        found = []
        for part in parts:
            own = [part.min().item(), part.max().item()] if part.size else []
            if not all(map(math.isfinite, own)):
                own = ends([part[np.isfinite(part)]])
            found += own
        return found

    bounds = [end for share in in_shares(ends, image, 0.2) for end in share]
    return bounds and [min(bounds), max(bounds)]


def _block_bounds(around: object, block: Array) -> list[Any]:
    return _bounds(block)


def _counts(low: Any, high: Any, image: Array) -> np.ndarray:
    is_float = image.dtype.kind == "f"
    bins = _FLOAT_BINS if is_float else (high - low) // _bin_width(low, high) + 1

    def numbers(part: Array) -> Array:
        if is_float:
            values = (part if (finite := np.isfinite(part)).all() else part[finite]).astype(float)
            values *= 0.5  # halved, so that differences cannot overflow
            values -= low / 2
            values /= high / 2 - low / 2
            values *= bins
            return values.astype(np.intp)
        # Differences wrap around in the unsigned type, which leaves them exact.
        bits = unsigned_like(part.dtype)
        offsets = part.astype(bits, copy=False) - bits.type(low % 2 ** (8 * bits.itemsize))
        offsets = offsets if bins > high - low else offsets // _bin_width(low, high)
        return offsets if bits.itemsize < 8 else offsets.view(np.int64)

    def count(parts: list[Array]) -> np.ndarray:
        counts = np.zeros(bins + 1, np.int64)
        for each in (numbers(part).ravel() for part in parts):
            counts += to_host(np.bincount(each, minlength=bins + 1)) if each.size else 0
        return counts

    counts = np.sum(in_shares(count, image, 2), axis=0)
    counts[-2] += counts[-1]
    return counts[:-1]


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
            return chunked("blocks").mapped(on_block, image, reach, bool)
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
