"""The arguments that all morphology shares, checked and fitted to one image."""

from typing import Any, NamedTuple

import numpy as np

from .._arrays.arguments import choice, count, for_each_axis, held_by, is_integer
from .._arrays.axes import Axes, Layout, layout_of, spatial_axes
from .._arrays.kinds import accept, native, to_host
from .._base import memory
from .._base.borders import BORDERS
from .._base.cache import cached_plan
from .._base.types import Array, Grid
from .tiles import Triple

#: Without its anchor cell a footprint can move the image for ever, so there is no early end.
MOST_SHIFTING_ITERATIONS = 10_000
#: From this many, trailing channels are the rows' own axis rather than interleaved with x.
_MANY_CHANNELS = 32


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


class Options(NamedTuple):
    """The checked arguments. Arrays are given as their bytes and shape, so that they key a plan."""

    cells: bytes
    shape: tuple[int, ...]
    axes: tuple[int, ...]
    anchor: tuple[int, ...] | None
    iterations: int
    border: int
    constants: tuple[bytes, tuple[int, ...]] | None  # the border values, in the image's dtype

    def border_values(self, dtype: np.dtype) -> np.ndarray | None:
        if self.constants is None:
            return None
        return np.frombuffer(self.constants[0], native(dtype)).reshape(self.constants[1])


class Window(NamedTuple):
    """`Options`, fitted to an image as frames of volumes whose rows may interleave channels."""

    layout: Layout
    dtype: np.dtype
    grid: Grid  # its width counts every channel
    step: int  # from one x to the next
    slots: tuple[int, ...]  # for each of `axes`, the axis of the volume that it becomes
    footprint: Footprint
    iterations: int
    border: int
    #: A row, or one for each frame, of a value, or one for each channel. None never wins.
    constants: np.ndarray | None

    def mirrored(self) -> "Window":
        return self._replace(footprint=self.footprint.mirrored())


def checked_options(
    image: Array,
    footprint: object,
    anchor: Any,
    iterations: object,
    border: object,
    border_value: object,
    axes: Axes,
) -> Options:
    cells, ndim = to_host(accept(footprint, "footprint")), image.ndim
    shape = cells.shape
    memory.require(6 * cells.size, "Planning for a footprint that is", shape, chunked=True)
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
    constants = None
    if border_value is not None:
        values = held_by(native(image.dtype), "border_value", border_value)
        constants = values.tobytes(), values.shape
    return Options(
        cells.astype(bool, copy=False).tobytes(),
        shape,
        spatial,
        None if anchor is None else _checked_anchor(anchor, shape),
        count("iterations", iterations),
        BORDERS.index(choice("border", border, BORDERS)),
        constants,
    )


def fit_window(
    shape: tuple[int, ...],
    dtype: np.dtype,
    options: Options,
    is_fortran: bool = False,
    interleave: bool = True,
) -> Window:
    """To spare a copy, axes keep their order in memory, and channels stay last if `interleave`."""
    order = range(len(shape))[:: -1 if is_fortran else 1]
    layout = layout_of(shape, options.axes, channels=interleave, order=order)
    own_axis = layout.channels >= _MANY_CHANNELS and len(options.axes) < 3
    lengths = layout.lengths(layout.spatial) + (1,) * own_axis
    depth, height, width = (1, 1, *lengths)[-3:]
    grid = Grid(layout.grid.frames, depth, height, width * layout.channels)
    slots = tuple(3 - len(lengths) + layout.spatial.index(axis) for axis in options.axes)
    anchor = options.anchor or tuple(length // 2 for length in options.shape)
    footprint, iterations = _fit(options.cells, options.shape, anchor, slots), options.iterations
    if iterations > MOST_SHIFTING_ITERATIONS and not footprint.holds_anchor:
        raise ValueError(
            f"iterations must be at most {MOST_SHIFTING_ITERATIONS:,} for a footprint whose anchor "
            f"cell is false, got {iterations:,}"
        )
    values, step = options.border_values(dtype), 1 if own_axis else layout.channels
    constants = None if values is None else _constants(values, layout)
    return Window(
        layout, native(dtype), grid, step, slots, footprint, iterations, options.border, constants
    )


def _checked_anchor(anchor: Any, shape: tuple[int, ...]) -> tuple[int, ...]:
    listed = for_each_axis(anchor, len(shape))
    if not all(map(is_integer, listed)):
        raise TypeError(f"anchor must be a whole number for each footprint axis, got {anchor!r}")
    if len(listed) != len(shape) or not all(0 <= a < n for a, n in zip(listed, shape, strict=True)):
        raise ValueError(f"anchor must be a cell of the footprint of shape {shape}, got {anchor!r}")
    return tuple(map(int, listed))


@cached_plan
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


def _constants(values: np.ndarray, layout: Layout) -> np.ndarray:
    if values.shape in ((), (1,)):
        return values.reshape(1, 1)
    others = tuple(n for axis, n in enumerate(layout.shape) if axis not in layout.spatial)
    try:
        values = np.broadcast_to(values, others)
    except ValueError:
        raise ValueError(
            f"border_value must be one value, or one for each channel (the axes that are not "
            f"spatial have shape {others}), got shape {values.shape}"
        ) from None
    values = np.expand_dims(values, layout.spatial).transpose(layout.order)
    return values.copy().reshape(layout.grid.frames, layout.channels)
