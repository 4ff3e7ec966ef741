"""Every measurement, each declared once. To add a column, add a function here.

The table, its calibrated columns, the merging of chunks, the panel and the manual's list all follow
from these declarations. A function gets `ObjectSums` and gives a value for each object, or a row of
values for each axis. It is called again, with lengths in the user's unit, if it has a `power`. Its
docstring is its help text.
"""

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from .sums import OUTLINE, SURFACE, ObjectSums


class Measurement(NamedTuple):
    name: str
    title: str  # for a panel
    help: str
    ndims: tuple[int, ...]  # the numbers of spatial axes that it is defined for
    #: The power of length in its unit: 0 for a ratio or an angle that oblong pixels change, "ndim"
    #: for an area that is a volume in 3D, and None if it has no calibrated column.
    power: int | Literal["ndim"] | None
    needs_intensity: bool  # it then has a column for each channel
    compute: Callable[[ObjectSums], Any]


#: By name, in the order of a table's columns.
MEASUREMENTS: dict[str, Measurement] = {}


def measurement[Function: Callable[[ObjectSums], Any]](
    *,
    power: int | Literal["ndim"] | None,
    ndims: tuple[int, ...] = (1, 2, 3),
    title: str = "",
    needs_intensity: bool = False,
) -> Callable[[Function], Function]:
    """Declare the measurement that has the decorated function's name."""

    def declare(compute: Function) -> Function:
        name, text = compute.__name__, " ".join((compute.__doc__ or "").split())
        shown = title or name.replace("_", " ")
        MEASUREMENTS[name] = Measurement(name, shown, text, ndims, power, needs_intensity, compute)
        return compute

    return declare


@measurement(power="ndim")
def area(objects: ObjectSums) -> np.ndarray:
    """The number of pixels."""
    return objects.size


@measurement(power=None, title="bounding box")
def bbox(objects: ObjectSums) -> list[np.ndarray]:
    """The bounding box in pixels: the starts on each spatial axis, then the stops (exclusive)."""
    return [*objects.starts, *objects.stops]


@measurement(power=1)
def centroid(objects: ObjectSums) -> np.ndarray:
    """The mean position on each spatial axis."""
    return objects.centroid * objects.spacing if objects.is_calibrated else objects.centroid


@measurement(power=None, needs_intensity=True)
def intensity_mean(objects: ObjectSums) -> np.ndarray:
    """The mean of the pixels' intensities."""
    return objects.intensity["mean"]


@measurement(power=None, needs_intensity=True)
def intensity_min(objects: ObjectSums) -> np.ndarray:
    """The least intensity."""
    return objects.intensity["min"]


@measurement(power=None, needs_intensity=True)
def intensity_max(objects: ObjectSums) -> np.ndarray:
    """The greatest intensity."""
    return objects.intensity["max"]


@measurement(power=None, needs_intensity=True)
def intensity_sum(objects: ObjectSums) -> np.ndarray:
    """The sum of the intensities, which is exact for integers."""
    return objects.intensity["sum"]


@measurement(power=None, needs_intensity=True)
def intensity_std(objects: ObjectSums) -> np.ndarray:
    """The standard deviation of the intensities."""
    return objects.intensity["std"]


@measurement(power=1, needs_intensity=True, title="weighted centroid")
def centroid_weighted(objects: ObjectSums) -> np.ndarray:
    """The mean position on each spatial axis, weighted by intensity."""
    with np.errstate(all="ignore"):
        return objects.intensity["weighted"] / objects.intensity["sum"] * objects.spacing


@measurement(power=1, title="equivalent diameter")
def equivalent_diameter_area(objects: ObjectSums) -> np.ndarray:
    """The diameter of the disk or ball of the same size."""
    ball = {1: 1, 2: math.pi / 4, 3: math.pi / 6}[objects.ndim]
    return (objects.size / ball) ** (1 / objects.ndim)


@measurement(power=None)
def extent(objects: ObjectSums) -> np.ndarray:
    """The part of its bounding box that the object fills."""
    return objects.pixels / (objects.stops - objects.starts).prod(axis=0)


@measurement(power=1, ndims=(2, 3), title="major axis")
def axis_major_length(objects: ObjectSums) -> np.ndarray:
    """The longest axis of the ellipse or ellipsoid with the same second moments."""
    return np.sqrt(4 * (objects.ndim + 2) * _variances(objects)[0])


@measurement(power=1, ndims=(2, 3), title="minor axis")
def axis_minor_length(objects: ObjectSums) -> np.ndarray:
    """The shortest axis of the ellipse or ellipsoid with the same second moments."""
    return np.sqrt(4 * (objects.ndim + 2) * _variances(objects)[1])


@measurement(power=0, ndims=(2,))
def eccentricity(objects: ObjectSums) -> np.ndarray:
    """That of the ellipse with the same second moments: 0 for a circle, near 1 for a line."""
    most, least = _variances(objects)
    return np.sqrt(1 - np.divide(least, most, out=np.ones_like(most), where=most > 0))


@measurement(power=0, ndims=(2,))
def orientation(objects: ObjectSums) -> np.ndarray:
    """Radians from the first spatial axis to the major axis."""
    (a, b), (_, c) = objects.covariance
    return np.where(a == c, np.where(b > 0, math.pi, -math.pi) / 4, np.arctan2(2 * b, a - c) / 2)


@measurement(power=1, ndims=(2,))
def perimeter(objects: ObjectSums) -> np.ndarray:
    """The length of a path through the centres of the rim pixels, those around holes included.

    It is 5% long for a large disk, and 9% with pixels twice as long as wide.
    """
    counts, steps = objects.sums(OUTLINE) / 6, objects.spacing
    return (counts[:2] * steps).sum(axis=0) + counts[2] * np.linalg.norm(steps)


@measurement(power=0, ndims=(2,))
def circularity(objects: ObjectSums) -> np.ndarray:
    """4π area / perimeter².

    It exceeds 1 for objects a few pixels wide, and is NaN if the perimeter is 0.
    """
    length = perimeter(objects)
    return 4 * math.pi * objects.size / np.where(length > 0, length, np.nan) ** 2


@measurement(power=2, ndims=(3,))
def surface_area(objects: ObjectSums) -> np.ndarray:
    """The area of scikit-image's marching-cubes mesh."""
    return objects.sums(SURFACE)[int(objects.is_calibrated)].copy()


@measurement(power=0, ndims=(3,))
def sphericity(objects: ObjectSums) -> np.ndarray:
    """The surface of a ball of the same volume, over the object's. It is 0.92 for a large ball."""
    return math.pi * equivalent_diameter_area(objects) ** 2 / surface_area(objects)


@measurement(power=None)
def touches_border(objects: ObjectSums) -> np.ndarray:
    """Whether the object reaches an end of any spatial axis."""
    lengths = np.array(objects.layout.lengths(objects.layout.spatial))[:, None]
    return ((objects.starts == 0) | (objects.stops == lengths)).any(axis=0)


def _variances(objects: ObjectSums) -> tuple[np.ndarray, np.ndarray]:
    """Along the longest axis, and along the shortest."""
    covariance = objects.covariance
    if objects.ndim == 3:
        least, _, most = np.linalg.eigvalsh(covariance.T).T
    else:
        (a, b), (_, c) = covariance
        middle, reach = (a + c) / 2, np.hypot((a - c) / 2, b)
        least, most = middle - reach, middle + reach
    return most.clip(0), least.clip(0)
