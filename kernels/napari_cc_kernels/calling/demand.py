"""What a call will take, roughly: enough to choose a device and to refuse the impossible."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..common.types import Array
from .axes import Layout

_ONE_RUN = 4.5  # nanoseconds on one core; see docs/performance.md
_STRETCH = 64
_SCATTERED = (np.arange(1, 65) * 0.618034 % 1)[:, None]  # steps of the golden ratio


class Demand(NamedTuple):
    purpose: str  # for messages: "Labelling"
    output: int  # bytes
    scratch: int  # bytes
    #: Nanoseconds on one core, beyond reading the input and writing the output.
    work: float
    #: The most that the input's content can add to that, and the part of it that this input does.
    #: `share` is only called when the answer matters.
    more_work: float = 0
    share: Callable[[], float] = lambda: 1.0


def run_by_run(
    purpose: str, image: Array, layout: Layout, output: int, per_pixel: float = 0.2
) -> Demand:
    """The demand of an operation whose cost follows the number of runs."""
    size, density = image.size, lambda: _run_density(image, layout)
    return Demand(purpose, output, size // 2, size * per_pixel, size * _ONE_RUN, density)


def _run_density(image: np.ndarray, layout: Layout) -> float:
    """Runs for each pixel, from short stretches at scattered places."""
    starts = (_SCATTERED * max(image.size - _STRETCH, 0)).astype(np.intp)
    pixels = image.transpose(layout.order or range(image.ndim))
    places = starts + np.arange(min(_STRETCH, image.size))
    sample = pixels.ravel()[places] if pixels.flags.c_contiguous else pixels.flat[places]
    return (
        np.count_nonzero((sample[:, 1:] != sample[:, :-1]) & (np.abs(sample[:, 1:]) > 0))
        / sample.size
    )
