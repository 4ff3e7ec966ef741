"""The arguments that all morphology shares, checked and fitted to one image."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..calling.arguments import choice, count, for_each_axis, held_by, is_integer
from ..calling.arrays import accept, to_host
from ..calling.axes import spatial_axes
from ..calling.prepared import Form
from ..common import memory
from ..common.borders import BORDERS
from ..common.tiles import Triple
from ..common.types import Grid

#: Without its anchor cell a footprint can move the image for ever, so there is no early end.
MOST_SHIFTING_ITERATIONS = 10_000
#: From this many, trailing channels are the rows' own axis rather than interleaved with x.
_MANY_CHANNELS = 32


#: A footprint as given, in a form that can key a cache: a byte for each cell, and the shape.
Cells = tuple[bytes, tuple[int, ...]]


class Footprint(NamedTuple):
    """A 3D footprint in a form that can key a cache."""

    bits: bytes
    shape: Triple
    anchor: Triple

    @property
    def cells(self) -> np.ndarray:
        return np.frombuffer(self.bits, bool).reshape(self.shape)

    @property
    def is_box(self) -> bool:
        return b"\0" not in self.bits

    @property
    def holds_anchor(self) -> bool:
        (_, height, width), (z, y, x) = self.shape, self.anchor
        return bool(self.bits[(z * height + y) * width + x])

    @property
    def reach(self) -> Triple:
        """The farthest that a cell lies from the anchor, on each axis."""
        z, y, x = (max(a, n - 1 - a) for n, a in zip(self.shape, self.anchor, strict=True))
        return z, y, x

    def mirrored(self) -> "Footprint":
        z, y, x = (n - 1 - a for n, a in zip(self.shape, self.anchor, strict=True))
        return Footprint(self.bits[::-1], self.shape, (z, y, x))

    def with_anchor_cell(self) -> "Footprint":
        cells = self.cells.copy()
        cells[self.anchor] = True
        return self._replace(bits=cells.tobytes())


class Arrangement(NamedTuple):
    """An image as frames of volumes whose rows may interleave channels, with the least copying."""

    order: tuple[int, ...]  # of the image's axes
    grid: Grid
    step: int  # from one x to the next
    channels: int
    slots: tuple[int, ...]  # for each of `axes`, the axis of the volume that it becomes


class Window(NamedTuple):
    arrangement: Arrangement
    footprint: Footprint
    iterations: int
    border: int
    #: A row, or one for each frame, of a value, or one for each channel. None never wins.
    constants: np.ndarray | None

    def mirrored(self) -> "Window":
        return self._replace(footprint=self.footprint.mirrored())


def cells_of(footprint: object) -> Cells:
    cells = to_host(accept(footprint, "footprint"))
    memory.require(6 * cells.size, "Planning for a footprint that is", cells.shape, chunked=True)
    return cells.astype(bool, copy=False).tobytes(), cells.shape


def fit_window(
    image: Form, cells: Cells, options: Sequence[Any], *, interleave: bool = True
) -> Window:
    (bits, shape), (anchor, iterations, border, border_value, axes) = cells, options
    ndim = len(image.shape)
    if axes is None and 0 < len(shape) < ndim:
        raise ValueError(
            f"axes is needed for a {len(shape)}D footprint on a {ndim}D image: pass the axes it "
            f"spans, such as axes={tuple(range(ndim - len(shape), ndim))}, or "
            f"axes={tuple(range(len(shape)))} if channels come last"
        )
    spatial = spatial_axes(axes, ndim)
    if len(shape) != len(spatial):
        raise ValueError(
            f"footprint must have a dimension for each of the {len(spatial)} spatial axes, "
            f"got shape {shape}"
        )
    arrangement = _arrange(image.shape, spatial, image.order == "F", interleave)
    fitted = _fit(bits, shape, _checked_anchor(anchor, shape), arrangement.slots)
    iterations = count("iterations", iterations)
    if iterations > MOST_SHIFTING_ITERATIONS and not fitted.holds_anchor:
        raise ValueError(
            f"iterations must be at most {MOST_SHIFTING_ITERATIONS:,} for a footprint whose anchor "
            f"cell is false, got {iterations:,}"
        )
    border = BORDERS.index(choice("border", border, BORDERS))
    constants = None
    if border_value is not None:
        constants = _constants(border_value, image, spatial, arrangement)
    return Window(arrangement, fitted, iterations, border, constants)


def _checked_anchor(anchor: Any, shape: tuple[int, ...]) -> tuple[int, ...]:
    if anchor is None:
        return tuple([length // 2 for length in shape])
    listed = for_each_axis(anchor, len(shape))
    if not all(map(is_integer, listed)):
        raise TypeError(f"anchor must be a whole number for each footprint axis, got {anchor!r}")
    if len(listed) != len(shape) or not all(0 <= a < n for a, n in zip(listed, shape, strict=True)):
        raise ValueError(f"anchor must be a cell of the footprint of shape {shape}, got {anchor!r}")
    return tuple(map(int, listed))


@lru_cache(maxsize=16)
def _fit(
    bits: bytes, shape: tuple[int, ...], anchor: tuple[int, ...], slots: tuple[int, ...]
) -> Footprint:
    spare = 3 - len(shape)
    cells = np.frombuffer(bits, np.uint8).reshape(shape + (1,) * spare) != 0
    if not cells.any():
        raise ValueError(f"footprint must have a true cell, got none in shape {shape}")
    cells = np.moveaxis(cells, range(len(shape)), slots)
    z, y, x = (anchor[slots.index(slot)] if slot in slots else 0 for slot in range(3))
    return Footprint(cells.tobytes(), cells.shape, (z, y, x))


def _arrange(
    shape: tuple[int, ...], spatial: tuple[int, ...], reverse: bool, interleave: bool
) -> Arrangement:
    order = tuple(range(len(shape)))[:: -1 if reverse else 1]
    places = sorted(order.index(axis) for axis in spatial)
    middle = tuple(order[place] for place in places)
    after = order[places[-1] + 1 :] if interleave else ()
    before = tuple(axis for axis in order if axis not in middle + after)
    frames, channels = (math.prod(shape[axis] for axis in group) for group in (before, after))
    own_axis = channels >= _MANY_CHANNELS and len(spatial) < 3
    lengths = [shape[axis] for axis in middle] + [1] * own_axis
    depth, height, width = [1, 1, *lengths][-3:]
    slots = tuple(3 - len(lengths) + middle.index(axis) for axis in spatial)
    order = before + middle + after
    grid, step = Grid(frames, depth, height, width * channels), 1 if own_axis else channels
    return Arrangement(order, grid, step, channels, slots)


def _constants(
    border_value: object, image: Form, spatial: tuple[int, ...], arrangement: Arrangement
) -> np.ndarray:
    values = held_by(image.dtype, "border_value", border_value)
    if values.shape in ((), (1,)):
        return values.reshape(1, 1)
    others = tuple(n for axis, n in enumerate(image.shape) if axis not in spatial)
    try:
        values = np.broadcast_to(values, others)
    except ValueError:
        raise ValueError(
            f"border_value must be one value, or one for each channel (the axes that are not "
            f"spatial have shape {others}), got shape {values.shape}"
        ) from None
    values = np.expand_dims(values, spatial).transpose(arrangement.order)
    return values.copy().reshape(arrangement.grid.frames, arrangement.channels)
