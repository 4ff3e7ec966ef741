"""The objects of a label image: all the pixels that share an id within one frame."""

from dataclasses import dataclass
from functools import cache
from types import ModuleType

import numpy as np

from .._arrays.axes import Layout
from .._arrays.kinds import to_host
from .._base import memory
from .._base.pixels import as_pixels
from .._base.types import Array
from ..label.objects import Objects
from . import cpu


@dataclass
class LabelledObjects(Objects):
    """Sorted by frame and then id."""

    values: Array  # each object's pixel value, on the back end
    ids: np.ndarray  # the same on the host, as 64-bit integers
    frames: Array


@cache
def measure_kernels(backend: ModuleType) -> ModuleType:
    if not backend.ON_GPU:
        return cpu
    from . import cuda

    return cuda


def objects_by_id(
    labels: Array, layout: Layout, backend: ModuleType, flat: Array = None
) -> LabelledObjects:
    """For an image that is not empty."""
    flat = layout.flatten(labels, backend) if flat is None else flat
    group = measure_kernels(backend).group
    runs, frames, values = group(as_pixels(flat), layout.grid, flat.dtype.kind != "b")
    # The ids, and what a caller makes of them: a few numbers for each object.
    memory.require(48 * len(values), f"Holding the {len(values):,} objects of", layout.shape)
    values = values.view(flat.dtype)
    ids = as_ids(to_host(values), "labels")
    return LabelledObjects(labels, flat, layout, backend, runs, values, ids, frames)


def as_ids(values: np.ndarray, name: str) -> np.ndarray:
    """The distinct values of a label image as int64, or as uint64 where only that holds them."""
    if values.min(initial=0) < 0:
        raise ValueError(f"{name} must hold no negative ids, got {values.min()}")
    if values.dtype.kind == "f":
        unfit = values[(values != np.floor(values)) | (values >= np.float64(2**63))]
        if len(unfit):
            raise ValueError(
                f"{name} must hold whole-number ids, got {unfit[0]}; "
                "to find the objects in an image, threshold it and call label"
            )
    too_wide = values.dtype == np.uint64 and values.max(initial=0) >= 2**63
    return values if too_wide else values.astype(np.int64)
