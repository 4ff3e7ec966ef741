"""Seeded test images, made where they are used: with NumPy on the host or CuPy on the GPU."""

import importlib
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import skimage
from scipy import ndimage

Array = Any
#: A name, and a function that makes the image. Only one image is alive at a time.
Named = tuple[str, Callable[[], Array]]


def size_name(shape: tuple[int, ...]) -> str:
    if len(set(shape)) == 1 and len(shape) > 1:
        return f"{shape[0]}{'²³'[len(shape) - 2]}"
    return "×".join(map(str, shape))


class Images:
    """The generators, for one device and seed."""

    def __init__(self, device: str, seed: int) -> None:
        self.on_gpu = device == "cuda"
        self.xp: Any = importlib.import_module("cupy" if self.on_gpu else "numpy")
        self._filters = importlib.import_module("cupyx.scipy.ndimage") if self.on_gpu else ndimage
        self._seed = seed

    def uniform(self, shape: tuple[int, ...]) -> Array:
        return self.xp.random.default_rng(self._seed).random(shape, dtype=np.float32)

    def smooth(self, shape: tuple[int, ...], sigma: float | tuple[float, ...]) -> Array:
        """Smooth noise around 0."""
        return self._filters.gaussian_filter(self.uniform(shape) - 0.5, sigma, truncate=3)

    def blobs(
        self, shape: tuple[int, ...], sigma: float | tuple[float, ...] | None = None
    ) -> Array:
        """Rounded objects that cover about 30% of the image."""
        field = self.smooth(shape, sigma or (8 if len(shape) == 2 else 4))
        return field > 0.5 * field.std()

    def random(self, shape: tuple[int, ...], density: float, grain: int = 1) -> Array:
        """YACCLAB's protocol: blocks of `grain` pixels, each set with probability `density`."""
        mask = self.uniform(tuple(math.ceil(n / grain) for n in shape)) < density
        return self._enlarge(mask, shape, grain)

    def _enlarge(self, coarse: Array, shape: tuple[int, ...], grain: int) -> Array:
        for axis in range(len(shape)):
            coarse = coarse.repeat(grain, axis)
        return self.xp.ascontiguousarray(coarse[tuple(map(slice, shape))])

    def spiral(self, size: int) -> Array:
        """One line, a pixel wide, wound into a square."""
        mask = np.zeros((size, size), bool)
        for low in range(0, size // 2, 2):
            high = size - 1 - low
            mask[low, max(low - 2, 0) : high + 1] = mask[low : high + 1, high] = True
            mask[high, low : high + 1] = mask[low + 2 : high + 1, low] = True
        return self.xp.asarray(mask)

    def checkerboard(self, shape: tuple[int, ...]) -> Array:
        steps = self.xp.ix_(*(self.xp.arange(n, dtype=np.int16) for n in shape))
        return sum(steps) % 2 == 0

    def segmentation(self, shape: tuple[int, ...], classes: int, sigma: float) -> Array:
        """Touching regions of `classes` values, 0 among them, that fill the image."""
        best, values = self.smooth(shape, sigma), self.xp.zeros(shape, np.uint32)
        field = best.copy()
        for value in range(1, classes):
            field = self.xp.roll(field, (23, 41, 59)[: len(shape)], tuple(range(len(shape))))
            values[field > best] = value
            best = self.xp.maximum(best, field)
        return values

    def coarse_values(self, shape: tuple[int, ...], classes: int, grain: int) -> Array:
        coarse = self.uniform(tuple(math.ceil(n / grain) for n in shape)) * classes
        return self._enlarge(coarse.astype(np.uint8), shape, grain)

    def grey(self, shape: tuple[int, ...], dtype: str) -> Array:
        """Noise over 0 to 255, or to 65,535 in wider dtypes."""
        return (self.uniform(shape) * (255 if dtype == "u1" else 65_535)).astype(dtype)

    def cells(self, shape: tuple[int, ...], dtype: str) -> Array:
        """Bright blobs in noise."""
        return (self.blobs(shape) * 120 + self.uniform(shape) * 100).astype(dtype)

    def real(self, name: str, size: int | None = None) -> Array:
        """One of scikit-image's sample images in grey, mirrored out to `size` if given."""
        image = getattr(skimage.data, name)()
        image = image[..., 1] if image.ndim == 3 else image
        if size is not None:
            image = np.pad(image, [(0, size - n) for n in image.shape], mode="symmetric")
        return self.xp.ascontiguousarray(self.xp.asarray(image))

    def real_mask(self, name: str, size: int | None = None) -> Array:
        sample = Images("cpu", 0).real(name)
        return self.real(name, size) > int(skimage.filters.threshold_otsu(sample))

    def masks_2d(self) -> Iterator[Named]:
        big = 8192 if self.on_gpu else 4096
        for name in ("coins", "hubble_deep_field", "immunohistochemistry"):
            if not self.on_gpu:
                yield name, partial(self.real_mask, name)
            yield f"{name} {big}²", partial(self.real_mask, name, big)
        sizes = [(8191, 8195)] if self.on_gpu else [(256, 256), (1023, 1025), (4096, 4096)]
        for shape in [*sizes, (8192, 8192)]:
            yield f"blobs {size_name(shape)}", partial(self.blobs, shape)
        yield f"blobs 0/255 {big}²", lambda: self.blobs((big, big)) * np.uint8(255)
        yield from self._random_masks((8192, 8192) if self.on_gpu else (2048, 2048))
        yield f"spiral {big}²", partial(self.spiral, big)
        yield from self._extremes((big, big))

    def masks_3d(self) -> Iterator[Named]:
        big = (512,) * 3 if self.on_gpu else (256,) * 3
        sizes = [(509, 511, 515)] if self.on_gpu else [(64,) * 3, (101, 203, 305), big]
        for shape in [*sizes, (512,) * 3]:
            yield f"blobs {size_name(shape)}", partial(self.blobs, shape)
        yield f"blobs 0/255 {size_name(big)}", lambda: self.blobs(big) * np.uint8(255)
        yield from self._random_masks(big, (0.1, 0.5, 0.9))
        yield from self._extremes(big)

    def _random_masks(
        self, shape: tuple[int, ...], densities: tuple[float, ...] = (0.1, 0.3, 0.5, 0.7, 0.9)
    ) -> Iterator[Named]:
        for grain in (1, 4, 16):
            for density in densities:
                name = f"random {density:.0%} grain {grain} {size_name(shape)}"
                yield name, partial(self.random, shape, density, grain)

    def _extremes(self, shape: tuple[int, ...]) -> Iterator[Named]:
        yield f"checkerboard {size_name(shape)}", partial(self.checkerboard, shape)
        yield f"empty {size_name(shape)}", partial(self.xp.zeros, shape, bool)
        yield f"full {size_name(shape)}", partial(self.xp.ones, shape, bool)

    def many_values_3d(self) -> Iterator[Named]:
        for shape in [(64,) * 3, (101, 203, 305), (256,) * 3]:
            yield f"segmentation {size_name(shape)}", partial(self.segmentation, shape, 12, 4)
        for grain in (1, 4, 16):
            yield f"8 values grain {grain} 256³", partial(self.coarse_values, (256,) * 3, 8, grain)

    def frames(self) -> Named:
        return "1000 frames of 64²", partial(self.blobs, (1000, 64, 64), (0, 2, 2))
