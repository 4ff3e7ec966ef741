"""Checks of a recipe's settings. Each returns the setting as plain Python values."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from napari_cc_kernels import (
    DEVICES,
    MEASUREMENTS,
    as_tuple,
    axis_numbers,
    choice,
    connectivity_steps,
    count,
    finite,
    is_integer,
    is_number,
    per_axis,
    property_names,
    unit_name,
)

from .threshold import AUTOMATIC, LOCAL

#: Radii and the like, in pixels. More is a mistake, and would run for hours.
MOST_PIXELS = 1000

#: Columns spell the unit µm as um. Those of intensities end in a channel's name, and have no unit.
_MICRO = r"(?<=_)[\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}](?=[a-z]+\d?$)"

type Range = tuple[float | None, float | None]


def exact_number(name: str, value: Any) -> float:
    """Whole numbers stay exact."""
    return int(value) if is_integer(value) else finite(name, value)


def length(name: str, value: Any) -> float:
    if not 0 <= exact_number(name, value) <= MOST_PIXELS:
        raise ValueError(f"{name} must be from 0 to {MOST_PIXELS} pixels, got {value!r}")
    return exact_number(name, value)


def window_side(name: str, value: Any) -> int:
    if count(name, value) < 2:
        raise ValueError(f"{name} must be 2 pixels or more, got {value!r}")
    return int(value)


def threshold_rule(name: str, value: Any) -> str | float:
    if isinstance(value, str) and value in (*AUTOMATIC, *LOCAL):
        return value
    if is_integer(value) or (is_number(value) and math.isfinite(value)):
        return exact_number(name, value)
    error = ValueError if isinstance(value, str | float | np.floating) else TypeError
    methods = ", ".join(map(repr, (*AUTOMATIC, *LOCAL)))
    raise error(f"{name} must be a finite number or one of {methods}, got {value!r}")


def axis_number(name: str, value: Any) -> int:
    if not is_integer(value):
        raise TypeError(f"{name} must be the number of an axis, got {value!r}")
    return int(value)


def pixel_steps(name: str, value: Any) -> float | tuple[float, ...]:
    if isinstance(value, str):
        raise TypeError(f"{name} must be a number or a list of numbers, got the text {value!r}")
    steps = per_axis(name, value, len(as_tuple(value)), zero=False)
    return tuple(steps) if np.iterable(value) else steps[0]


def neighbourhood(name: str, value: Any) -> int:
    if not (is_integer(value) and value in (4, 8)):
        connectivity_steps(value, 3)
    return int(value)


def plain_text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be text, got {value!r}")
    return str(value)


def border_axes(name: str, value: Any) -> tuple[int, ...]:
    """A bare 0 or 1 is more likely meant as "off" or "on" than as an axis."""
    if not np.iterable(value) and value in (0, 1):
        raise TypeError(
            f"{name} must be a list of axes, such as [-2, -1] for y and x or [] for none, "
            f"got {value!r}"
        )
    return each_of(axis_number)(name, value)


def each_of(check: Callable[[str, Any], Any]) -> Callable[[str, Any], tuple[Any, ...]]:
    def checked(name: str, value: Any) -> tuple[Any, ...]:
        items = (value,) if isinstance(value, str) else as_tuple(value)
        return tuple(check(f"each of {name}", item) for item in items)

    return checked


def object_key(name: str, value: Any) -> int | tuple[int, ...]:
    numbers = tuple(count(name, number) for number in as_tuple(value))
    return numbers[0] if len(numbers) == 1 else numbers


def column_ranges(name: str, value: Any) -> dict[str, Range]:
    if not isinstance(value, Mapping):
        raise TypeError(f"{name} must map column names to (low, high), got {value!r}")
    ranges = {}
    for column, ends in value.items():
        what = f"{name}[{plain_text(f'each name in {name}', column)!r}]"
        if len(as_tuple(ends)) != 2:
            raise ValueError(f"{what} must be (low, high), got {ends!r}")
        low, high = (
            None if end is None or end == open_end else exact_number(what, end)
            for end, open_end in zip(ends, (-math.inf, math.inf), strict=True)
        )
        if low is not None and high is not None and low > high:
            raise ValueError(f"{what} must have its low end first, got {ends!r}")
        spelt = column if column.startswith("intensity") else re.sub(_MICRO, "u", column)
        if spelt in ranges:
            raise ValueError(f"{name} must name each column once, got {spelt!r} twice")
        ranges[spelt] = (low, high)
    return ranges


def spatial_axes(name: str, value: Any) -> tuple[int, ...]:
    return axis_numbers(value, name)


def channel(name: str, value: Any) -> int | str:
    return plain_text(name, value) if isinstance(value, str) else count(name, value)


def unit(name: str, value: Any) -> str:
    return unit_name(value)


def properties(name: str, value: Any) -> tuple[str, ...]:
    """In the order of the table's columns, and without "label", which it always has."""
    return tuple(filter(property_names(value).__contains__, MEASUREMENTS))


def device(name: str, value: Any) -> str:
    return choice(name, value, DEVICES)
