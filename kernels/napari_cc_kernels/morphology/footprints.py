"""Footprints of the usual shapes."""

import math
from collections.abc import Sequence

import numpy as np

from .._arrays.arguments import choice, is_integer, per_axis
from .._base import memory

SHAPES = ("box", "ball", "cross", "diamond")
#: So that a radius of 0.3 at a spacing of 0.1 is three pixels.
_ROUNDING = 1 + 1e-12


def footprint(
    shape: str,
    radius: float | Sequence[float],
    *,
    ndim: int = 2,
    spacing: float | Sequence[float] | None = None,
) -> np.ndarray:
    """Return the pixels whose centres lie within `radius` of the middle one.

    Parameters
    ----------
    shape : {"box", "ball", "cross", "diamond"}
        A ball is a disk in 2D, and a cross is one line along each axis.
    radius : float, or one for each axis
        In pixels, or in the unit of `spacing`.
    ndim : {1, 2, 3}
    spacing : float, or one for each axis, optional
        The size of a pixel, so that a ball is round in an anisotropic stack.

    Returns
    -------
    numpy.ndarray of bool
        Of odd length on each axis.

    Examples
    --------
    >>> footprint("ball", 1.0, spacing=(1.0, 0.5)).astype(int)
    array([[0, 0, 1, 0, 0],
           [1, 1, 1, 1, 1],
           [0, 0, 1, 0, 0]])
    """
    choice("shape", shape, SHAPES)
    if not (is_integer(ndim) and 1 <= ndim <= 3):
        raise ValueError(f"ndim must be 1, 2 or 3, got {ndim!r}")
    steps = per_axis("spacing", 1 if spacing is None else spacing, ndim, zero=False)
    radii = [r / step for r, step in zip(per_axis("radius", radius, ndim), steps, strict=True)]
    halves = [math.floor(min(r * _ROUNDING, 2**62)) for r in radii]
    size = tuple(2 * half + 1 for half in halves)
    memory.require(10 * math.prod(size), f"With radius {radius!r}, making", size)
    if shape == "box":
        return np.ones(size, bool)
    offsets = np.ix_(*(np.abs(np.arange(-half, half + 1)) for half in halves))
    if shape == "cross":
        return np.asarray(sum((offset > 0).astype(np.uint8) for offset in offsets)) <= 1
    power = 2 if shape == "ball" else 1
    fractions = (offset / (r or 1) for offset, r in zip(offsets, radii, strict=True))
    return np.asarray(sum(fraction**power for fraction in fractions)) <= _ROUNDING**3
