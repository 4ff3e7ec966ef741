"""Real values that are stored as integers."""

import math
from dataclasses import dataclass

import numpy as np

from .._arrays.arguments import held_by, is_number
from .._arrays.kinds import accept
from .._base.types import Array

#: How far from a whole code a real value may be: float32 scales are common.
_TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class Quantized:
    """The real values ``scale * (values - zero_point)``.

    Morphology works on the stored integers and returns a `Quantized`.

    Parameters
    ----------
    values : array of integers
    scale : float
        Not zero. It may be negative.
    zero_point : float
        For a slope and an intercept, as in CT, it is ``-intercept / slope``.

    Examples
    --------
    >>> Quantized([0, 10, 20], scale=0.5, zero_point=10).dequantize()
    array([-5.,  0.,  5.])
    """

    values: Array
    scale: float
    zero_point: float = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", accept(self.values, "values"))
        if self.values.dtype.kind not in "iu":
            raise TypeError(f"values must be integers, got {self.values.dtype}")
        for name, number in (("scale", self.scale), ("zero_point", self.zero_point)):
            if not is_number(number):
                raise TypeError(f"{name} must be one number, got {number!r}")
            if not math.isfinite(number):
                raise ValueError(f"{name} must be finite, got {number!r}")
        if self.scale == 0:
            raise ValueError("scale must be above or below zero, got 0")

    def dequantize(self) -> Array:
        """Return the real values as float64."""
        return self.scale * (self.values.astype(np.float64) - self.zero_point)

    def codes_of(self, name: str, real: object) -> np.ndarray:
        """The stored integers that stand for `real` values, which must have such."""
        codes = held_by(np.dtype(np.float64), name, real) / float(self.scale) + self.zero_point
        whole, limits = np.rint(codes), np.iinfo(self.values.dtype)
        with np.errstate(invalid="ignore"):
            on_grid = np.abs(codes - whole) <= _TOLERANCE
        if not np.all(on_grid & (limits.min <= whole) & (whole <= limits.max)):
            raise ValueError(
                f"{name} must be {self.scale} * (k - {self.zero_point}) for a whole k from "
                f"{limits.min} to {limits.max}, got {real!r}"
            )
        return whole
