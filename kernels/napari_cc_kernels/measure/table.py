"""A checked request for measurements, and the table that answers it."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._arrays.arguments import choice, per_axis
from .._arrays.axes import Layout
from .._arrays.kinds import to_host
from .._base.types import Array
from ..label.accumulators import Fields, choose_fields
from .properties import MEASUREMENTS, Measurement
from .stats import Stats
from .sums import ObjectSums

DEFAULTS = ("area", "bbox", "centroid")
#: These come from labelling's accumulators alone.
_BASIC = frozenset(("label", *DEFAULTS))
#: With an intensity image, all of these are measured unless `properties` names some.
_INTENSITIES = frozenset(f"intensity_{name}" for name in ("mean", "min", "max", "sum", "std"))
_SIZE_NAMES = {1: "length", 2: "area", 3: "volume"}
#: For each object and axis, the most numbers that a measurement holds while it works.
_WORKING_NUMBERS = 12


def property_names(properties: str | Iterable[str]) -> frozenset[str]:
    if isinstance(properties, str) or not isinstance(properties, Iterable):
        properties = [properties]
    return frozenset(
        choice("each of properties", name, ("label", *MEASUREMENTS)) for name in properties
    )


def chosen_properties(
    properties: str | Iterable[str] | None, ndim: int, *, intensity: bool = False
) -> frozenset[str]:
    chosen = _BASIC if properties is None else property_names(properties)
    for name in chosen - _BASIC:
        if MEASUREMENTS[name].needs_intensity and not intensity:
            raise ValueError(f"properties has {name!r}, which needs measure's intensity argument")
        if ndim not in MEASUREMENTS[name].ndims:
            needs = " or ".join(f"{each}D" for each in MEASUREMENTS[name].ndims)
            raise ValueError(f"properties has {name!r}, which needs {needs} objects, got {ndim}D")
    return chosen | _INTENSITIES if intensity and chosen.isdisjoint(_INTENSITIES) else chosen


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


class Request(NamedTuple):
    properties: frozenset[str]
    layout: Layout
    #: Intensity images, by the suffix of their columns.
    images: Mapping[str, Array]
    calibration: Calibration | None = None

    @property
    def is_basic(self) -> bool:
        return self.properties <= _BASIC and self.calibration is None

    def fields(self, *, first: bool = False) -> Fields:
        """The accumulators that it needs, with each object's `first` pixel if asked."""
        layout, grid, is_basic = self.layout, self.layout.grid, self.is_basic
        names = self.properties if is_basic else _BASIC
        centroid = "centroid" in names
        if centroid and grid.depth * grid.height * grid.width * max(grid[1:]) >= 2**64:
            raise ValueError(
                f"properties cannot include 'centroid' for frames of shape "
                f"{layout.lengths(layout.spatial)}: the sums would not fit in 64 bits"
            )
        area, box, first = centroid or "area" in names, "bbox" in names, first or not is_basic
        return choose_fields(len(layout.thick), area=area, moment=centroid, first=first, box=box)

    def bytes_per_object(self, fields: Fields) -> int:
        """The most that making the table takes, roughly."""
        ndim, shape = len(self.layout.spatial), self.layout.shape
        numbers = 4 + fields.rows + len(self.layout.framing)
        if not self.is_basic:
            derived = len(self.properties - _BASIC - _INTENSITIES) + ndim
            channels = sum(math.prod(image.shape[len(shape) :]) for image in self.images.values())
            numbers += (derived + 2 * ndim * channels) * (2 if self.calibration else 1)
            numbers += 18 * channels + _WORKING_NUMBERS * ndim
        return 8 * numbers

    def sums(self, fields: Fields, table: np.ndarray, **more: Any) -> ObjectSums:
        """From a table of accumulators, which is used up."""
        spacing = None if self.calibration is None else self.calibration.spacing
        return ObjectSums(
            self.layout, fields, table, images=self.images, calibration=spacing, **more
        )


def table_of(request: Request, objects: ObjectSums, ids: np.ndarray, frames: Array = None) -> Stats:
    """Keys, sizes and intensities, then positions, then the pixel twins of calibrated columns.

    Without the objects' `frames`, any that are needed follow from their first pixels.
    """
    layout, calibration = request.layout, request.calibration
    keys = {"label": ids}
    plain: dict[str, np.ndarray] = {}
    calibrated: dict[str, np.ndarray] = {}
    twins: set[str] = set()
    if layout.framing:
        if frames is None:
            frames = objects.table[objects.fields.first] // max(math.prod(layout.grid[1:]), 1)
        keys |= _columns("frame", np.unravel_index(to_host(frames), layout.lengths(layout.framing)))
    for each, view, suffix in _to_measure(request, objects):
        own = _columns(each.name, each.compute(view), suffix)
        if not plain.keys().isdisjoint(own):
            raise ValueError(f"intensity must name each channel once, got {suffix[1:]!r} twice")
        plain |= own
        if calibration is not None and each.power is not None:
            name, power = each.name, each.power
            if power == "ndim":
                name, power = name.replace("area", _SIZE_NAMES[view.ndim]), view.ndim
            unit = f"_{calibration.unit}{power if int(power) > 1 else ''}"
            calibrated |= _columns(
                name, each.compute(replace(view, is_calibrated=True)), suffix + unit
            )
            twins |= own.keys()
    if request.is_basic:
        return Stats(keys | plain)

    def rank(name: str) -> int:
        return 2 if name in twins else int(name.startswith(("bbox", "centroid")))

    columns = calibrated | plain
    return Stats(keys | {name: columns[name] for name in sorted(columns, key=rank)})


def _to_measure(
    request: Request, objects: ObjectSums
) -> Iterator[tuple[Measurement, ObjectSums, str]]:
    """Each measurement of shape, and then for each channel those of intensity, with a suffix."""
    chosen = [each for name, each in MEASUREMENTS.items() if name in request.properties]
    yield from ((each, objects, "") for each in chosen if not each.needs_intensity)
    for name, image in request.images.items():
        has_channels = image.ndim > len(request.layout.shape)
        for channel in range(image.shape[-1] if has_channels else 1):
            view = replace(objects, channel=(name, channel))
            suffix = f"{name}-{channel}" if has_channels else name
            yield from ((each, view, suffix) for each in chosen if each.needs_intensity)


def _columns(name: str, values: Any, suffix: str = "") -> dict[str, np.ndarray]:
    """One column, or ``name-0``, ``name-1``... for a sequence of them."""
    if isinstance(values, np.ndarray) and values.ndim == 1:
        return {name + suffix: values}
    return {f"{name}-{place}{suffix}": column for place, column in enumerate(values)}


def no_objects(request: Request) -> tuple[Stats, list[tuple[Any, ...]]]:
    """The table with no rows, and each (`Sums`, *arguments) that its columns need."""
    ndim, fields = len(request.layout.shape), request.fields(first=True)
    images = {
        name: np.empty((0,) * ndim + image.shape[ndim:], image.dtype)
        for name, image in request.images.items()
    }
    request = request._replace(images=images)
    objects = request.sums(fields, np.empty((fields.rows, 0), np.int64))
    table = table_of(request, objects, np.empty(0, np.int64))
    return table, [key for key in objects.known if isinstance(key, tuple)]
