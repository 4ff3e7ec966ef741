"""The pixel grid of an analysis: which axes are spatial, which is the channel, and the spacing."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from napari_cc_kernels import Array, footprint, per_axis, spatial_axes

from ..io.scene import UNNAMED
from ..io.units import converted, length_symbol
from .recipe import Recipe
from .source import Source
from .threshold import luminance

_MOST_FOOTPRINT_CELLS = 2**24


class PixelGrid(NamedTuple):
    """The labels lack the channel axis, and `shape` and `axes` are theirs."""

    shape: tuple[int, ...]
    axes: tuple[int, ...]  # ascending
    spacing: tuple[float, ...] | None
    channel_axis: int | None  # among the source's axes
    letters: str  # one of TCZYX for each axis
    #: The pixel size for files. It may have a z that is not among `axes`.
    steps_by_letter: Mapping[str, float]

    @classmethod
    def of(cls, source: Source, recipe: Recipe) -> "PixelGrid":
        ndim, channel_axis = len(source.shape), None
        if recipe.channel_axis is not None:
            [channel_axis] = spatial_axes(recipe.channel_axis, ndim, "channel_axis")
        channel_number(source, recipe.channel, channel_axis)
        axes = chosen_axes(source, recipe)
        if channel_axis in axes:
            raise ValueError(f"axes must leave out channel_axis {channel_axis}, got {recipe.axes}")
        spacing = None
        if recipe.spacing is not None:
            steps = dict(zip(axes, per_axis("spacing", recipe.spacing, len(axes)), strict=True))
            spacing = tuple(steps[axis] for axis in sorted(axes))
        kept = [axis for axis in range(ndim) if axis != channel_axis]
        shape = tuple(source.shape[axis] for axis in kept)
        all_letters = letters_for(source, axes, channel_axis)
        letters = "".join(all_letters[axis] for axis in kept)
        spatial = tuple(map(kept.index, sorted(axes)))
        by_letter = dict(zip((letters[axis] for axis in spatial), spacing or (), strict=False))
        if source.z_step and "Z" in letters and (unit := length_symbol(recipe.unit)):
            by_letter.setdefault("Z", converted(*source.z_step, unit))
        grid = cls(shape, spatial, spacing, channel_axis, letters, by_letter)
        grid.borders(recipe)
        return grid

    @property
    def source_axes(self) -> list[int]:
        """For each axis of the labels, the source's."""
        ndim = len(self.shape) + (self.channel_axis is not None)
        return [axis for axis in range(ndim) if axis != self.channel_axis]

    def with_channel_axis(self, array: Array) -> Array:
        """A view of an array like the labels, with the source's axes."""
        return (
            array
            if self.channel_axis is None
            else array[(slice(None),) * self.channel_axis + (None,)]
        )

    def borders(self, recipe: Recipe) -> list[int]:
        """The labels' axes at whose ends the recipe removes objects."""
        if not recipe.exclude_borders:
            return []
        own, spatial = self.source_axes, [self.source_axes[axis] for axis in self.axes]
        ndim = len(own) + (self.channel_axis is not None)
        borders = spatial_axes(recipe.exclude_borders, ndim, "exclude_borders")
        if not {*borders} <= {*spatial}:
            raise ValueError(
                f"exclude_borders must be among the spatial axes {spatial}, "
                f"got {recipe.exclude_borders}"
            )
        return [own.index(axis) for axis in borders]

    @property
    def steps(self) -> tuple[float, ...]:
        """Each spatial axis's pixel size, in pixels of the finest."""
        spacing = self.spacing or (1.0,) * len(self.axes)
        return tuple(float(f"{step / min(spacing):.12g}") for step in spacing)

    def ball(self, radius: float, ndim: int = 3) -> tuple[np.ndarray, tuple[int, ...]]:
        """A round footprint on the last `ndim` spatial axes, and those axes."""
        steps, axes = self.steps[-ndim:], self.axes[-ndim:]
        if math.prod(2 * radius / step + 1 for step in steps) > _MOST_FOOTPRINT_CELLS:
            raise ValueError(f"a radius of {radius} pixels is too large in {len(axes)}D")
        return footprint("ball", radius, ndim=len(axes), spacing=steps), axes

    def segmented_channel(self, source: Source, name: int | str | None) -> Array:
        pixels, channel = source.pixels, channel_number(source, name, self.channel_axis)
        if self.channel_axis is not None:
            pixels = pixels[(slice(None),) * self.channel_axis + (channel,)]
        elif source.rgb and channel is not None and not source.split:
            return pixels[..., channel]
        return luminance(pixels) if source.rgb else pixels

    def _in_our_order(self, source: Source) -> Source:
        """Another file may hold the same axes in another order."""
        own = source.letters
        if len({*own}) < len(own) or sorted(own) != sorted(self.letters):
            return source
        order = [*map(own.index, self.letters), *[len(own)] * source.rgb]
        return source._replace(pixels=source.pixels.transpose(order), letters=self.letters)

    def intensities(self, sources: Mapping[str, Source]) -> dict[str, Array]:
        """The sources as `measure` takes them. An axis that the labels lack is one of channels."""
        images: dict[str, Array] = {}
        for name, source in sources.items():
            source = self._in_our_order(source) if name else source
            pixels = source.pixels[..., :3] if source.rgb else source.pixels
            parts, shape, channels = {name: pixels}, source.shape, source.split
            axis = source.channel_axis
            if len(shape) == len(self.shape) + 1 and (axis is None or not name):
                axis = self.channel_axis if self.channel_axis is not None else axis or 0
            if axis is not None and (len(shape) > len(self.shape) or "C" not in self.letters):
                channels, shape = np.moveaxis(pixels, axis, 0), shape[:axis] + shape[axis + 1 :]
            if len(channels):
                is_named = source.channels and len(source.channels) == len(channels)
                suffixes = source.channels if is_named else range(len(channels))
                parts = {
                    f"{name}-{suffix}" if name else str(suffix): each
                    for suffix, each in zip(suffixes or (), channels, strict=True)
                }
            if shape != self.shape[-len(shape) :]:
                raise ValueError(
                    f"intensity {name!r} must have the labels' shape {self.shape}, perhaps with an "
                    f"axis of channels, got {source.shape}"
                )
            full = self.shape + (3,) * source.rgb
            images |= {key: np.broadcast_to(part, full) for key, part in parts.items()}
        return images


def chosen_axes(source: Source, recipe: Recipe) -> tuple[int, ...]:
    """The source's spatial axes, in the recipe's order."""
    ndim = len(source.shape)
    if recipe.axes is not None:
        return spatial_axes(recipe.axes, ndim)
    channel_axis = None if recipe.channel_axis is None else recipe.channel_axis % ndim
    offered = range(ndim) if source.axes is None else source.axes
    axes = tuple(axis for axis in offered if axis != channel_axis)
    axes = without_thin(axes, source.shape) if len(axes) <= 3 or source.axes else axes
    if source.axes is not None and len(axes) < min(ndim, 2):
        raise ValueError(
            "axes is needed: by its axis labels and units, this layer has fewer than two spatial "
            "axes. Pass Recipe(axes=...) to say which they are."
        )
    return spatial_axes(axes if 0 < len(axes) <= 3 else None, ndim)


def without_thin(axes: Sequence[int], shape: Sequence[int]) -> tuple[int, ...]:
    """A stack of one plane is that plane."""
    thick = tuple(axis for axis in axes if shape[axis] != 1)
    return thick if len(thick) >= 2 else tuple(axes)


def letters_for(source: Source, axes: Sequence[int], channel_axis: int | None) -> str:
    """What each of the source's axes is taken for. Several axes of frames may share a T."""
    stated = source.letters or UNNAMED * len(source.shape)
    letters = ["C" if a == channel_axis or stated[a] == "C" else "T" for a in range(len(stated))]
    if "Z" in stated and len(axes) < 3:
        letters[stated.index("Z")] = "Z"
    own = [stated[axis] for axis in sorted(axes)]
    is_stated = len({*own} & {*"ZYX"}) == len(axes)
    for axis, letter in zip(sorted(axes), own if is_stated else "ZYX"[-len(axes) :], strict=True):
        letters[axis] = letter
    return "".join(letters)


def channel_number(source: Source, channel: int | str | None, axis: int | None) -> int | None:
    if axis is None and channel is None:
        return None
    if isinstance(channel, str):
        if channel not in (source.channels or ()):
            named = ", ".join(map(repr, source.channels or ()))
            takes = f"one of {named}" if named else "a number, as this image names no channels"
            raise ValueError(f"channel must be {takes}, got {channel!r}")
        return (source.channels or ()).index(channel)
    if axis is None and not (source.rgb or source.split):
        raise ValueError(f"channel needs a channel_axis or an RGB layer, got channel={channel}")
    channels = (len(source.split) or 3) if axis is None else source.shape[axis]
    if channel is None or channel >= channels:
        raise ValueError(f"channel must be from 0 to {channels - 1}, got {channel}")
    return channel
