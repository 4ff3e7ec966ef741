"""The settings of an analysis."""

import dataclasses
import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from napari_cc_kernels import (
    DEVICES,
    PROPERTIES,
    as_tuple,
    axis_numbers,
    choice,
    connectivity_steps,
    count,
    finite,
    flag,
    is_integer,
    is_number,
    per_axis,
    property_names,
    unit_name,
)

from ..io import recipe_file
from .threshold import AUTOMATIC, LOCAL

#: Radii and the like, in pixels. More is a mistake, and would run for hours.
MOST_PIXELS = 1000

#: Columns spell the unit µm as um. Those of intensities end in a channel's name, and have no unit.
_MICRO = r"(?<=_)[\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}](?=[a-z]+\d?$)"

type Range = tuple[float | None, float | None]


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

    segmented: bool | None = None
    axes: int | Sequence[int] | None = None
    channel_axis: int | None = None
    channel: int | str | None = None
    spacing: float | Sequence[float] | None = None
    unit: str | None = None
    prefer_own_spacing: bool = False
    smoothing: float = 0
    background: float = 0
    dark: bool = False
    threshold: str | float = "otsu"
    window: int = 51
    k: float = 0.2
    offset: float = 0
    opening: float = 0
    closing: float = 0
    fill_holes: bool = False
    split: float = 0
    connectivity: int | None = None
    relabel: bool = False
    properties: Sequence[str] = ()
    intensity_layers: Sequence[str] = ()
    exclude_borders: Sequence[int] = ()
    ranges: Mapping[str, Range] = field(default_factory=dict)
    deleted: Sequence[int | Sequence[int]] = ()
    deleted_from: str | None = None
    device: str = "auto"
    source_axes: str | None = field(default=None, compare=False)
    source_spacing: Sequence[float] | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        for each in dataclasses.fields(self):
            value = getattr(self, each.name)
            if value is not None or each.default is not None:
                object.__setattr__(self, each.name, _CHECKS[each.name](each.name, value))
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
            return cls(**recipe_file.read(Path(path), known=_CHECKS))
        except (ValueError, TypeError) as error:
            raise ValueError(f"Cannot use the recipe {Path(path).name}: {error}") from None


def _number(name: str, value: Any) -> float:
    """Whole numbers stay exact."""
    return int(value) if is_integer(value) else finite(name, value)


def _length(name: str, value: Any) -> float:
    if not 0 <= _number(name, value) <= MOST_PIXELS:
        raise ValueError(f"{name} must be from 0 to {MOST_PIXELS} pixels, got {value!r}")
    return _number(name, value)


def _window(name: str, value: Any) -> int:
    if count(name, value) < 2:
        raise ValueError(f"{name} must be 2 pixels or more, got {value!r}")
    return int(value)


def _threshold(name: str, value: Any) -> str | float:
    if isinstance(value, str) and value in (*AUTOMATIC, *LOCAL):
        return value
    if is_integer(value) or (is_number(value) and math.isfinite(value)):
        return _number(name, value)
    error = ValueError if isinstance(value, str | float | np.floating) else TypeError
    methods = ", ".join(map(repr, (*AUTOMATIC, *LOCAL)))
    raise error(f"{name} must be a finite number or one of {methods}, got {value!r}")


def _axis(name: str, value: Any) -> int:
    if not is_integer(value):
        raise TypeError(f"{name} must be the number of an axis, got {value!r}")
    return int(value)


def _spacing(name: str, value: Any) -> float | tuple[float, ...]:
    if isinstance(value, str):
        raise TypeError(f"{name} must be a number or a list of numbers, got the text {value!r}")
    steps = per_axis(name, value, len(as_tuple(value)), zero=False)
    return tuple(steps) if np.iterable(value) else steps[0]


def _connectivity(name: str, value: Any) -> int:
    if not (is_integer(value) and value in (4, 8)):
        connectivity_steps(value, 3)
    return int(value)


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be text, got {value!r}")
    return str(value)


def _borders(name: str, value: Any) -> tuple[int, ...]:
    """A bare 0 or 1 is more likely meant as "off" or "on" than as an axis."""
    if not np.iterable(value) and value in (0, 1):
        raise TypeError(
            f"{name} must be a list of axes, such as [-2, -1] for y and x or [] for none, "
            f"got {value!r}"
        )
    return _each(_axis)(name, value)


def _each(check: Callable[[str, Any], Any]) -> Callable[[str, Any], tuple[Any, ...]]:
    def checked(name: str, value: Any) -> tuple[Any, ...]:
        items = (value,) if isinstance(value, str) else as_tuple(value)
        return tuple(check(f"each of {name}", item) for item in items)

    return checked


def _object(name: str, value: Any) -> int | tuple[int, ...]:
    numbers = tuple(count(name, number) for number in as_tuple(value))
    return numbers[0] if len(numbers) == 1 else numbers


def _ranges(name: str, value: Any) -> dict[str, Range]:
    if not isinstance(value, Mapping):
        raise TypeError(f"{name} must map column names to (low, high), got {value!r}")
    ranges = {}
    for column, ends in value.items():
        what = f"{name}[{_text(f'each name in {name}', column)!r}]"
        if len(as_tuple(ends)) != 2:
            raise ValueError(f"{what} must be (low, high), got {ends!r}")
        low, high = (
            None if end is None or end == open_end else _number(what, end)
            for end, open_end in zip(ends, (-math.inf, math.inf), strict=True)
        )
        if low is not None and high is not None and low > high:
            raise ValueError(f"{what} must have its low end first, got {ends!r}")
        spelt = column if column.startswith("intensity") else re.sub(_MICRO, "u", column)
        if spelt in ranges:
            raise ValueError(f"{name} must name each column once, got {spelt!r} twice")
        ranges[spelt] = (low, high)
    return ranges


#: Each checks a setting, and returns it as plain Python values.
_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "axes": lambda name, value: axis_numbers(value),
    "channel_axis": _axis,
    "channel": lambda name, value: (_text if isinstance(value, str) else count)(name, value),
    "spacing": _spacing,
    "unit": lambda name, value: unit_name(value),
    **dict.fromkeys(["smoothing", "background", "opening", "closing", "split"], _length),
    **dict.fromkeys(["segmented", "prefer_own_spacing", "dark", "fill_holes", "relabel"], flag),
    "threshold": _threshold,
    "window": _window,
    "k": _number,
    "offset": _number,
    "connectivity": _connectivity,
    "properties": lambda name, value: tuple(filter(property_names(value).__contains__, PROPERTIES)),
    "intensity_layers": _each(_text),
    "exclude_borders": _borders,
    "ranges": _ranges,
    "deleted": _each(_object),
    "deleted_from": _text,
    "device": lambda name, value: choice(name, value, DEVICES),
    "source_axes": _text,
    "source_spacing": _each(finite),
}
