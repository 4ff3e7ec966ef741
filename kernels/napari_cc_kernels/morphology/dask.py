"""Filter each chunk together with a halo."""

from collections.abc import Callable
from functools import partial

import dask.array as da
import numpy as np

from .._base.borders import WRAP
from .._base.regions import Region
from .._base.types import Array
from .._dask.blocks import with_halo
from .window import Options, fit_window


def filter_chunks(
    operation: Callable[[Array, Options, str], Array],
    image: da.Array,
    options: Options,
    device: str,
    depth: int,
) -> da.Array:
    """An iteration of `operation` applies the footprint `depth` times in a row."""
    window, values = (
        fit_window(image.shape, image.dtype, options),
        options.border_values(image.dtype),
    )
    reach = {
        axis: window.footprint.reach[slot] * depth * window.iterations
        for axis, slot in zip(options.axes, window.slots, strict=True)
    }
    if values is not None and values.size > 1:
        lengths = [n for axis, n in enumerate(image.shape) if axis not in options.axes]
        values = np.broadcast_to(values, lengths)
    on_block = partial(_on_block, operation, options, values, device)
    none, nowhere = np.empty((0,) * image.ndim, image.dtype), (slice(0, 0),) * image.ndim
    return with_halo(on_block, image, reach, on_block(none, nowhere).dtype, window.border == WRAP)


def _on_block(
    operation: Callable[..., Array],
    options: Options,
    values: np.ndarray | None,
    device: str,
    block: Array,
    region: Region,
) -> Array:
    if values is not None and values.size > 1:  # one for each channel
        values = values[tuple(part for axis, part in enumerate(region) if axis not in options.axes)]
        options = options._replace(constants=(values.tobytes(), values.shape))
    return operation(block, options, device)
