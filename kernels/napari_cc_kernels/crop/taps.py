"""Where each pixel of a crop comes from.

A tap lists, for one position on one axis of a crop, the two source positions that it mixes. Flips,
repeated edges, the outside of the image and both interpolations are all settled here.
"""

from typing import Any, NamedTuple

import numpy as np

from .._base.bits import divide, signed, unsigned
from .._base.borders import OUTSIDE
from .._base.jit import jitable
from .._base.scalars import cast, fused
from .._base.types import Array


class Crops(NamedTuple):
    """Boxes in a flat image of (frame, z, y, x, channel). Boxes may leave out the first axes."""

    boxes: Array  # a stop below its start flips the axis
    frames: Array  # each box's frame; empty for frame 0
    repeats: int  # successive frames that each box is cut from
    shape: tuple[int, ...]  # depth, height, width
    channels: int
    size: tuple[int, ...]  # of every crop, or zeros if each keeps its own
    firsts: Array  # without a size, where each crop begins in the output

    def own_sizes(self) -> np.ndarray:
        """Each box's depth, height and width."""
        ndim = self.boxes.shape[1] // 2
        sizes = np.ones((3, len(self.boxes)), np.int64)
        for axis in range(-ndim, 0):
            np.subtract(self.boxes[:, axis], self.boxes[:, axis - ndim], out=sizes[axis])
        return np.abs(sizes, out=sizes).T

    def longest_side(self) -> int:
        return max(self.size) or int(self.own_sizes().max(initial=0))


class Taps(NamedTuple):
    """Each box's taps for z, then y, then x. Positions count pixels from the start of the frame."""

    near: Array
    far: Array  # this and `weight` are empty for nearest neighbours
    weight: Array  # of `far`


class Owners(NamedTuple):
    """Only the pixels of each box's own object are read. Without `ids`, all are."""

    labels: Array
    frames: Array
    ids: Array


class Values(NamedTuple):
    pixels: Array
    fill: Any
    #: Adding this and taking it away again rounds to a whole number. It is 0 for float output.
    rounder: float


@jitable
def _extent(crops: Crops, box: int, axis: int) -> tuple[int, int]:
    """The start and the signed length."""
    ndim = crops.boxes.shape[1] >> 1
    column = axis - 3 + ndim
    if column < 0:
        return 0, 1
    return crops.boxes[box, column], crops.boxes[box, column + ndim] - crops.boxes[box, column]


@jitable
def size_of(crops: Crops, box: int) -> tuple[int, ...]:
    if crops.size[0]:
        return crops.size
    depth, height, width = _extent(crops, box, 0), _extent(crops, box, 1), _extent(crops, box, 2)
    return abs(depth[1]), abs(height[1]), abs(width[1])


@jitable
def first_item(crops: Crops, box: int) -> int:
    depth, height, width = crops.size
    items = crops.repeats * depth * height * width * crops.channels
    return box * items if depth else crops.firsts[box]


@jitable
def first_pixel(crops: Crops, frames: Array, box: int, repeat: int) -> int:
    frame = frames[box] if len(frames) else 0
    return (frame + repeat) * crops.shape[0] * crops.shape[1] * crops.shape[2]


@jitable
def is_inside(crops: Crops, box: int) -> bool:
    """Whether the box lies wholly in the image."""
    inside = True
    for axis in range(3):
        start, length = _extent(crops, box, axis)
        end = start + length - (1 if length > 0 else -1)
        inside &= min(start, end) >= 0 and max(start, end) < crops.shape[axis]
    return inside


@jitable
def write_taps(box: int, share: tuple[int, int], first: int, crops: Crops, taps: Taps) -> None:
    """Write a box's taps from `first` on: with a `share` of (lane, lanes), every lanes-th."""
    (lane, lanes), sizes = share, size_of(crops, box)
    strides = (crops.shape[1] * crops.shape[2], crops.shape[2], 1)
    for axis in range(3):
        start, length = _extent(crops, box, axis)
        count, size = abs(length), sizes[axis]
        line = (start, 1 if length > 0 else -1, crops.shape[axis], strides[axis])
        if lane < size:
            # In halves of an output pixel, a centre lies at (2 i + 1) * count. Whole numbers
            # keep that exact; linear taps start half a source pixel earlier.
            early = size if len(taps.weight) else 0
            index, rest = divide((2 * lane + 1) * count + 2 * size - early, 2 * size)
            step, carry = divide(2 * lanes * count, 2 * size)
            unit = 0.5 / size
            for i in range(first + lane, first + size, lanes):
                near = max(index - 1, 0)
                taps.near[unsigned(i)] = _position(line, near)
                if early:
                    far = min(index, count - 1) if rest else near
                    taps.far[unsigned(i)] = _position(line, far)
                    taps.weight[unsigned(i)] = rest * unit
                wraps = rest + carry >= 2 * size
                index, rest = index + step + wraps, rest + carry - 2 * size * wraps
        first += size


@jitable
def _position(line: tuple[int, int, int, int], index: int) -> int:
    start, direction, length, stride = line
    place = start + direction * index
    return place * stride if 0 <= place < length else OUTSIDE


@jitable
def joined(a: int, b: int) -> int:
    """The sum of positions on different axes, which is outside if either is."""
    return OUTSIDE if (a | b) < 0 else a + b


@jitable
def is_owned(owners: Owners, box: int, first: int, position: int) -> bool:
    """Whether a position is read. `first` is where the box's frame starts in the labels."""
    if position < 0 or len(owners.ids) == 0:
        return position >= 0
    return signed(owners.labels[unsigned(first + position)]) == owners.ids[box]


@jitable
def mix(taps: Taps, near: Any, far: Any, weight: Any) -> Any:
    """Equal values stay exact, infinite ones included."""
    mixed = fused(weight, far, (cast(taps.weight, 1) - weight) * near)
    return near if near == far else mixed


@jitable
def rounded(taps: Taps, values: Values, value: Any) -> Any:
    rounder = cast(taps.weight, values.rounder)
    return (value + rounder) - rounder
