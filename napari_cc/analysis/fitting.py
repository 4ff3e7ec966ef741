"""Fit a recipe to one image: what its file or its layer says fills in, and wins over another's."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from napari_cc_kernels import MEASUREMENTS, as_tuple, connectivity_steps, per_axis, spatial_axes

from ..io.image_file import ImageFile
from ..io.scene import UNNAMED
from ..io.units import converted, length_symbol
from .pixel_grid import channel_number, chosen_axes
from .recipe import Recipe
from .source import Source

#: In place of the letter of a channel axis, for an image that is split into its channels.
_ABSENT = "-"


class PixelSize(NamedTuple):
    spacing: tuple[float, ...]
    unit: str | None  # None if the layer has a scale but no unit of length
    is_square: bool = True  # False under a shear, where sizes do not follow from the spacing

    @property
    def is_trivial(self) -> bool:
        return self.unit is None and set(self.spacing) <= {1}


class Calibration(NamedTuple):
    """The pixel size that a file gives: for each axis of the image, a step or None."""

    steps: tuple[float | None, ...]
    unit: str

    @classmethod
    def of(cls, image: ImageFile, axes: str) -> "Calibration | None":
        """For an array whose `axes` are letters of the image's."""
        steps = tuple(map(image.steps.get, axes.removesuffix("S")))
        return cls(steps, image.steps_unit) if image.steps_unit and any(steps) else None

    def on(self, axes: Sequence[int]) -> PixelSize | None:
        steps = tuple(filter(None, (self.steps[axis] for axis in axes)))
        return PixelSize(steps, self.unit) if len(steps) == len(axes) else None

    @property
    def micrometres(self) -> tuple[float, ...]:
        return tuple(converted(step, self.unit, "µm") for step in self.steps if step)


def is_segmented(source: Source, recipe: Recipe) -> bool:
    if recipe.segmented is not None:
        return recipe.segmented
    is_overruled = recipe.dark or not isinstance(recipe.threshold, str)
    return source.segmented and not (source.is_judged and is_overruled)


def fitted(
    recipe: Recipe,
    source: Source,
    calibration: Calibration | None,
    layer_size: Callable[[Sequence[int]], PixelSize] | None = None,
) -> Recipe:
    """A recipe that holds the axes and the pixel size itself, and names the image they are for."""
    recipe = _with_channel(_with_own_axes(recipe, source), source)
    ndim, axes = len(source.shape), chosen_axes(source, recipe)
    own = layer_size(axes) if layer_size else calibration and calibration.on(axes)
    stated = calibration and calibration.micrometres
    is_from_another = recipe.source_axes is not None and stated != recipe.source_spacing
    is_wanted = recipe.spacing is None or recipe.prefer_own_spacing or is_from_another
    if is_wanted and own and own.is_square and not own.is_trivial:
        recipe = recipe.replace(spacing=own.spacing, unit=own.unit)
    elif is_wanted and calibration and recipe.spacing is not None:
        recipe = _with_stated_steps(recipe, calibration, axes)
    if recipe.segmented is None and source.segmented and not source.is_judged:
        recipe = recipe.replace(segmented=True)
    return recipe.replace(
        axes=[axis - ndim for axis in axes],
        prefer_own_spacing=False,
        source_axes=source.letters,
        source_spacing=stated,
    )


def _with_stated_steps(recipe: Recipe, calibration: Calibration, axes: Sequence[int]) -> Recipe:
    """For a file that gives only some steps, such as none for z. The recipe supplies the others."""
    if (unit := length_symbol(recipe.unit)) is None:
        return recipe
    given = per_axis("spacing", recipe.spacing, len(axes))
    spacing = [
        calibration.steps[axis] or converted(step, unit, calibration.unit)
        for axis, step in zip(axes, given, strict=True)
    ]
    return recipe.replace(spacing=spacing, unit=calibration.unit)


def _with_channel(recipe: Recipe, source: Source) -> Recipe:
    """With the source's own channel axis, and the channel's name if it has one."""
    ndim, axis, channel = len(source.shape), source.channel_axis, recipe.channel
    is_free = axis is not None and (recipe.axes is None or axis not in chosen_axes(source, recipe))
    if recipe.channel_axis is None and axis is not None and is_free:
        channel = 0 if channel is None and source.shape[axis] == 1 else channel
        if channel is not None:
            recipe = recipe.replace(channel_axis=axis - ndim, channel=channel)
    place = recipe.channel_axis
    if place is not None:
        [place] = spatial_axes(place, ndim, "channel_axis")
    is_the_only = place is None and not (source.rgb or source.split) and source.is_judged
    if is_the_only and channel in (0, *(source.channels or ())):
        return recipe.replace(channel=None)
    number = channel_number(source, channel, place)
    if number is not None and source.channels and (source.split or place == axis is not None):
        return recipe.replace(channel=source.channels[number])
    return recipe


def _with_own_axes(recipe: Recipe, source: Source) -> Recipe:
    """Move each setting from an axis of the recipe's image to the like axis of this one."""
    if source.split and recipe.axes is None:
        return recipe.replace(channel_axis=None)
    own, theirs = source.letters, recipe.source_axes or _implied_axes(recipe, source)
    if recipe.axes is None and recipe.channel_axis is not None and "C" in own and source.is_judged:
        return recipe.replace(channel_axis=own.index("C") - len(own))
    if not theirs or theirs == own or recipe.axes is None:
        return recipe
    twins = _twins(own, theirs.replace("C", _ABSENT) if source.split else theirs)

    def moved(axes: Any, name: str) -> list[int]:
        return [twins[axis] for axis in spatial_axes(axes, len(theirs), name) if axis in twins]

    before = spatial_axes(recipe.axes, len(theirs))
    new = [
        axis for axis, letter in enumerate(own) if letter in "ZYX" and axis not in twins.values()
    ]
    axes = sorted([*moved(before, "axes"), *new])
    channels = [] if recipe.channel_axis is None else moved(recipe.channel_axis, "channel_axis")
    borders = moved(recipe.exclude_borders, "exclude_borders") if recipe.exclude_borders else []
    settings: dict[str, Any] = {
        "axes": axes,
        "channel_axis": channels[0] - len(own) if channels else None,
        "exclude_borders": [axis - len(own) for axis in borders if axis in axes],
    }
    if recipe.spacing is not None:
        steps = zip(before, per_axis("spacing", recipe.spacing, len(before)), strict=True)
        by_axis = {twins[axis]: step for axis, step in steps if axis in twins}
        settings |= (
            {"spacing": None, "unit": None} if new else {"spacing": [*map(by_axis.get, axes)]}
        )
    if len(axes) != len(before):
        settings |= _for_dimensions(recipe, len(before), len(axes))
    return recipe.replace(**settings)


def _twins(own: str, theirs: str) -> Mapping[int, int]:
    """From their axes to ours: by letter, or by place where our file does not name an axis."""
    twins = {theirs.index(a): own.index(a) for a in {*own} & {*theirs} - {UNNAMED}}
    places = [place for place, letter in enumerate(theirs) if letter != _ABSENT]
    for place, axis in zip(places[::-1], range(len(own))[::-1], strict=False):
        if own[axis] == UNNAMED:
            twins.setdefault(place, axis)
    return twins


def _implied_axes(recipe: Recipe, source: Source) -> str | None:
    """The axes of the image that a recipe is for, if it does not say and its numbers do not fit.

    It must then have been saved from an image, or have its channels where this one has none.
    """
    own, channel = source.letters, recipe.channel_axis
    has_other_channels = channel is not None and (
        bool(source.split) or ("C" in own and channel % len(own) != source.channel_axis)
    )
    if recipe.axes is None or not (has_other_channels or recipe.source_axes == ""):
        return None
    numbers = [*as_tuple(recipe.axes), *(() if channel is None else (channel,))]
    ndim = max(len(own) + bool(source.split), -min(numbers), max(numbers) + 1)
    axes = sorted(spatial_axes(recipe.axes, ndim))
    is_space = all(own[axis] in f"ZYX{UNNAMED}" for axis in axes) if ndim == len(own) else False
    if is_space and not has_other_channels:
        return None
    letters = dict(zip(axes, "ZYX"[-len(axes) :], strict=True))
    letters |= {} if channel is None else {channel % ndim: "C"}
    spare = iter(letter for letter in own if letter not in letters.values())
    return "".join(letters.get(axis) or next(spare, UNNAMED) for axis in range(ndim))


def _for_dimensions(recipe: Recipe, before: int, now: int) -> dict[str, Any]:
    """The like connectivity, and the measurements that are still defined."""
    steps = connectivity_steps(recipe.connectivity, before)
    return {
        "connectivity": None if steps >= min(before, now) else steps,
        "properties": [name for name in recipe.properties if now in MEASUREMENTS[name].ndims],
    }
