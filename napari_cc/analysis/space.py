"""What a recipe makes of a source's axes: space, the channel, and the pixel size."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from napari_cc_kernels import Array, footprint, per_axis, spatial_axes

from .recipe import Recipe
from .source import Source
from .threshold import luminance

_MOST_FOOTPRINT_CELLS = 2**24


class Space(NamedTuple):
    """The labels lack the channel axis, and `shape` and `axes` are theirs."""

    shape: tuple[int, ...]
    axes: tuple[int, ...]  # ascending
    spacing: tuple[float, ...] | None
    channel_axis: int | None  # among the source's axes

    @classmethod
    def of(cls, source: Source, recipe: Recipe) -> "Space":
        ndim, channel_axis = len(source.shape), None
        if recipe.channel_axis is not None:
            [channel_axis] = spatial_axes(recipe.channel_axis, ndim, "channel_axis")
        _check_channel(source, recipe.channel, channel_axis)
        axes = chosen_axes(source, recipe)
        if channel_axis in axes:
            raise ValueError(f"axes must leave out channel_axis {channel_axis}, got {recipe.axes}")
        spacing = None
        if recipe.spacing is not None:
            steps = dict(zip(axes, per_axis("spacing", recipe.spacing, len(axes)), strict=True))
            spacing = tuple(steps[axis] for axis in sorted(axes))
        kept = [axis for axis in range(ndim) if axis != channel_axis]
        shape = tuple(source.shape[axis] for axis in kept)
        space = cls(shape, tuple(map(kept.index, sorted(axes))), spacing, channel_axis)
        space.borders(recipe)
        return space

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

    def segmented_channel(self, source: Source, channel: int | None) -> Array:
        pixels = source.pixels
        if self.channel_axis is not None:
            pixels = pixels[(slice(None),) * self.channel_axis + (channel,)]
        elif source.rgb and channel is not None:
            return pixels[..., channel]
        return luminance(pixels) if source.rgb else pixels

    def intensities(self, sources: Mapping[str, Source]) -> dict[str, Array]:
        """The sources as `measure` takes them. An axis that the labels lack is one of channels."""
        images: dict[str, Array] = {}
        for name, source in sources.items():
            pixels = source.pixels[..., :3] if source.rgb else source.pixels
            parts, shape = {name: pixels}, source.shape
            if len(shape) == len(self.shape) + 1:
                axis = self.channel_axis or 0
                channels = enumerate(np.moveaxis(pixels, axis, 0))
                parts = {
                    f"{name}-{number}" if name else str(number): each for number, each in channels
                }
                shape = shape[:axis] + shape[axis + 1 :]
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
    if source.axes is not None and len(axes) < 2:
        raise ValueError(
            "axes is needed: by its axis labels and units, this layer has fewer than two spatial "
            "axes. Pass Recipe(axes=...) to say which they are."
        )
    return spatial_axes(axes if 0 < len(axes) <= 3 else None, ndim)


def _check_channel(source: Source, channel: int | None, axis: int | None) -> None:
    if axis is None and channel is None:
        return
    if axis is None and not source.rgb:
        raise ValueError(f"channel needs a channel_axis or an RGB layer, got channel={channel}")
    channels = 3 if axis is None else source.shape[axis]
    if channel is None or channel >= channels:
        raise ValueError(f"channel must be from 0 to {channels - 1}, got {channel}")
