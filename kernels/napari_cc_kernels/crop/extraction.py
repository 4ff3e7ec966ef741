"""What `crop` and `crop_objects` share: from checked boxes to a list or a stack of crops."""

import math
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from .._arrays.arguments import as_dtype, choice, held_by, sizes
from .._arrays.axes import layout_of
from .._arrays.devices import Cost, dispatch
from .._arrays.kinds import as_numbers, library_of, like, on_gpu, to_backend, value_range
from .._base import memory
from .._base.pixels import unsigned_like
from .._base.types import Array
from . import cpu
from .taps import Crops, Owners, Values

INTERPOLATIONS = ("linear", "nearest")
_NOTHING, _NO_LABELS = np.empty(0, np.int64), np.empty(0, np.uint32)
#: Whole numbers up to this are mixed and rounded correctly in float64.
_MOST_MIXED = 2**51
_ONE_VIEW = 320  # bytes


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


def extract_in_memory(
    image: Array, selection: Selection, sampling: Sampling, device: object
) -> Any:
    """`selection` has its axes in the array's order."""
    picked, every = selection.picked, range(image.ndim)
    order = picked and (*picked, *(axis for axis in every if axis not in picked))
    layout = layout_of(image.shape, selection.spatial, channels=True, order=order)
    # The axes that crops keep whole lie before the spatial ones, or after them.
    leading, trailing = map(layout.lengths, (layout.framing[len(picked) :], layout.channel_axes))
    # Each box has a few copies, and in a list also an array object of its own.
    per_box = 3 * selection.boxes[:1].nbytes + (_ONE_VIEW if sampling.size is None else 0)
    count = len(selection.boxes)
    memory.require(count * per_box, f"Cutting {count:,} boxes from", image.shape)
    crops, total = _laid_out(image, selection, math.prod(leading), math.prod(trailing), sampling)
    if not (image.flags.c_contiguous and image.dtype.isnative) or image.dtype.char in "?e":
        image, selection = _spanned(image, selection)

    def work(backend: ModuleType) -> Array:
        moves = on_gpu(image) != backend.ON_GPU
        part, chosen = _spanned(image, selection) if moves else (image, selection)
        pixels = layout.flatten(part, backend)
        shape = (1, 1, *[part.shape[axis] for axis in selection.spatial])[-3:]
        placed = crops._replace(boxes=chosen.boxes, shape=shape)
        return like(
            image, _sample(pixels, placed, _owners(chosen, backend), sampling, total, backend)
        )

    taps = crops.longest_side() * (3 + crops.channels) * (64 if sampling.linear else 8)
    cost = Cost(
        "Cropping",
        total * sampling.fill.itemsize,
        min(total * image.itemsize, image.nbytes) + taps * (total > 0) + count * per_box,
        total * sampling.linear,
        upload=lambda: _spanned(image, selection)[0].nbytes,
    )
    flat, kept = dispatch(work, image, device, cost), layout.order[len(picked) :]
    back = sorted(range(len(kept)), key=kept.__getitem__)  # gives a crop the image's order of axes
    is_turned = back != sorted(back)
    if sampling.size is not None:
        stack = flat.reshape(len(crops.boxes), *leading, *sampling.size, *trailing)
        return stack.transpose(0, *(axis + 1 for axis in back)) if is_turned else stack
    firsts, shapes = crops.firsts.tolist(), crops.own_sizes()[:, -len(selection.spatial) :].tolist()
    pieces = [
        flat[start:stop].reshape(*leading, *shape, *trailing)
        for start, stop, shape in zip(firsts, firsts[1:], shapes, strict=False)
    ]
    return [piece.transpose(back) for piece in pieces] if is_turned else pieces


def in_array_order(selection: Selection, sampling: Sampling) -> tuple[Selection, Sampling]:
    spatial = tuple(sorted(selection.spatial))
    if spatial == selection.spatial:
        return selection, sampling
    order = np.argsort(selection.spatial)
    boxes = selection.boxes.take(np.append(order, order + len(order)), axis=1)
    size = sampling.size and tuple(sampling.size[place] for place in order)
    return selection._replace(spatial=spatial, boxes=boxes), sampling._replace(size=size)


def _laid_out(
    image: Array, selection: Selection, repeats: int, channels: int, sampling: Sampling
) -> tuple[Crops, int]:
    """Give each crop its place in one flat output, and count the items of that."""
    frames = selection.frames * repeats if selection.picked else _NOTHING
    size = (0, 0, 0) if sampling.size is None else (1, 1, *sampling.size)[-3:]
    crops = Crops(selection.boxes, frames, repeats, (0, 0, 0), channels, size, _NOTHING)
    layers = repeats * channels
    if sampling.size is None:
        lengths = crops.own_sizes()
        rough = lengths.prod(axis=1, dtype=float).sum() * layers
        _require(int(rough) * sampling.fill.itemsize, image)
        firsts = np.append(0, lengths.prod(axis=1).cumsum() * layers)
        return crops._replace(firsts=firsts), int(firsts[-1])
    total = len(crops.boxes) * math.prod(sampling.size) * layers
    _require(total * sampling.fill.itemsize, image)
    return crops, total


@cache
def _kernels(backend: ModuleType) -> ModuleType:
    if not backend.ON_GPU:
        return cpu
    from . import cuda

    return cuda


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
        return Owners(to_backend(_NO_LABELS, backend), _NOTHING, _NOTHING)
    order = np.argsort(np.argsort(selection.picked + selection.spatial)).tolist()
    labels = as_numbers(to_backend(labels.transpose(order), backend))
    bits = unsigned_like(labels.dtype)
    ids = selection.ids.astype(labels.dtype).view(bits).astype(np.int64)
    return Owners(labels.view(bits).ravel(), selection.frames, ids)


def _sample(
    pixels: Array, crops: Crops, owners: Owners, sampling: Sampling, total: int, backend: ModuleType
) -> Array:
    dtype, fill = sampling.fill.dtype, sampling.fill
    if dtype == pixels.dtype and not sampling.linear:
        pixels = as_numbers(pixels).view(unsigned_like(dtype))
        fill = fill.view(f"i{dtype.itemsize}")
        out = library_of(backend).empty(total, pixels.dtype)
        if total:
            _kernels(backend).sample(crops, owners, Values(pixels, fill.item(), 0.0), None, out)
        return out.view(dtype)

    made, weights, rounder = _arithmetic(pixels.dtype, dtype, sampling.linear, fill.item() >= 0)
    pixels = pixels.astype(np.float32) if pixels.dtype.char == "e" else as_numbers(pixels)
    if sampling.linear:
        _require_mixable(pixels, fill)
    value = float(fill) if made.kind == "f" else fill.astype(np.int64).item()
    out = library_of(backend).empty(total, made)
    if total:
        _kernels(backend).sample(crops, owners, Values(pixels, value, rounder), weights, out)
    return _converted(out, dtype)


@cache
def _arithmetic(
    pixels: np.dtype, asked: np.dtype, linear: bool, has_no_negative_fill: bool
) -> tuple[np.dtype, np.dtype | None, float]:
    """The dtype that kernels write, the one that they mix in if they do, and `Values.rounder`."""
    holds_all = np.can_cast(pixels, asked) or asked.kind == "f"
    if holds_all and asked.char not in "?e":
        made = asked
    elif linear or "f" in (pixels.kind, asked.kind):
        made = np.dtype(np.uint8 if holds_all and asked.kind == "b" else np.float64)
    else:
        made = np.dtype(np.uint64 if pixels.kind in "bu" and has_no_negative_fill else np.int64)
    if not linear:
        return made, None, 0.0
    weights = np.result_type(pixels, made, np.float32)
    return made, weights, 0.0 if asked.kind == "f" else 1.5 * 2.0 ** np.finfo(weights).nmant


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
