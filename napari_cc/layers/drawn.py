"""The shapes of a Shapes layer, as patches of another layer's pixels."""

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer, Shapes

from ..analysis.tools.patches import NEAR, Patch
from .geometry import displayed_axes, pixel_at, pixels_to_pixels


def patches_of(viewer: ViewerModel, shapes: Shapes, image: Layer, *, through: bool) -> list[Patch]:
    """A patch for each shape, cut off at the image's edges, so it may be empty.

    On an axis that a shape does not span, its patch runs `through` the whole image, or else lies
    where the shape was drawn. If the Shapes layer lacks that axis, that is the visible slice.
    """
    matrix, lengths = pixels_to_pixels(shapes, image), image.level_shapes[0][: image.ndim]
    shared, visible = len(matrix) - 1, pixel_at(viewer, image, viewer.dims.point)
    patches = []
    for number, (kind, points) in enumerate(zip(shapes.shape_type, shapes.data, strict=True), 1):
        corners = np.tile(visible.astype(float), (len(points), 1))
        corners[:, -shared:] = points[:, -shared:] @ matrix[:-1, :-1].T + matrix[:-1, -1]
        spans = np.ptp(corners, axis=0) > NEAR
        if spans.sum() < 2:
            spans[displayed_axes(viewer, image)[-2:]] = True
        low, high = corners.min(axis=0), corners.max(axis=0)
        if kind == "ellipse":  # turned, it does not reach the corners around it
            reach = np.hypot(*(corners[[1, 3]] - corners[0]) / 2)
            low, high = (low + high) / 2 - reach, (low + high) / 2 + reach
        starts = np.where(spans, np.ceil(low - NEAR), 0 if through else np.rint(low))
        stops = np.where(spans, np.floor(high + NEAR) + 1, lengths if through else starts + 1)
        starts = starts.clip(0, lengths).astype(np.int64)
        stops = stops.clip(starts, lengths).astype(np.int64)
        region = tuple(map(slice, starts.tolist(), stops.tolist()))
        patch = Patch(number, region, tuple(np.flatnonzero(spans).tolist()))
        upright = kind == "rectangle" and (np.minimum(corners - low, high - corners) < NEAR).all()
        if kind in ("rectangle", "polygon", "ellipse") and spans.sum() == 2 and not upright:
            outline = tuple(map(tuple, (corners - starts)[:, spans].tolist()))
            patch = patch._replace(outline=outline, is_ellipse=kind == "ellipse")
        patches.append(patch)
    return patches
