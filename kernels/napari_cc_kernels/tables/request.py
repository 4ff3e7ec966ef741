"""The table of the objects that a back end has found, for `measure` and `label_with_stats`."""

import math
from collections.abc import Mapping
from types import MappingProxyType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from .. import cpu
from ..calling.arrays import as_numbers, to_host
from ..calling.axes import Layout
from ..common import memory
from ..common.pixels import as_pixels
from ..common.tally import Fields
from ..common.types import Array
from .columns import full_table
from .figures import Figures
from .properties import NEED_INTENSITY, TALLIED, Calibration
from .stats import Stats, build_stats, fields_for

#: For each object and axis, the most that a formula holds while it works.
_WORKING_NUMBERS = 12


class Request(NamedTuple):
    properties: frozenset[str]
    layout: Layout
    #: Intensity images, by the suffix of their columns.
    images: Mapping[str, Array] = MappingProxyType({})
    calibration: Calibration | None = None

    @property
    def is_basic(self) -> bool:
        return self.properties <= TALLIED and self.calibration is None

    def require(self, count: int, more: int = 0) -> None:
        """Refuse a table of `count` objects, and `more` bytes, unless the host has room."""
        ndim, shape = len(self.layout.spatial), self.layout.shape
        numbers = 3 + self.fields(first=True).rows + len(self.layout.framing)
        if not self.is_basic:
            derived = len(self.properties - TALLIED - {*NEED_INTENSITY}) + ndim
            channels = sum(math.prod(image.shape[len(shape) :]) for image in self.images.values())
            numbers += (derived + 2 * ndim * channels) * (2 if self.calibration else 1)
            numbers += 14 * channels + _WORKING_NUMBERS * ndim
        memory.require(8 * numbers * count + more, f"Measuring the {count:,} objects of", shape)

    def fields(self, *, first: bool = False) -> Fields:
        if self.is_basic:
            return fields_for(self.properties, self.layout, first=first)
        return self.full_fields

    @property
    def full_fields(self) -> Fields:
        return fields_for(TALLIED, self.layout, first=True)


class Found(NamedTuple):
    backend: ModuleType
    objects: Any
    labels: Array  # contiguous, in the grid's order
    ids: np.ndarray
    frames: np.ndarray | None


def table_of(request: Request, found: Found, fields: Fields, tally: np.ndarray) -> Stats:
    """The tally is used up."""
    if request.is_basic:
        keys = (found.ids, found.frames)
        return build_stats(request.properties, request.layout, keys, fields, tally)
    figures = figures_of(request, found, tally)
    return full_table(figures, request.properties, request.images, request.calibration)


def figures_of(request: Request, found: Found, tally: np.ndarray) -> Figures:
    """From a tally of the request's `full_fields`, which is used up."""
    layout, fields, calibration = request.layout, request.full_fields, request.calibration
    basics = build_stats(TALLIED, layout, (found.ids, found.frames), fields, tally)
    labels = as_pixels(as_numbers(found.labels)).values
    spacing = (1,) * len(layout.spatial) if calibration is None else calibration.spacing
    return Figures(
        found.backend, found.objects, layout, labels, basics, tally[fields.first], spacing
    )


def empty_table(request: Request) -> Stats:
    """Every column, with no rows."""
    fields, nothing = request.fields(), np.empty(0, np.int64)
    images = {suffix: to_host(image) for suffix, image in request.images.items()}
    found, tally = Found(cpu, None, nothing, nothing, nothing), np.empty((fields.rows, 0), np.int64)
    return table_of(request._replace(images=images), found, fields, tally)
