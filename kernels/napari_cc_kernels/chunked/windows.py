"""Morphology and other filters of a window around each pixel."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from ..calling.axes import spatial_axes
from ..calling.prepared import Form
from ..common.borders import WRAP
from ..common.regions import Region
from ..common.types import Array
from ..plans.window import cells_of, fit_window
from .blocks import with_halo


def filtered(
    operation: Callable[..., Array],
    image: da.Array,
    footprint: object,
    options: tuple[Any, ...],
    passes: int,
) -> da.Array:
    """`operation(block, footprint, options)` on each chunk, with `passes` filters an iteration."""
    bits, shape = cells_of(footprint)
    anchor, iterations, border, constants, axes, *rest = copy.deepcopy(options)  # lists can change
    shaping = (anchor, iterations, border, constants, axes)
    window = fit_window(Form.of(image), (bits, shape), shaping)
    spatial, sides = spatial_axes(axes, image.ndim), window.footprint.reach
    reach = {
        axis: sides[slot] * passes * window.iterations
        for axis, slot in zip(spatial, window.arrangement.slots, strict=True)
    }
    if window.constants is not None and window.constants.size > 1:
        lengths = [n for axis, n in enumerate(image.shape) if axis not in spatial]
        constants = np.broadcast_to(np.array(constants, image.dtype), lengths)
    own = (anchor, iterations, border, constants, spatial, *rest)
    on_block = partial(_on_block, operation, np.frombuffer(bits, bool).reshape(shape), own)
    none, nowhere = np.empty((0,) * image.ndim, image.dtype), (slice(0, 0),) * image.ndim
    dtype = on_block(none, nowhere).dtype
    return with_halo(on_block, image, reach, dtype, window.border == WRAP)


def _on_block(
    operation: Callable[..., Array], cells: np.ndarray, options: tuple, block: Array, region: Region
) -> Array:
    anchor, iterations, border, constants, axes, *rest = options
    if np.size(constants) > 1:
        constants = constants[tuple(part for axis, part in enumerate(region) if axis not in axes)]
    return operation(block, cells, (anchor, iterations, border, constants, axes, *rest))
