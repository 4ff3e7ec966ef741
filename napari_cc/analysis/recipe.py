"""The settings of an analysis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_cc_kernels.calling.arguments import choice, is_integer
from napari_cc_kernels.calling.axes import axis_numbers
from napari_cc_kernels.calling.devices import DEVICES
from napari_cc_kernels.label import connectivity_steps


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Every setting of the Analyze Objects panel.

    Parameters
    ----------
    threshold : "otsu" or number
        Foreground is ``value > threshold``. Otsu's method picks one threshold for the whole array,
        from its finite values. Masks and Labels layers are not thresholded.
    connectivity : int, optional
        As for `label`. By default all neighbours touch.
    axes : int or sequence of int, optional
        The spatial axes. By default all, except those that a layer's axis labels or units mark as
        time or channel. An RGB layer's colour axis is not counted.
    device : {"auto", "cpu", "cuda"}
    """

    threshold: str | float = "otsu"
    connectivity: int | None = None
    axes: int | Sequence[int] | None = None
    device: str = "auto"

    def __post_init__(self) -> None:
        object.__setattr__(self, "threshold", _checked_threshold(self.threshold))
        if self.axes is not None:
            object.__setattr__(self, "axes", axis_numbers(self.axes))
        if not (is_integer(self.connectivity) and self.connectivity in (4, 8)):
            connectivity_steps(self.connectivity, 3)
        choice("device", self.device, DEVICES)


def _checked_threshold(value: object) -> str | float:
    if is_integer(value):
        return int(value)  # type: ignore[call-overload]
    if isinstance(value, float | np.floating) and not math.isnan(value):
        return float(value)
    if isinstance(value, str) and value == "otsu":
        return value
    error = ValueError if isinstance(value, str | float | np.floating) else TypeError
    raise error(f"threshold must be 'otsu' or a number, got {value!r}")
