"""Morphology and other filters of a window around each pixel."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from ..calling.axes import spatial_axes
from ..common.borders import WRAP
from ..common.regions import Region
from ..common.types import Array
from ..plans.window import Window
from .blocks import with_halo


def filtered(
    operation: Callable[..., Array],
    image: da.Array,
    options: tuple[Any, ...],
    window: Window,
    passes: int,
) -> da.Array:
    """`operation(block, options)` on each chunk, with `passes` filters in each iteration."""
    *others, constants, axes = copy.deepcopy(options)  # the caller may reuse its footprint
    spatial, footprint = spatial_axes(axes, image.ndim), window.footprint
    sides = [max(at, n - 1 - at) for at, n in zip(footprint.anchor, footprint.shape, strict=True)]
    reach = {
        axis: sides[slot] * passes * window.iterations
        for axis, slot in zip(spatial, window.arrangement.slots, strict=True)
    }
    if window.constants is not None and window.constants.size > 1:
        lengths = [n for axis, n in enumerate(image.shape) if axis not in spatial]
        constants = np.broadcast_to(np.array(constants, image.dtype), lengths)
    on_block = partial(_on_block, operation, tuple(others), constants, spatial)
    empty = (slice(0, 0),) * image.ndim
    dtype = on_block(np.empty((0,) * image.ndim, image.dtype), empty).dtype
    return with_halo(on_block, image, reach, dtype, window.border == WRAP)


def _on_block(
    operation: Callable[..., Array],
    others: tuple,
    constants: Any,
    axes: tuple[int, ...],
    block: Array,
    region: Region,
) -> Array:
    if np.size(constants) > 1:
        constants = constants[tuple(part for axis, part in enumerate(region) if axis not in axes)]
    return operation(block, (*others, constants, axes))
