"""Whether two layers have the same pixels."""

import itertools

import numpy as np
from napari.layers import Layer

from .geometry import PLACEMENT, pixels_to_pixels

_SAME_PLACE = 0.01  # pixels


def _shape(layer: Layer) -> tuple[int, ...]:
    return tuple(map(int, layer.level_shapes[0][: layer.ndim]))


def grid_difference(first: Layer, second: Layer) -> str | None:
    """How the layers' grids differ on the last axes, which they share. None if they do not."""
    matrix = pixels_to_pixels(first, second)
    ndim = len(matrix) - 1
    differences = []
    if _shape(first)[-ndim:] != _shape(second)[-ndim:]:
        differences.append(f"shape {_shape(first)} against {_shape(second)}")
    corners = np.array([*itertools.product(*((0, n) for n in _shape(first)[-ndim:]), [1])])
    if np.abs(corners @ matrix.T - corners).max() > _SAME_PLACE:
        for name in PLACEMENT[:-1]:
            ours, theirs = (_setting(layer, name, ndim) for layer in (first, second))
            if ours != theirs:
                listed = name in ("scale", "translate", "units")
                differences.append(f"{name} {ours} against {theirs}" if listed else f"their {name}")
    return "; ".join(differences) or None


def _setting(layer: Layer, name: str, ndim: int) -> str:
    value = getattr(layer, name)
    if name == "units":
        return f"({', '.join(f'{unit:~}' for unit in value[-ndim:])})"
    if name == "shear":
        value = value[value != 0]
    elif name in ("rotate", "affine"):
        size = ndim + (name == "affine")
        value = np.asarray(value)[-size:, -size:]
    else:
        value = value[-ndim:]
    return f"({', '.join(f'{number + 0.0:.12g}' for number in np.ravel(value))})"


def require_same_grid(first: Layer, second: Layer) -> None:
    if difference := grid_difference(first, second):
        raise ValueError(f"{first.name} and {second.name} lie on different grids: {difference}.")
