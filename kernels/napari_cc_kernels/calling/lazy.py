"""Dask and Zarr arrays: telling them apart, and handing them to `chunked`."""

import importlib
import math
from typing import Any

import numpy as np

from ..common.types import Array

#: A store's chunks are joined up to about this many pixels, since a task costs a millisecond.
_PIXELS_PER_TASK = 2**22


def is_lazy(value: object) -> bool:
    if type(value) is np.ndarray:
        return False
    return type(value).__module__.startswith(("dask.array", "zarr")) and hasattr(value, "chunks")


def as_dask(array: Array, name: str) -> Array:
    """With known, non-empty chunks, in native byte order."""
    import dask.array as da

    require_task_graphs()
    if not isinstance(array, da.Array):
        chunks = _joined(array.chunks, array.shape)
        array = da.from_array(array, chunks, name=False, inline_array=True)
    if math.isnan(array.size):
        raise ValueError(f"{name} must have known chunk sizes: call its compute_chunk_sizes()")
    array = array.rechunk(tuple(tuple(filter(None, sizes)) or (0,) for sizes in array.chunks))
    # Assigning into a Dask array changes its graph, which a later survey must not see.
    return array.astype(array.dtype.newbyteorder("=")).copy()


def require_task_graphs() -> None:
    """With query planning, Dask swaps its array class for one that takes no graph of ours."""
    import dask.array as da

    if da.Array is not da.core.Array:
        raise ValueError(
            "chunked arrays need Dask's experimental 'array.query-planning' option to be off, "
            "got True: unset it (in the environment, DASK_ARRAY__QUERY_PLANNING) and restart Python"
        )


def _joined(chunk: tuple[int, ...], shape: tuple[int, ...]) -> tuple[int, ...]:
    sides = list(chunk)
    while math.prod(sides) < _PIXELS_PER_TASK:
        short = [axis for axis, length in enumerate(shape) if sides[axis] < length]
        if not short:
            break
        sides[min(short[::-1], key=sides.__getitem__)] *= 2
    return tuple(sides)


def chunked(module: str) -> Any:
    """A module of `chunked`. It calls the operations, and needs Dask, so it is loaded only now."""
    return importlib.import_module(f"..chunked.{module}", __package__)
