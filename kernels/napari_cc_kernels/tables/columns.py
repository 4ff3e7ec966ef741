"""From `Figures` to the columns of a table, in pixels and calibrated."""

import math
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from ..common.types import Array
from .figures import Figures
from .properties import INTENSITIES, Calibration
from .stats import Stats, at_border

#: A length for each spatial axis, as a column; None for pixels.
Scale = np.ndarray | None
_SIZE_NAMES = {1: "length", 2: "area", 3: "volume"}


def _scale(figures: Figures, scale: Scale) -> np.ndarray:
    return np.ones((figures.ndim, 1)) if scale is None else scale


def _size(figures: Figures, scale: Scale) -> np.ndarray:
    return figures.area * _scale(figures, scale).prod()


def _diameter(figures: Figures, scale: Scale) -> np.ndarray:
    ball = {1: 1, 2: math.pi / 4, 3: math.pi / 6}[figures.ndim]
    return (_size(figures, scale) / ball) ** (1 / figures.ndim)


def _covariance(figures: Figures, scale: Scale) -> np.ndarray:
    return figures.covariance if scale is None else figures.covariance * (scale * scale[:, None])


def _variances(figures: Figures, scale: Scale) -> tuple[np.ndarray, np.ndarray]:
    """Along the longest axis, and along the shortest."""
    covariance = _covariance(figures, scale)
    if figures.ndim == 3:
        least, _, most = np.linalg.eigvalsh(covariance.T).T
    else:
        (a, b), (_, c) = covariance
        middle, reach = (a + c) / 2, np.hypot((a - c) / 2, b)
        least, most = middle - reach, middle + reach
    return most.clip(0), least.clip(0)


def _axis_length(which: int) -> Callable[[Figures, Scale], np.ndarray]:
    """Of the ellipse or ellipsoid with the same variances."""
    return lambda figures, scale: np.sqrt(
        4 * (figures.ndim + 2) * _variances(figures, scale)[which]
    )


def _eccentricity(figures: Figures, scale: Scale) -> np.ndarray:
    most, least = _variances(figures, scale)
    return np.sqrt(1 - np.divide(least, most, out=np.ones_like(most), where=most > 0))


def _orientation(figures: Figures, scale: Scale) -> np.ndarray:
    (a, b), (_, c) = _covariance(figures, scale)
    return np.where(a == c, np.where(b > 0, math.pi, -math.pi) / 4, np.arctan2(2 * b, a - c) / 2)


def _perimeter(figures: Figures, scale: Scale) -> np.ndarray:
    counts, steps = figures.outline_sixths / 6, _scale(figures, scale)
    return (counts[:2] * steps).sum(axis=0) + counts[2] * np.linalg.norm(steps)


def _circularity(figures: Figures, scale: Scale) -> np.ndarray:
    perimeter = _perimeter(figures, scale)
    return 4 * math.pi * _size(figures, scale) / np.where(perimeter > 0, perimeter, np.nan) ** 2


def _surface_area(figures: Figures, scale: Scale) -> np.ndarray:
    return figures.surfaces[int(scale is not None)].copy()


def _sphericity(figures: Figures, scale: Scale) -> np.ndarray:
    return math.pi * _diameter(figures, scale) ** 2 / _surface_area(figures, scale)


def _extent(figures: Figures, scale: Scale) -> np.ndarray:
    return figures.area / (figures.bounds[1] - figures.bounds[0]).prod(axis=0)


def _touches_border(figures: Figures, scale: Scale) -> np.ndarray:
    layout = figures.layout
    return at_border(figures.basics, layout.shape, layout.spatial, layout.spatial)


#: Each with the power of length that its calibrated column's name shows, or None if it has none.
_SHAPES: dict[str, tuple[Callable[[Figures, Scale], np.ndarray], int | None]] = {
    "equivalent_diameter_area": (_diameter, 1),
    "extent": (_extent, None),
    "axis_major_length": (_axis_length(0), 1),
    "axis_minor_length": (_axis_length(1), 1),
    "eccentricity": (_eccentricity, 1),
    "orientation": (_orientation, 1),
    "perimeter": (_perimeter, 1),
    "circularity": (_circularity, 1),
    "surface_area": (_surface_area, 2),
    "sphericity": (_sphericity, 1),
    "touches_border": (_touches_border, None),
}


def full_table(
    figures: Figures,
    chosen: frozenset[str],
    images: Mapping[str, Array],
    calibration: Calibration | None,
) -> Stats:
    """Keys, sizes and intensities, then positions, then the pixel twins of calibrated columns."""
    keys, calibrated, plain = {}, {}, {}
    twins = {"area"} if calibration else set()
    scale = None if calibration is None else np.array(calibration.spacing)[:, None]

    def in_units(name: str, power: int, column: Callable[[], np.ndarray]) -> None:
        if calibration is not None:
            twins.add(name)
            calibrated[f"{name}_{calibration.unit}{power if power > 1 else ''}"] = column()

    def add_position(name: str, suffix: str, axis: int, column: np.ndarray) -> None:
        plain[f"{name}-{axis}{suffix}"] = column
        in_units(f"{name}-{axis}{suffix}", 1, lambda: column * _scale(figures, scale)[axis])

    for name, column in figures.basics.items():
        kind, _, number = name.partition("-")
        if kind in ("label", "frame"):
            keys[name] = column
        elif kind == "centroid" and kind in chosen:
            add_position(kind, "", int(number), column)
        elif kind in chosen:
            plain[name] = column
            if kind == "area":
                in_units(_SIZE_NAMES[figures.ndim], figures.ndim, lambda: _size(figures, scale))
    for name, (formula, power) in _SHAPES.items():
        if name in chosen:
            plain[name] = formula(figures, None)
            if power is not None:
                in_units(name, power, partial(formula, figures, scale))
    for image_name, image in images.items():
        for channel, sums in enumerate(figures.intensities(image_name, image)):
            has_channels = image.ndim > len(figures.layout.shape)
            suffix = image_name + (f"-{channel}" if has_channels else "")
            if f"{min(chosen & {*INTENSITIES})}{suffix}" in plain:
                raise ValueError(f"intensity must name each channel once, got {suffix[1:]!r} twice")
            plain |= {name + suffix: sums[name] for name in INTENSITIES if name in chosen}
            for axis in range(figures.ndim if "centroid_weighted" in chosen else 0):
                with np.errstate(all="ignore"):
                    centre = sums["weighted"][axis] / sums["intensity_sum"]
                add_position("centroid_weighted", suffix, axis, centre)

    def rank(name: str) -> int:
        return 2 if name in twins else int(name.startswith(("bbox", "centroid")))

    columns = calibrated | plain
    return Stats(keys | {name: columns[name] for name in sorted(columns, key=rank)})
