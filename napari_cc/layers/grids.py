"""Whether two layers have the same pixels."""

import itertools

import numpy as np
from napari.layers import Layer

from .geometry import PLACEMENT, pixels_to_pixels, to_world
from .source import axis_letters

_SAME_PLACE = 0.01  # pixels


def _shape(layer: Layer) -> tuple[int, ...]:
    return tuple(map(int, layer.level_shapes[0][: layer.ndim]))


def grid_difference(first: Layer, second: Layer, *, any_channels: bool = False) -> str | None:
    """How the layers' grids differ on the last axes, which they share. None if they do not.

    With `any_channels`, an axis of channels in either is left out.
    """
    if any_channels and "C" in axis_letters(first) + axis_letters(second):
        return _difference_but_for_channels(first, second)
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


def _difference_but_for_channels(*layers: Layer) -> str | None:
    shapes, matrices = [], []
    kept = [[a for a, letter in enumerate(axis_letters(each)) if letter != "C"] for each in layers]
    ndim = min(map(len, kept))
    for layer, axes in zip(layers, kept, strict=True):
        shapes.append(tuple(_shape(layer)[axis] for axis in axes[-ndim:]))
        rows = [*axes[-ndim:], -1]
        matrices.append(to_world(layer)[np.ix_(rows, rows)])
    if shapes[0] != shapes[1]:
        return f"shape {shapes[0]} against {shapes[1]}"
    corners = np.array([*itertools.product(*((0, n) for n in shapes[0]), [1])])
    moved = corners @ np.linalg.solve(matrices[1], matrices[0]).T
    is_in_place = np.abs(moved - corners).max() <= _SAME_PLACE
    return None if is_in_place or not grid_difference(*layers) else "their scale or position"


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


def require_same_grid(first: Layer, second: Layer, *, any_channels: bool = False) -> None:
    if difference := grid_difference(first, second, any_channels=any_channels):
        raise ValueError(f"{first.name} and {second.name} lie on different grids: {difference}.")
