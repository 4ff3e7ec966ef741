"""An image of one column's values over the objects."""

from typing import NamedTuple

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image

from napari_cc_kernels import Array, paint_rows

from ..analysis.result import Result
from ..analysis.viewing import viewable
from .geometry import place
from .outputs import Outputs
from .results import DISPLAY_ONLY, insert_unselected


class ValueMap(NamedTuple):
    column: str
    pixels: Array  # NaN, which napari leaves clear, outside the objects
    limits: tuple[float, float]

    @classmethod
    def of(cls, result: Result, column: str) -> "ValueMap":
        values = result.table[column].astype(np.float32)
        # Painting leaves the background with no bit set, and with every bit set it is a NaN.
        bits = paint_rows(result.labels, ~values.view(np.uint32), result.axes, "cpu")
        finite = values[np.isfinite(values)].tolist() or [0.0]
        low, high = min(finite), max(finite)
        limits = (low, high) if high > low else (low, low + max(abs(low), 1))
        pixels = result.found.grid.with_channel_axis((~bits).view(np.float32))
        return cls(column, viewable(pixels), limits)


class ValueLayer:
    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = viewer
        self.layer: Image | None = None
        self._kind: object = None

    def show(self, outputs: Outputs, values: ValueMap) -> None:
        layers, data = self._viewer.layers, values.pixels
        kind = (
            len(outputs.placement.get("scale", ())),
            outputs.result.labels.ndim,
            isinstance(data, list),
        )
        if self.layer not in layers or kind != self._kind:
            self.remove()
            self._kind = kind
            self.layer = Image(
                data,
                multiscale=isinstance(data, list),
                rgb=False,
                colormap="viridis",
                contrast_limits=values.limits,
                blending="translucent_no_depth",
                interpolation3d="nearest",
                **outputs.placement | {"metadata": {DISPLAY_ONLY: True}},
            )
            insert_unselected(self._viewer, layers.index(outputs.labels) + 1, self.layer)
        layer: Image = self.layer
        place(layer, outputs.placement)
        if layer.data is not data:
            layer.data = data
        layer.contrast_limits_range = layer.contrast_limits = values.limits
        layer.name = f"colour: {values.column}"

    def remove(self) -> None:
        layer, self.layer = self.layer, None
        if layer in self._viewer.layers:
            self._viewer.layers.remove(layer)
