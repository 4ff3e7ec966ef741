"""An image with what its layer knows about it, and parts of such an image."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from napari_cc_kernels.common.types import Array

#: A start and a stop on each axis but that of colour.
Region = tuple[slice, ...]
_BLOCK = 2**20  # pixels


class Source(NamedTuple):
    pixels: Array
    rgb: bool = False  # the last axis is colour
    segmented: bool = False  # the values are ids
    axes: tuple[int, ...] | None = None  # those that could be spatial

    @property
    def shape(self) -> tuple[int, ...]:
        """Without the colour axis."""
        return tuple(self.pixels.shape[: -1 if self.rgb else None])

    @property
    def is_lazy(self) -> bool:
        return hasattr(self.pixels, "chunks")


class Surroundings(NamedTuple):
    """A region with enough around it that a filter gives its true values there."""

    outer: Region  # may reach past the image's ends, and then wraps around
    inner: Region  # the region itself, within `outer`

    @classmethod
    def of(
        cls, region: Region, shape: tuple[int, ...], reach: Mapping[int, float], wrap: bool = False
    ) -> "Surroundings":
        outer, inner = [], []
        for axis, (part, length) in enumerate(zip(region, shape, strict=True)):
            margin = int(min(reach.get(axis, 0), length))
            start, stop = part.start - margin, part.stop + margin
            if not wrap or stop - start >= length:
                start, stop = (0, length) if wrap else (max(start, 0), min(stop, length))
            outer.append(slice(start, stop))
            inner.append(slice(part.start - start, part.stop - start))
        return cls(tuple(outer), tuple(inner))

    @property
    def size(self) -> int:
        return math.prod(part.stop - part.start for part in self.outer)

    def read(self, source: Source) -> Source:
        """Load the outer region, and nothing else of a lazy image."""
        return source._replace(pixels=_wrapped(source.pixels, self.outer))


def _wrapped(pixels: Array, region: Region) -> np.ndarray:
    for axis, (part, length) in enumerate(zip(region, pixels.shape, strict=False)):
        if part.start < 0 or part.stop > length:
            ends = (slice(part.start % length, length), slice(0, part.stop % length))
            pieces = [_wrapped(pixels, (*region[:axis], end, *region[axis + 1 :])) for end in ends]
            return np.concatenate(pieces, axis)
    return np.asarray(pixels[region])


def blocks(array: Array, shape: tuple[int, ...]) -> Iterator[Array]:
    """Views of about `_BLOCK` pixels that cover `array`, whose first axes have `shape`."""
    inner = math.prod(shape[1:])
    if inner > _BLOCK:
        for plane in array:
            yield from blocks(plane, shape[1:])
    else:
        step = _BLOCK // max(inner, 1)
        for start in range(0, shape[0], step):
            yield array[start : start + step]
