"""What a call will take, roughly: enough to choose a device and to refuse the impossible."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .. import cpu
from ..common.pixels import as_pixels
from ..common.types import Array
from .arrays import is_readable, to_backend
from .axes import Layout

_ONE_RUN = 4.5  # nanoseconds on one core; see docs/performance.md
_STRETCHES, _STRETCH = 32, 64


class Demand(NamedTuple):
    purpose: str  # for messages: "Labelling"
    output: int  # bytes
    scratch: int  # bytes
    #: Nanoseconds on one core, beyond reading the input and writing the output.
    work: float
    #: The most that the input's content can add to that, and the part of it that this input does.
    #: `share` is only called when the answer matters.
    more_work: float = 0
    share: Callable[[Array], float] = lambda source: 1.0
    #: The bytes of the input that a GPU would need, if not all.
    upload: Callable[[], int] | None = None


def run_by_run(purpose: str, layout: Layout, output: int, per_pixel: float = 0.2) -> Demand:
    """The demand of an operation whose cost follows the number of runs."""
    size, density = layout.grid.size, partial(_run_density, layout)
    return Demand(purpose, output, size // 2, size * per_pixel, size * _ONE_RUN, density)


def _run_density(layout: Layout, image: np.ndarray) -> float:
    """Runs for each pixel, from short stretches at scattered places."""
    pixels = image if layout.order is None else image.transpose(layout.order)
    step = int(image.size / (_STRETCHES + 0.618))  # the fraction spreads them across the rows
    if not is_readable(pixels):
        places = np.arange(_STRETCHES)[:, None] * step + np.arange(min(_STRETCH + 1, step))
        pixels, step = pixels.flat[places], _STRETCH + 1
    sample = as_pixels(to_backend(pixels, cpu))
    return cpu.glance.run_density(sample, max(step, _STRETCH + 1), _STRETCH)
