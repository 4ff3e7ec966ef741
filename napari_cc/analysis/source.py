"""An image with what its layer knows about it, and parts of such an image."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from napari_cc_kernels import Array, Region, is_lazy, on_gpu

from ..io.image_file import ImageFile

#: Pixels that stay in the cache, and that fill a GPU.
_BLOCK, _GPU_BLOCK = 2**17, 2**26


class Source(NamedTuple):
    pixels: Array
    rgb: bool = False  # the last axis is colour
    segmented: bool = False  # the values are ids
    axes: tuple[int, ...] | None = None  # those that could be spatial
    #: What the file or the layer calls each axis but the colour's: T, C, Z, Y, X, P or UNNAMED.
    letters: str = ""
    channels: tuple[str, ...] | None = None
    #: Every channel's pixels, if `pixels` is one of them because napari has split them into layers.
    split: tuple[Array, ...] = ()
    #: `segmented` is a judgement of a file's values, which the recipe's threshold can overrule.
    is_judged: bool = False
    #: With its unit, for the files of planes that are analysed one by one.
    z_step: tuple[float, str] | None = None

    @classmethod
    def of(cls, image: ImageFile) -> "Source":
        letters = image.stated_axes.removesuffix("S")
        axes = tuple(axis for axis, letter in enumerate(image.axes) if letter in "ZYX")
        rgb, segmented = "S" in image.axes, image.kind != "intensity"
        z_step = (image.steps["Z"], image.steps_unit or "") if "Z" in image.steps else None
        return cls(image.data, rgb, segmented, axes, letters, image.channels, (), True, z_step)

    @property
    def channel_axis(self) -> int | None:
        return self.letters.index("C") if "C" in self.letters else None

    @property
    def shape(self) -> tuple[int, ...]:
        """Without the colour axis."""
        return tuple(self.pixels.shape[: -1 if self.rgb else None])

    @property
    def is_lazy(self) -> bool:
        return is_lazy(self.pixels)

    def part(self, region: Region) -> "Source":
        """Load a region, which may wrap around, and nothing else of a lazy image."""
        return self._replace(pixels=_wrapped(self.pixels, region))


def as_source(image: Array | ImageFile) -> Source:
    return Source.of(image) if isinstance(image, ImageFile) else Source(image)


def _wrapped(pixels: Array, region: Region) -> np.ndarray:
    for axis, (part, length) in enumerate(zip(region, pixels.shape, strict=False)):
        if part.start < 0 or part.stop > length:
            ends = (slice(part.start % length, length), slice(0, part.stop % length))
            pieces = [_wrapped(pixels, (*region[:axis], end, *region[axis + 1 :])) for end in ends]
            return np.concatenate(pieces, axis)
    return np.asarray(pixels[region])


def blocks(array: Array, shape: tuple[int, ...]) -> Iterator[Array]:
    """Views of a block's size that cover `array`, whose first axes have `shape`."""
    inner, most = math.prod(shape[1:]), _GPU_BLOCK if on_gpu(array) else _BLOCK
    if inner > most:
        for plane in array:
            yield from blocks(plane, shape[1:])
    else:
        step = most // max(inner, 1)
        for start in range(0, shape[0], step):
            yield array[start : start + step]
