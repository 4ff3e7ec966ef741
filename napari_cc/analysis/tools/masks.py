"""The Masks panel's operations: plain array calls, on NumPy or CuPy."""

import math
import operator
from collections.abc import Callable, Sequence
from types import ModuleType

import numpy as np

import napari_cc_kernels as kernels
from napari_cc_kernels import (
    Array,
    Cost,
    Surroundings,
    accept,
    dispatch,
    held_by,
    is_lazy,
    to_backend,
    to_host,
)

from ..source import Source
from ..threshold import luminance

#: napari takes several seconds to show this many.
MOST_POINTS = 1_000_000

COMPARISONS = {
    ">": operator.gt,
    "≥": operator.ge,
    "<": operator.lt,
    "≤": operator.le,
    "=": operator.eq,
    "≠": operator.ne,
}
LOGIC = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "subtract": lambda first, second: first & ~second,
}


def compute(operation: Callable[..., Array], sources: Sequence[Source], device: str) -> Array:
    """`operation(*sources)`, with their pixels on the device."""
    arrays = [accept(source.pixels, "the layer") for source in sources]
    if any(map(is_lazy, arrays)):  # Dask has the same array calls
        lazy = map(kernels.lazily, arrays)
        return operation(
            *(source._replace(pixels=each) for source, each in zip(sources, lazy, strict=True))
        )
    largest = max(arrays, key=lambda array: array.size)

    def work(backend: ModuleType) -> np.ndarray:
        moved = [
            source._replace(pixels=to_backend(array, backend))
            for source, array in zip(sources, arrays, strict=True)
        ]
        return to_host(operation(*moved))

    return dispatch(work, largest, device, Cost("Masking", largest.nbytes, 3 * largest.size, 0))


def compare(image: Array, relation: str, value: float) -> Array:
    """Compare without turning integers into floats. NaN is in no relation, not even "≠"."""
    holds = COMPARISONS[relation]
    if image.dtype.kind == "f":
        if image.itemsize == 2 and relation not in "=≠":  # too coarse to round the value to
            image = image.astype(np.float32)
        fits = abs(value) <= float(np.finfo(image.dtype).max)
        result = holds(image, value if fits else np.float64(value))
        return result & (image == image) if relation == "≠" else result
    image = image.astype(np.uint8) if image.dtype.kind == "b" else image
    limits = np.iinfo(image.dtype)
    if not limits.min <= value <= limits.max or (value % 1 and relation in "=≠"):
        return np.full_like(image, holds(0, value), dtype=bool)
    return holds(image, math.floor(value) if relation in ">≤" else math.ceil(value))


def compare_layer(relation: str, value: float, source: Source) -> Array:
    return compare(luminance(source.pixels) if source.rgb else source.pixels, relation, value)


def as_mask(source: Source) -> Array:
    """Zero and NaN are false. A colour pixel is true if it is not black."""
    if source.rgb:
        return compare(source.pixels[..., :3], "≠", 0).any(axis=-1)
    return compare(source.pixels, "≠", 0)


def invert(source: Source) -> Array:
    return ~as_mask(source)


def combine(logic: str, first: Source, second: Source) -> Array:
    return LOGIC[logic](as_mask(first), as_mask(second))


def equal(first: Source, second: Source) -> Array:
    """Compares values, so that two label images are equal where their ids are."""
    if first.rgb != second.rgb:
        raise ValueError("An RGB layer can only be equal to another RGB layer.")
    if first.rgb:
        return (first.pixels[..., :3] == second.pixels[..., :3]).all(axis=-1)
    a, b = first.pixels, second.pixels
    same = a == b
    if np.result_type(a.dtype, b.dtype).kind == "f":  # which may have rounded 64-bit integers
        with np.errstate(invalid="ignore"):
            for whole, other in ((a, b), (b, a)):
                if whole.dtype.kind in "iu":
                    same &= whole == other.astype(whole.dtype)
    return same


def fill(value: float, image: Source, mask: Source) -> Array:
    held = held_by(image.pixels.dtype, "The value", value)
    return _under(mask, held[()], image)


def replace(image: Source, mask: Source, other: Source) -> Array:
    if image.rgb != other.rgb:
        raise ValueError("RGB pixels can only be replaced by those of another RGB layer.")
    ours, theirs = image.pixels.dtype, other.pixels.dtype
    common = np.result_type(ours, theirs)
    if common.kind == "f" and any(t.kind != "f" and t.itemsize == 8 for t in (ours, theirs)):
        raise ValueError(f"No dtype holds both {ours} and {theirs}. Convert one layer first.")
    if image.segmented and common.kind == "f":
        raise ValueError("Labels can only be replaced by whole numbers.")
    values = other.pixels[..., :3] if other.rgb else other.pixels
    return _under(mask, values, image._replace(pixels=image.pixels.astype(common, copy=False)))


def _under(mask: Source, values: Array, image: Source) -> Array:
    where, pixels = as_mask(mask), image.pixels
    if not image.rgb:
        return np.where(where, values, pixels)
    colour = np.where(where[..., None], values, pixels[..., :3])
    alpha = np.broadcast_to(pixels[..., 3:], (*colour.shape[:-1], pixels.shape[-1] - 3))
    return np.concatenate([colour, alpha], axis=-1)


def flip(axes: tuple[int, ...], source: Source) -> Array:
    return np.flip(source.pixels, axes).copy()


def points(source: Source) -> Array:
    mask = as_mask(source)
    if (count := int(to_host(np.count_nonzero(mask)))) > MOST_POINTS:
        raise ValueError(f"The mask has {count:,} pixels, and the limit is {MOST_POINTS:,} points.")
    if not is_lazy(mask):
        return np.argwhere(mask)
    found = np.concatenate(kernels.gather_chunks(_points_of_block, mask))
    return found[np.lexsort(found.T[::-1])]


def _points_of_block(around: Surroundings, block: Array) -> np.ndarray:
    return np.argwhere(to_host(block)) + [part.start for part in around.outer]
