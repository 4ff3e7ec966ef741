"""Minimum filters on the GPU."""

import numpy as np

from ..._base.types import Array
from ..._cuda.device import aligned, arrays, current_gpu, last_of
from ..tiles import Mask, Sweep
from .tiled import plan_launch

#: The least `Program.cost` at which it pays to try a uint8 image as a mask.
WORTH_PACKING = 40
#: The bytes from which several filters in a row are run on a part of the image at a time.
WORTH_SLABS = 2**30


def run_sweep(sweep: Sweep, mask: Mask | None, image: Array, result: Array) -> bool:
    """Fill the flat `result`, and say whether the pixels were all the `mask`'s, if there is one."""
    (launch, spills), checks = plan_launch(sweep, mask, current_gpu()), mask is not None and mask[1]
    strays = arrays().zeros(1, np.int32) if checks else None
    launch(aligned(image), result, strays, arrays().empty(spills, np.uint8) if spills else None)
    return not (checks and last_of(strays))
