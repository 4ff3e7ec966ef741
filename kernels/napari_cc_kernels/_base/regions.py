"""Parts of an image."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .types import Array

#: A start and a stop on each axis.
Region = tuple[slice, ...]


class Surroundings(NamedTuple):
    """A region with its halo: enough around it that a filter gives its true values there."""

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

    def without_halo(self, block: Array, filler: int) -> Array:
        """The block of `outer`, with all but the region itself set to `filler`."""
        if block[self.inner].size == block.size:
            return block
        core = np.full_like(block, filler)
        core[self.inner] = block[self.inner]
        return core
