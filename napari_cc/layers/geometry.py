"""Lay an output exactly on its source."""

from typing import Any

from napari.layers import Layer

#: Layer attributes, each with an event of the same name.
PLACEMENT = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")


def placement_of(source: Layer | None) -> dict[str, Any]:
    """Keyword arguments that put a new layer on `source`."""
    if source is None:
        return {}
    placement = {name: getattr(source, name) for name in PLACEMENT}
    return placement | {"affine": source.affine.affine_matrix.copy()}


def place_on(source: Layer | None, output: Layer) -> None:
    for name, value in placement_of(source).items():
        setattr(output, name, value)
