"""Get an array ready for a layer, so that drawing it does not hold up the window."""

import math

import numpy as np

import napari_cc_kernels as kernels
from napari_cc_kernels import Array, is_lazy, to_host

#: napari reads all of a plane to draw it, unless the layer has coarser levels.
_MOST_IN_A_PLANE = 2**26
_MOST_IN_MEMORY, _COARSEST_PLANE = 2**24, 2**22


def viewable(array: Array, rgb: bool = False) -> Array:
    """On the host, or else lazy with its first passes made. Huge lazy planes get levels."""
    if not is_lazy(array):
        return to_host(array)
    levels = [array]
    plane = slice(-3, -1) if rgb else slice(-2, None)
    if math.prod(array.shape[plane]) <= _MOST_IN_A_PLANE:
        kernels.compute_first_chunk(array)
        return array
    halving = (..., *np.s_[::2, ::2], *[slice(None)] * rgb)
    while math.prod(levels[-1].shape[plane]) > _COARSEST_PLANE:
        level = levels[-1][halving]
        levels.append(to_host(level) if level.size <= _MOST_IN_MEMORY else level)
    kernels.compute_first_chunk(array)
    return levels
