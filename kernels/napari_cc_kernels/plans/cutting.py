"""What `crop` and `crop_objects` share: from checked boxes to a list or a stack of crops."""

import math
from collections.abc import Sequence
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from ..calling import memory
from ..calling.arguments import as_dtype, choice, held_by, sizes
from ..calling.arrays import as_numbers, library_of, like, on_gpu, to_backend, value_range
from ..calling.demand import Demand
from ..calling.devices import checked_device, dispatch
from ..calling.lazy import chunked, is_lazy
from ..common.pixels import unsigned_like
from ..common.taps import Crops, Owners, Values
from ..common.types import Array

INTERPOLATIONS = ("linear", "nearest")
_NOTHING = np.empty(0, np.int64)
#: Whole numbers up to this are mixed and rounded correctly in float64.
_MOST_MIXED = 2**51


class Sampling(NamedTuple):
    size: tuple[int, ...] | None
    linear: bool
    fill: np.ndarray  # one value, in the dtype of the crops


def sampling_for(
    image: Array, ndim: int, size: object, interpolation: object, fill: object, dtype: object
) -> Sampling:
    dtype = as_dtype("dtype", image.dtype if dtype is None else dtype, "buif", "a dtype of numbers")
    value = np.zeros((), dtype) if type(fill) is int and fill == 0 else held_by(dtype, "fill", fill)
    if value.ndim:
        raise ValueError(f"fill must be one number, got {fill!r}")
    linear = choice("interpolation", interpolation, INTERPOLATIONS) == "linear"
    if size is None:
        return Sampling(None, False, value)
    return Sampling(sizes("size", size, ndim), linear, value)


class Selection(NamedTuple):
    """Boxes over the `spatial` axes, each at one position of the `picked` axes."""

    spatial: tuple[int, ...]
    boxes: np.ndarray
    picked: tuple[int, ...] = ()
    frames: np.ndarray = _NOTHING  # flat over the picked axes
    #: If given, only the pixels where these hold the box's id are read. Their axes are the
    #: picked and the spatial ones, in the image's order.
    labels: Array = None
    ids: np.ndarray = _NOTHING


def cut(image: Array, selection: Selection, sampling: Sampling, device: object) -> Any:
    selection, sampling = _in_array_order(selection, sampling)
    if is_lazy(image) or is_lazy(selection.labels):
        return chunked("crop").cut_lazily(image, selection, sampling, checked_device(device))
    spatial, picked, ndim = selection.spatial, selection.picked, len(selection.spatial)
    whole = [axis for axis in range(image.ndim) if axis not in spatial + picked]
    before = tuple(axis for axis in whole if axis < spatial[-1])
    after = tuple(axis for axis in whole if axis > spatial[-1])
    leading, trailing = ([image.shape[axis] for axis in axes] for axes in (before, after))
    repeats, channels = math.prod(leading), math.prod(trailing)
    crops = Crops(
        selection.boxes,
        selection.frames * repeats,
        repeats,
        (0, 0, 0),
        channels,
        (0, 0, 0) if sampling.size is None else (1, 1, *sampling.size)[-3:],
        _NOTHING,
    )
    crops, total = _laid_out(crops, sampling, image)
    if not (image.flags.c_contiguous and image.dtype.isnative) or image.dtype.char in "?e":
        image, selection = _spanned(image, selection)

    def work(backend: ModuleType) -> Array:
        moves = on_gpu(image) != backend.ON_GPU
        part, chosen = _spanned(image, selection) if moves else (image, selection)
        pixels = to_backend(part.transpose(picked + before + spatial + after), backend)
        shape = (1, 1, *(part.shape[axis] for axis in spatial))[-3:]
        owners, placed = _owners(chosen, backend), crops._replace(boxes=chosen.boxes, shape=shape)
        return like(image, _sample(pixels.ravel(), placed, owners, sampling, total, backend))

    size = total * sampling.fill.itemsize
    reads = min(total * image.itemsize, image.nbytes)
    taps = crops.longest_side() * (3 + channels) * (64 if sampling.linear else 8) * (total > 0)
    demand = Demand(
        "Cropping",
        size,
        reads + taps,
        total * sampling.linear,
        upload=lambda: _spanned(image, selection)[0].nbytes,
    )
    flat = dispatch(work, image, device, demand)
    order = _inverse(before + spatial + after)
    if sampling.size is not None:
        stack = flat.reshape(len(crops.boxes), *leading, *sampling.size, *trailing)
        return stack.transpose(0, *(axis + 1 for axis in order))
    firsts, shapes = crops.firsts.tolist(), crops.own_sizes()[:, -ndim:].tolist()
    pieces = [
        flat[start:stop].reshape(leading + shape + trailing)
        for start, stop, shape in zip(firsts, firsts[1:], shapes, strict=False)
    ]
    return pieces if order == sorted(order) else [piece.transpose(order) for piece in pieces]


def _inverse(axes: Sequence[int]) -> list[int]:
    """`np.argsort`, which takes ten times as long for a few."""
    return sorted(range(len(axes)), key=axes.__getitem__)


def _in_array_order(selection: Selection, sampling: Sampling) -> tuple[Selection, Sampling]:
    spatial = tuple(sorted(selection.spatial))
    if spatial == selection.spatial:
        return selection, sampling
    order = np.argsort(selection.spatial)
    boxes = selection.boxes.take(np.append(order, order + len(order)), axis=1)
    size = sampling.size and tuple(sampling.size[place] for place in order)
    return selection._replace(spatial=spatial, boxes=boxes), sampling._replace(size=size)


def _laid_out(crops: Crops, sampling: Sampling, image: Array) -> tuple[Crops, int]:
    """Give each crop its place in one flat output, and count the items of that."""
    layers = crops.repeats * crops.channels
    if sampling.size is None:
        lengths = crops.own_sizes()
        rough = lengths.prod(axis=1, dtype=float).sum() * layers
        _require(int(rough) * sampling.fill.itemsize, image)
        firsts = np.append(0, lengths.prod(axis=1).cumsum() * layers)
        return crops._replace(firsts=firsts), int(firsts[-1])
    total = len(crops.boxes) * math.prod(sampling.size) * layers
    _require(total * sampling.fill.itemsize, image)
    return crops, total


def _require(size: int, image: Array) -> None:
    """Sizes past any memory are refused here, before they can overflow."""
    if size > 2**48:
        raise memory.too_large(size, "Cropping", image.shape, "no machine has that much")


def _spanned(image: Array, selection: Selection) -> tuple[Array, Selection]:
    """As much of the image as the boxes span, for when it has to be copied."""
    boxes, labels, spatial = selection.boxes, selection.labels, selection.spatial
    if len(boxes) == 0:
        return image, selection
    ends = boxes.reshape(-1, len(spatial))
    starts, stops = ends.min(axis=0).clip(0), (ends.max(axis=0) + 1).clip(0)
    hull = dict(zip(spatial, map(slice, starts.tolist(), stops.tolist()), strict=True))
    if labels is not None:
        axes = sorted(selection.picked + spatial)
        labels = labels[tuple(hull.get(axis, slice(None)) for axis in axes)]
    part = image[tuple(hull.get(axis, slice(None)) for axis in range(image.ndim))]
    return part, selection._replace(boxes=boxes - np.tile(starts, 2), labels=labels)


def _owners(selection: Selection, backend: ModuleType) -> Owners:
    labels = selection.labels
    if labels is None:
        return Owners(to_backend(np.empty(0, np.uint32), backend), _NOTHING, _NOTHING)
    order = _inverse(_inverse(selection.picked + selection.spatial))
    labels = as_numbers(to_backend(labels.transpose(order), backend))
    bits = unsigned_like(labels.dtype)
    ids = selection.ids.astype(labels.dtype).view(bits).astype(np.int64)
    return Owners(labels.view(bits).ravel(), selection.frames, ids)


def _sample(
    pixels: Array, crops: Crops, owners: Owners, sampling: Sampling, total: int, backend: ModuleType
) -> Array:
    dtype, fill = sampling.fill.dtype, sampling.fill
    if dtype == pixels.dtype and not sampling.linear:
        pixels, fill = (
            as_numbers(pixels).view(unsigned_like(dtype)),
            fill.view(f"i{dtype.itemsize}"),
        )
        out = library_of(backend).empty(total, pixels.dtype)
        if total:
            backend.crop.cut(crops, owners, Values(pixels, fill.item(), 0.0), None, out)
        return out.view(dtype)

    holds_all = np.can_cast(pixels.dtype, dtype) or dtype.kind == "f"
    pixels = pixels.astype(np.float32) if pixels.dtype == np.float16 else as_numbers(pixels)
    if holds_all and dtype.char not in "?e":
        made = dtype
    elif sampling.linear or "f" in (pixels.dtype.kind, dtype.kind):
        made = np.dtype(np.uint8 if holds_all and dtype.kind == "b" else np.float64)
    else:
        made = np.dtype(np.uint64 if pixels.dtype.kind == "u" and fill >= 0 else np.int64)
    weights, rounder = None, 0.0
    if sampling.linear:
        weights = np.result_type(pixels.dtype, made, np.float32)
        rounder = 0.0 if dtype.kind == "f" else 1.5 * 2.0 ** np.finfo(weights).nmant
        _require_mixable(pixels, fill)
    value = float(fill) if made.kind == "f" else fill.astype(np.int64).item()
    out = library_of(backend).empty(total, made)
    if total:
        backend.crop.cut(crops, owners, Values(pixels, value, rounder), weights, out)
    return _converted(out, dtype)


def _require_mixable(pixels: Array, fill: np.ndarray) -> None:
    if fill.dtype.kind == "f":
        return
    wide = pixels.dtype.kind != "f" and pixels.itemsize == 8 and pixels.size
    for value in (fill.item(), *(value_range(pixels) if wide else ())):
        if abs(value) > _MOST_MIXED:
            raise ValueError(
                f"interpolation must be 'nearest' for integers beyond 2**51, got 'linear' and "
                f"{value}; or pass dtype=float if rounding is acceptable"
            )


def _converted(values: Array, dtype: np.dtype) -> Array:
    if values.dtype == dtype:
        return values
    with np.errstate(all="ignore"):
        result = values.astype(dtype)
    if dtype.kind != "f" and (lost := result != values).any():
        raise ValueError(f"dtype must hold the cropped values, got {dtype} and {values[lost][0]}")
    return result
