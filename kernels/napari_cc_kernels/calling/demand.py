"""What a call will take, roughly: enough to choose a device and to refuse the impossible."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..common.types import Array
from .axes import Layout

_ONE_RUN = 4.5  # nanoseconds on one core; see docs/performance.md
_SAMPLED_STRETCHES, _STRETCH = 64, 128


class Demand(NamedTuple):
    purpose: str  # for messages: "Labelling"
    output: int  # bytes
    scratch: int  # bytes
    #: The most nanoseconds on one core, beyond reading the input and writing the output.
    work: float
    #: The part of `work` that this input takes. Only called when the answer matters.
    share: Callable[[], float] = lambda: 1.0


def run_by_run(purpose: str, image: Array, layout: Layout, output: int) -> Demand:
    """The demand of an operation whose cost follows the number of runs."""
    size = image.size
    return Demand(purpose, output, size // 2, size * _ONE_RUN, lambda: _run_density(image, layout))


def _run_density(image: np.ndarray, layout: Layout) -> float:
    """Runs for each pixel, from short stretches at scattered places."""
    starts = np.random.default_rng(0).integers(image.size - _STRETCH, size=(_SAMPLED_STRETCHES, 1))
    sample = image.transpose(layout.order or range(image.ndim)).flat[starts + np.arange(_STRETCH)]
    return float(np.mean((sample[:, 1:] != sample[:, :-1]) & (np.abs(sample[:, 1:]) > 0)))
