"""Split touching objects at their necks, by a watershed of the distance to their edges."""

import math
from functools import partial

import numpy as np
from scipy import ndimage
from skimage.morphology import local_maxima, reconstruction
from skimage.segmentation import watershed

import napari_cc_kernels as kernels
from napari_cc_kernels import Array, is_lazy, measure, to_host

from .boxes import Boxes
from .pixel_grid import PixelGrid
from .steps import Progress, Steps, finish

_OBJECTS_PER_STEP = 100
_MOST_IN_A_FRAME = 2**27  # pixels, of a lazy image


def splitting(labels: Array, depth: float, grid: PixelGrid, steps: int) -> Steps[Array]:
    """An image in which touching parts differ in value. `steps` is the connectivity.

    Each object is worked on in its own box, which takes little memory and can stop at any time.
    """
    if is_lazy(labels):
        if math.prod(labels.shape[axis] for axis in grid.axes) > _MOST_IN_A_FRAME:
            raise ValueError(
                "splitting needs whole objects, and so whole frames, which are too large here: "
                "crop the image, or turn splitting off"
            )
        frames = labels.rechunk(dict.fromkeys(grid.axes, -1))
        return kernels.map_chunks(partial(_split_block, depth, grid, steps), frames, {}, np.int32)
    labels = to_host(labels)
    boxes = Boxes.of(measure(labels, properties="bbox", axes=grid.axes), grid.axes, labels.ndim)
    parts = np.zeros(labels.shape, np.int64 if labels.size >= 2**31 else np.int32)
    frames = tuple(axis for axis in range(labels.ndim) if axis not in grid.axes)
    used = 0
    for row, number in enumerate(boxes.ids):
        if row % _OBJECTS_PER_STEP == 0:
            yield Progress("Splitting touching objects", 0.5 + 0.3 * row / len(boxes.ids))
        region = boxes.region(row)
        mask = (labels[region] == number).squeeze(frames)
        pieces = _pieces(mask, depth, grid.steps, steps)[mask]
        parts[region].squeeze(frames)[mask] = used + pieces
        used += int(pieces.max())
    return parts


def _split_block(depth: float, grid: PixelGrid, steps: int, block: Array) -> Array:
    return finish(splitting(block, depth, grid, steps)).astype(np.int32, copy=False)


def _pieces(mask: np.ndarray, depth: float, spacing: tuple[float, ...], steps: int) -> np.ndarray:
    if max(mask.shape) < 5:  # no room for two peaks
        return mask.astype(np.int32)
    padded, inner = np.pad(mask, 1), (slice(1, -1),) * mask.ndim
    distance = ndimage.distance_transform_edt(padded, spacing)
    # Peaks that rise less than `depth` above the pass between them merge into one plateau.
    peaks = local_maxima(reconstruction(distance - (depth - 1e-9), distance), allow_borders=False)
    markers, count = ndimage.label(peaks & padded, np.ones((3,) * mask.ndim))
    if count < 2:
        return mask.astype(np.int32)
    basins = watershed(-distance, markers, connectivity=steps, mask=padded)[inner]
    return np.where(basins > 0, basins, count + 1)
