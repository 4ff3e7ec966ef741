"""The histogram of an image's finite values, in the bins that scikit-image's thresholds use."""

import math
from types import ModuleType
from typing import Any

import numpy as np

from .calling.arrays import to_backend, to_host, value_range
from .calling.demand import Demand
from .calling.devices import dispatch
from .common.bins import Bins
from .common.numbers import summable
from .common.types import Array

FLOAT_BINS = 256
_MOST_INTEGER_BINS = 2**20


def finite_range(image: Array) -> tuple[Any, ...]:
    """The least and the greatest finite value, or nothing if there is none."""
    ends = value_range(image) if image.size else ()
    return ends if all(map(math.isfinite, ends)) else finite_range(image[np.isfinite(image)])


def bin_width(low: int, high: int) -> int:
    """Integers have a bin each, unless there are very many."""
    return (high - low) // _MOST_INTEGER_BINS + 1


def bin_counts(image: Array, low: Any, high: Any, device: str = "auto") -> np.ndarray:
    """The bins reach from `low` to `high`, which differ. Values in no bin are not counted."""
    if image.dtype.kind == "f":
        # The least span is for two denormal numbers, whose halves may be equal.
        bins = Bins(FLOAT_BINS, half_least=low / 2, half_span=(high / 2 - low / 2) or math.ulp(0))
    else:
        width = bin_width(low, high)
        bins = Bins((high - low) // width + 1, (low + 2**63) % 2**64 - 2**63, width)

    def work(backend: ModuleType) -> np.ndarray:
        pixels = summable(to_backend(image, backend).ravel())
        return to_host(backend.histogram.count(pixels, bins))[:-1]

    return dispatch(work, image, device, Demand("Counting", 0, 0, 0))
