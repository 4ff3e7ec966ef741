"""Group the runs of a label image by frame and id, in memory that does not depend on the ids."""

import numpy as np

from ..common.pixels import Pixels, index_dtype
from ..common.types import Array, Grid
from .device import arrays
from .objects import Objects
from .runs import find_runs, run_values


def group(pixels: Pixels, grid: Grid, by_value: bool) -> tuple[Objects, Array, Array]:
    """Return the objects, sorted by frame and then value, with the frame and value of each.

    Without `by_value`, all foreground has the value 1.
    """
    xp = arrays()
    runs, total, _ = find_runs(pixels, grid, by_value)
    values = run_values(pixels, runs, total) if by_value else xp.ones(total, np.uint8)
    ids = xp.unique(values)
    owner = xp.searchsorted(ids, values)
    frames = xp.zeros(len(ids), np.int64)
    if grid.frames > 1 and total:
        runs_through_frame = runs.starts.through.reshape(grid.frames, -1)[:, -1].astype(np.int64)
        frame_of = xp.searchsorted(runs_through_frame, xp.arange(total), side="right")
        pairs, owner = xp.unique(frame_of * len(ids) + owner, return_inverse=True)
        frames, ids = pairs // len(ids), ids[pairs % len(ids)]
    return Objects(runs, owner.astype(index_dtype(total)), lambda: len(ids)), frames, ids
