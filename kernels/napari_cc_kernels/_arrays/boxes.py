"""Boxes as callers give them: a row for each, with the starts on each axis and then the stops."""

import numpy as np

from .. import _cpu
from .._base.bits import unsigned
from .._base.jit import jitable, kernel
from .._base.types import Array
from .kinds import accept, to_backend, to_host

#: Coordinates stay below this, so that arithmetic on them cannot overflow.
_FARTHEST = 2**48


def pixel_boxes(boxes: object, ndim: int, *, resampled: bool = False) -> np.ndarray:
    """Half-open boxes, as int64."""
    rows = _rows(boxes, ndim)
    if rows.dtype == np.int64:
        rows = to_backend(rows, _cpu)
        if _are_valid(rows.ravel(), ndim, int(resampled), _FARTHEST):
            return rows
    if rows.dtype.kind == "f":
        _refuse(rows, rows != np.floor(rows), "hold whole pixels (round them, as suits you)")
    whole = _as_integers(rows, rows)
    starts, stops = whole[:, :ndim], whole[:, ndim:]
    _refuse(rows, stops < starts, "have no stop before its start")
    _refuse(rows, (stops == starts) & resampled, "not be empty if they are resampled")
    return whole


def normalized_boxes(boxes: object, lengths: tuple[int, ...]) -> np.ndarray:
    """Arm Compute Library's boxes in pixels. A stop is one step past the end, in its direction."""
    rows, ndim = _rows(boxes, len(lengths)), len(lengths)
    with np.errstate(over="ignore", invalid="ignore"):
        last = np.array([length - 1 for length in lengths * 2], np.float32)
        pixels = _as_integers(rows, np.floor(rows.astype(np.float32) * last + np.float32(0.5)))
    pixels[:, ndim:] += np.where(pixels[:, ndim:] < pixels[:, :ndim], -1, 1)
    return pixels


def _rows(boxes: object, ndim: int) -> np.ndarray:
    """A copy, so that the boxes that size the output are the ones that the kernels cut."""
    rows = to_host(accept(boxes, "boxes")).copy()
    if rows.shape == (0,):
        return np.empty((0, 2 * ndim), np.int64)
    if rows.ndim != 2 or rows.shape[1] != 2 * ndim or rows.dtype.kind == "b":
        raise ValueError(
            f"boxes must have a row of {2 * ndim} numbers for each box, the starts on {ndim} "
            f"spatial axes and then the stops, got {rows.dtype} of shape {rows.shape}"
        )
    if rows.dtype.kind == "f":
        _refuse(rows, ~np.isfinite(rows), "be finite")
    return rows


def _as_integers(rows: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    if pixels.size and not -_FARTHEST < pixels.min().item() <= pixels.max().item() < _FARTHEST:
        _refuse(rows, ~(np.abs(pixels.astype(float)) < _FARTHEST), "lie within 2**48 pixels of 0")
    return np.ascontiguousarray(pixels, np.int64)


def _refuse(rows: np.ndarray, wrong: np.ndarray, must: str) -> None:
    if wrong.any():
        number = np.argwhere(wrong)[0, 0]
        raise ValueError(f"boxes must {must}, but box {number} is {rows[number].tolist()}")


@kernel
def _are_valid(flat: Array, ndim: int, least_length: int, farthest: int) -> bool:
    """Whether all sides are at least `least_length` long, and nearer to 0 than `farthest`.

    For many boxes, NumPy would take longer over this than a GPU takes to cut them.
    """
    if ndim == 2:  # as a constant, it lets the loop use vectors
        return _all_valid(flat, 2, least_length, farthest)
    return _all_valid(flat, ndim, least_length, farthest)


@jitable
def _all_valid(flat: Array, ndim: int, least_length: int, farthest: int) -> bool:
    valid = True
    for box in range(len(flat) // (2 * ndim)):
        for axis in range(ndim):
            at = unsigned(2 * ndim * box + axis)
            start, stop = flat[at], flat[at + unsigned(ndim)]
            valid &= (start > -farthest) & (stop < farthest) & (start < farthest)
            valid &= start + least_length <= stop
    return valid
