"""What can be measured, and the checks of a request for it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..calling.arguments import choice, per_axis

DEFAULTS = ("area", "bbox", "centroid")
INTENSITIES = tuple(f"intensity_{name}" for name in ("mean", "min", "max", "sum", "std"))
NEED_INTENSITY = (*INTENSITIES, "centroid_weighted")
#: With the numbers of spatial axes for which each is defined.
SHAPES = {
    "equivalent_diameter_area": (1, 2, 3),
    "extent": (1, 2, 3),
    "axis_major_length": (2, 3),
    "axis_minor_length": (2, 3),
    "eccentricity": (2,),
    "orientation": (2,),
    "perimeter": (2,),
    "circularity": (2,),
    "surface_area": (3,),
    "sphericity": (3,),
    "touches_border": (1, 2, 3),
}
PROPERTIES = ("label", *DEFAULTS, *NEED_INTENSITY, *SHAPES)
#: These come from the integer tally alone.
TALLIED = frozenset(("label", *DEFAULTS))


def property_names(properties: str | Iterable[str]) -> frozenset[str]:
    if isinstance(properties, str) or not isinstance(properties, Iterable):
        properties = [properties]
    return frozenset(choice("each of properties", name, PROPERTIES) for name in properties)


def chosen_properties(
    properties: str | Iterable[str] | None, ndim: int, *, intensity: bool = False
) -> frozenset[str]:
    chosen = TALLIED if properties is None else property_names(properties)
    for name in chosen - TALLIED:
        if name in NEED_INTENSITY and not intensity:
            raise ValueError(f"properties has {name!r}, which needs measure's intensity argument")
        if ndim not in SHAPES.get(name, [ndim]):
            needs = " or ".join(f"{each}D" for each in SHAPES[name])
            raise ValueError(f"properties has {name!r}, which needs {needs} objects, got {ndim}D")
    return chosen | {*INTENSITIES} if intensity and chosen.isdisjoint(INTENSITIES) else chosen


class Calibration(NamedTuple):
    spacing: tuple[float, ...]  # in the array's axis order
    unit: str


def calibration_for(spacing: object, unit: object, axes: tuple[int, ...]) -> Calibration | None:
    if spacing is None:
        if unit is not None:
            raise ValueError(f"unit needs a spacing, got unit={unit!r} alone")
        return None
    steps = dict(zip(axes, per_axis("spacing", spacing, len(axes), zero=False), strict=True))
    return Calibration(tuple(steps[axis] for axis in sorted(axes)), unit_name(unit))


def unit_name(unit: object) -> str:
    """A unit as it stands in column names."""
    if unit is None:
        return "units"
    if not (isinstance(unit, str) and re.fullmatch(r"[^\W\d_]{1,20}", unit)):
        error = ValueError if isinstance(unit, str) else TypeError
        raise error(f"unit must be a name of letters only, such as 'um', got {unit!r}")
    return re.sub("[\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}]", "u", unit)
