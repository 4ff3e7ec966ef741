"""From a row of the table to its object in the viewer, and from a click back to the row."""

from typing import Any

import numpy as np

from napari_cc_kernels import to_host

from ..analysis.boxes import Boxes
from ..analysis.result import key_columns
from .geometry import look_at, pixel_at
from .outputs import Outputs
from .source import read


def select(outputs: Outputs, rows: np.ndarray) -> None:
    """Mark the objects at these rows of the result's table."""
    if outputs.boxes is not None:
        outputs.boxes.select(rows)
    if outputs.labels is not None and len(rows):
        outputs.labels.selected_label = int(outputs.result.table["label"][rows[0]])


def go_to(outputs: Outputs, row: int) -> None:
    """Centre an object, in the slice of its own pixel that is nearest to its centroid."""
    result, layer = outputs.result, outputs.labels or (outputs.boxes and outputs.boxes.layer)
    if layer is None:
        return
    table = result.table.take(np.array([row]))
    box = Boxes.of(table, result.axes, result.labels.ndim)
    centre = box.starts[0].astype(float)
    centre[list(result.axes)] = [table[f"centroid-{place}"][0] for place in range(len(result.axes))]
    pixel = np.rint(centre).astype(np.int64)
    if int(result.labels[tuple(pixel.tolist())]) != box.ids[0]:
        own = np.argwhere(to_host(result.labels[box.region(0)]) == box.ids[0]) + box.starts[0]
        pixel = np.array(own[np.square(own - centre).sum(axis=1).argmin()].tolist())
    keep = outputs.channel_axis
    look_at(
        outputs.viewer,
        layer,
        pixel.tolist() if keep is None else np.insert(pixel, keep, 0).tolist(),
        keep,
    )


def row_under(outputs: Outputs, event: Any) -> int | None:
    """The row of the object under a mouse event."""
    layer, result = outputs.labels, outputs.result
    if layer is None or outputs.is_stale:
        return None
    direction, displayed = event.view_direction, list(outputs.viewer.dims.displayed)
    pixel = pixel_at(outputs.viewer, layer, event.position)
    if len(displayed) == 3 and layer.ndim > 2:
        number = layer.get_value(
            event.position, view_direction=direction, dims_displayed=displayed, world=True
        )
    elif ((pixel >= 0) & (pixel < layer.level_shapes[0])).all():
        number = int(read(layer).pixels[tuple(pixel.tolist())])
    else:
        return None
    pixel = np.delete(pixel[result.found.grid.source_axes], result.axes)
    matches = result.table["label"] == (number or 0)
    in_frame = matches.copy()
    for name, position in zip(key_columns(result.table)[1:], pixel, strict=True):
        in_frame &= result.table[name] == position
    rows = np.flatnonzero(in_frame if in_frame.any() else matches)
    return int(rows[0]) if len(rows) else None
