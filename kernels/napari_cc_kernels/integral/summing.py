"""What a back end is asked to add up."""

from typing import NamedTuple

import numpy as np

from .._base.types import Grid


class Summing(NamedTuple):
    """An integral image, whose integers wrap around."""

    grid: Grid
    padded: Grid  # the table's; where it is longer on an axis, its first place there gets 0
    kind: int  # of the terms: see `scalars.term`
    pixels: np.dtype
    sums: np.dtype
