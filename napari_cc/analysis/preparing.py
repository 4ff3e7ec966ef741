"""Smoothing and background removal. NaN pixels stay NaN, and do not spread."""

from functools import partial

import numpy as np
from scipy import ndimage

import napari_cc_kernels as kernels
from napari_cc_kernels import (
    Array,
    black_tophat,
    dilate,
    erode,
    is_lazy,
    like,
    require_memory,
    run_all,
    split,
    to_host,
    white_tophat,
)

from .pixel_grid import PixelGrid
from .steps import Progress, Steps, finish

_BLUR_ONE_PIXEL = 6  # nanoseconds for each axis, roughly
_PIXELS_PER_PART, _PARTS_PER_STEP = 2**19, 32


def smoothed(image: Array, sigma: float, grid: PixelGrid) -> Steps[Array]:
    if not sigma or image.size == 0:
        return image
    dtype = np.result_type(image.dtype, np.float32)
    if is_lazy(image):
        reach = {
            axis: int(4 * sigma / step + 0.5)
            for axis, step in zip(grid.axes, grid.steps, strict=True)
        }
        return kernels.map_chunks(partial(_smoothed_block, sigma, grid), image, reach, dtype)
    require_memory(image.size * dtype.itemsize, "Smoothing", image.shape)
    values = to_host(image).astype(dtype)
    missing = ~np.isfinite(values) if image.dtype.kind == "f" else np.False_
    if not missing.any():
        yield from _blur(values, sigma, grid)
        return like(image, values)
    kept, lost = values[missing], missing.astype(dtype)
    values[missing] = 0
    yield from _blur(values, sigma, grid)
    yield from _blur(lost, sigma, grid)
    np.divide(values, 1 - lost, out=values, where=~missing)
    values[missing] = kept
    return like(image, values)


def _smoothed_block(sigma: float, grid: PixelGrid, block: Array) -> Array:
    return finish(smoothed(block, sigma, grid))


def _blur(values: np.ndarray, sigma: float, grid: PixelGrid) -> Steps[None]:
    """In place, an axis at a time, with threads on slabs along the longest other axis."""
    for axis, step in zip(grid.axes, grid.steps, strict=True):
        lines = np.moveaxis(values[None], axis + 1, -1)
        lines = np.moveaxis(lines, np.argmax(lines.shape[:-1]), 0)
        slabs = [
            lines[start:stop] for start, stop in split(len(lines), lines.size // _PIXELS_PER_PART)
        ]

        def blur(slab: np.ndarray, sigma: float = sigma / step) -> None:
            ndimage.gaussian_filter1d(slab, sigma, output=slab)

        for first in range(0, len(slabs), _PARTS_PER_STEP):
            yield Progress("Smoothing", 0.1)
            batch = slabs[first : first + _PARTS_PER_STEP]
            run_all(blur, batch, sum(slab.size for slab in batch) * _BLUR_ONE_PIXEL)


def without_background(
    image: Array, radius: float, dark: bool, grid: PixelGrid, device: str
) -> Array:
    """Each pixel's height above the background of its plane, or for `dark` objects, its depth."""
    (disk, axes), tophat = grid.ball(radius, 2), black_tophat if dark else white_tophat
    if is_lazy(image):
        on_block = partial(without_background, radius=radius, dark=dark, grid=grid, device=device)
        reach = {axis: side - 1 for axis, side in zip(axes, disk.shape, strict=True)}
        dtype = on_block(np.empty((0,) * image.ndim, image.dtype)).dtype
        return kernels.map_chunks(on_block, image, reach, dtype)
    missing = np.isnan(image) if image.dtype.kind == "f" else np.False_
    if not missing.any():
        return tophat(image, disk, axes=axes, device=device)
    upright = -image if dark else image
    floor = erode(np.where(missing, np.inf, upright), disk, axes=axes, device=device)
    return upright - dilate(np.where(missing, -np.inf, floor), disk, axes=axes, device=device)
