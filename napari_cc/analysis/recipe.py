"""The settings of an analysis."""

import dataclasses
import enum
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from napari_cc_kernels import finite, flag

from ..io import recipe_file
from . import checks
from .checks import Range
from .threshold import LOCAL


class Step(enum.IntEnum):
    """The steps of an analysis, in order. Each is the method of its name in `Analysis`."""

    READ = enum.auto()
    SMOOTHED = enum.auto()
    GREY = enum.auto()
    HISTOGRAM = enum.auto()
    LEVEL = enum.auto()
    MASK = enum.auto()
    CLEANED = enum.auto()
    LABELS = enum.auto()
    FOUND = enum.auto()
    RESULT = enum.auto()


class Setting(NamedTuple):
    """All that is known of a recipe's field. Reruns, previews and the panel follow from it."""

    #: The first that depends on it. It is hidden from earlier steps, whose outcomes a rerun keeps.
    step: Step
    check: Callable[[str, Any], Any]
    #: From how many pixels away it lets one pixel affect another, on the last `ndim` axes.
    reach: Callable[[Any], float] = lambda recipe: 0
    ndim: int = 3
    #: A length or a flag that has a title gets a control in the panel.
    title: str = ""
    tooltip: str = ""


def _setting(default: Any, *facts: Any, **more: Any) -> Any:
    return field(default=default, metadata={"setting": Setting(*facts, **more)})


def _length(
    step: Step, title: str, tooltip: str, reach: Callable[[Any], float], ndim: int = 3
) -> Any:
    return _setting(0, step, checks.length, reach, ndim, title, tooltip)


def _provenance(check: Callable[[str, Any], Any]) -> Any:
    return field(default=None, compare=False, metadata={"setting": Setting(Step.RESULT, check)})


@dataclass(frozen=True, kw_only=True, repr=False)
class Recipe:
    """Every setting of the Analyze Objects panel. By default, each optional step is off.

    Lengths are in pixels of the finest spatial axis, and cover the same distance on the others.

    Parameters
    ----------
    segmented : bool, optional
        Whether the source's values are ids. By default those of a Labels layer are, and those of
        a file that `read` takes for a mask or labels, unless `threshold` is a number or `dark`
        is set.
    axes : int or sequence of int, optional
        The spatial axes. By default all, except `channel_axis`, those of length 1, and those that
        the file or the layer marks as time or channel. The colour axis of RGB is not counted.
    channel : int or str, optional
        Find the objects in the channel of this number or name, and measure intensities in all.
        For RGB, a number picks a colour in place of the luminance.
    channel_axis : int, optional
        The axis of channels, where the file or the layer does not name it.
    spacing : float or sequence of float, optional
        The pixel size, for all of `axes` or for each. By default the file's or the layer's own.
    unit : str, optional
        That of `spacing`.
    prefer_own_spacing : bool
        Use `spacing` and `unit` only for a source that has no pixel size of its own.
    smoothing : float
        The sigma of a Gaussian blur.
    background : float
        The radius of a disk, larger than any object. A top-hat with it removes the background.
    dark : bool
        Objects are darker than their background.
    threshold : number or str
        Foreground is ``value > threshold``, or for `dark` objects ``value <= threshold``. "otsu",
        "li", "yen", "triangle", "isodata" and "mean" pick one for the whole array from its finite
        values. "local_mean", "niblack" and "sauvola" follow each pixel's surroundings. Masks and
        Labels layers are not thresholded.
    window, k, offset : number
        For local thresholds: the window's side, the weight of its standard deviation, and how far
        beyond the threshold a pixel must be.
    opening, closing : float
        Radii that remove specks, and then close gaps.
    fill_holes : bool
    split : float
        Cut objects where they are narrower, in radius, by at least this much than on both sides.
    connectivity : int, optional
        As for `label`. By default all neighbours touch.
    relabel : bool
        Give each connected part of a Labels layer a new id. Otherwise it keeps its ids, unless it
        has only one, and so is a mask.
    properties : sequence of str
        What to `measure` beyond area, box and centroid.
    intensity_layers : sequence of str
        The names of more layers whose intensities to measure.
    exclude_borders : sequence of int
        Remove the objects that touch either end of these spatial axes.
    ranges : mapping of column names to (low, high)
        Keep only the objects within all of these. Both ends count, and None is no limit.
    deleted : sequence of int or of (id, frame, ...)
        Objects to remove.
    deleted_from : str, optional
        The `fingerprint` of the objects that `deleted` was picked from. Any others are an error.
    device : {"auto", "cpu", "cuda"}
    source_axes, source_spacing : str, sequence of float, optional
        What the image that the recipe was saved from says of itself: a letter for each axis, and
        its pixel size in µm. A file that says something else keeps its own axes and pixel size.
    """

    segmented: bool | None = _setting(None, Step.READ, flag)
    axes: int | Sequence[int] | None = _setting(None, Step.READ, checks.spatial_axes)
    channel_axis: int | None = _setting(None, Step.READ, checks.axis_number)
    channel: int | str | None = _setting(None, Step.SMOOTHED, checks.channel)
    # Earlier steps know only the pixels' proportions, from the grid.
    spacing: float | Sequence[float] | None = _setting(None, Step.FOUND, checks.pixel_steps)
    unit: str | None = _setting(None, Step.FOUND, checks.unit)
    prefer_own_spacing: bool = _setting(False, Step.FOUND, flag)
    smoothing: float = _length(
        Step.SMOOTHED,
        "Smoothing",
        "The sigma of a Gaussian blur, against noise",
        lambda r: 4 * r.smoothing,
    )
    background: float = _length(
        Step.GREY,
        "Background",
        "Remove it with a disk larger than any object",
        lambda r: 2 * r.background,
        ndim=2,
    )
    dark: bool = _setting(False, Step.GREY, flag)
    threshold: str | float = _setting("otsu", Step.LEVEL, checks.threshold_rule)
    window: int = _setting(
        51, Step.MASK, checks.window_side, lambda r: r.window / 2 * (r.threshold in LOCAL)
    )
    k: float = _setting(0.2, Step.MASK, checks.exact_number)
    offset: float = _setting(0, Step.MASK, checks.exact_number)
    opening: float = _length(
        Step.CLEANED,
        "Opening",
        "Remove specks and bridges thinner than this radius",
        lambda r: 2 * r.opening,
    )
    closing: float = _length(
        Step.CLEANED, "Closing", "Close gaps narrower than this radius", lambda r: 2 * r.closing
    )
    fill_holes: bool = _setting(False, Step.CLEANED, flag, title="Fill holes")
    split: float = _setting(0, Step.LABELS, checks.length)
    connectivity: int | None = _setting(None, Step.LABELS, checks.neighbourhood)
    relabel: bool = _setting(False, Step.LABELS, flag, title="Give each connected part a new id")
    properties: Sequence[str] = _setting((), Step.FOUND, checks.properties)
    intensity_layers: Sequence[str] = _setting((), Step.FOUND, checks.each_of(checks.plain_text))
    exclude_borders: Sequence[int] = _setting((), Step.RESULT, checks.border_axes)
    ranges: Mapping[str, Range] = _setting(MappingProxyType({}), Step.RESULT, checks.column_ranges)
    deleted: Sequence[int | Sequence[int]] = _setting(
        (), Step.RESULT, checks.each_of(checks.object_key)
    )
    deleted_from: str | None = _setting(None, Step.RESULT, checks.plain_text)
    device: str = _setting("auto", Step.GREY, checks.device)
    source_axes: str | None = _provenance(checks.plain_text)
    source_spacing: Sequence[float] | None = _provenance(checks.each_of(finite))

    def __post_init__(self) -> None:
        for each in dataclasses.fields(self):
            value = getattr(self, each.name)
            if value is not None or each.default is not None:
                object.__setattr__(self, each.name, SETTINGS[each.name].check(each.name, value))
        if self.unit is not None and self.spacing is None:
            raise ValueError(f"unit needs a spacing, got unit={self.unit!r} alone")

    def __repr__(self) -> str:
        return f"Recipe({', '.join(f'{name}={value!r}' for name, value in self.changes().items())})"

    def changes(self) -> dict[str, Any]:
        """The settings that differ from the defaults."""
        defaults, names = vars(Recipe()), (f.name for f in dataclasses.fields(self) if f.compare)
        return {name: vars(self)[name] for name in names if vars(self)[name] != defaults[name]}

    def replace(self, **settings: Any) -> "Recipe":
        """Return a copy with other settings."""
        return dataclasses.replace(self, **settings)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a JSON file, replacing any of that name."""
        recipe_file.write(vars(self), Path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Recipe":
        """Read a file from `save`."""
        try:
            return cls(**recipe_file.read(Path(path), known=SETTINGS))
        except (ValueError, TypeError) as error:
            raise ValueError(f"Cannot use the recipe {Path(path).name}: {error}") from None


SETTINGS: Mapping[str, Setting] = {
    each.name: each.metadata["setting"] for each in dataclasses.fields(Recipe)
}


def settings_up_to(recipe: Recipe, step: Step) -> dict[str, Any]:
    """Those that the outcome of `step` depends on."""
    return {name: value for name, value in vars(recipe).items() if SETTINGS[name].step <= step}
