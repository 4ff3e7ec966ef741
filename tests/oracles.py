"""Slow, plainly right versions of the operations."""

import numpy as np
from scipy import ndimage


def frames_of(array, axes):
    """Each frame's index on the other axes, with a view of the frame."""
    axes = range(array.ndim) if axes is None else sorted(axis % array.ndim for axis in axes)
    others = [axis for axis in range(array.ndim) if axis not in axes]
    moved = array.transpose(*others, *axes)
    return [(index, moved[index]) for index in np.ndindex(moved.shape[: len(others)])]


def label(image, steps=None, by_value=True, compact=True, axes=None):
    """SciPy's labelling of each value in turn, numbered by first pixel."""
    result = np.zeros(image.shape, np.int64)
    position = np.arange(image.size).reshape(image.shape)
    count = 0
    for (_, frame), (_, out), (_, flat) in zip(
        *(frames_of(array, axes) for array in (image, result, position)), strict=True
    ):
        foreground = (frame != 0) & (frame == frame)
        masks = [frame == v for v in np.unique(frame[foreground])] if by_value else [foreground]
        structure = ndimage.generate_binary_structure(frame.ndim, steps or frame.ndim)
        for mask in masks:
            parts, _ = ndimage.label(mask, structure)
            _, first, part = np.unique(parts[mask], return_index=True, return_inverse=True)
            out[mask] = flat[mask][first][part] + 1
        if compact:
            distinct, rank = np.unique(out[foreground], return_inverse=True)
            out[foreground] = count + rank + 1
            count += len(distinct)
    return result


def measure(labels, axes=None):
    """The default columns, as lists of Python numbers."""
    ndim = labels.ndim if axes is None else len(axes)
    names = [
        "label",
        *(f"frame-{i}" for i in range(labels.ndim - ndim)),
        "area",
        *(f"bbox-{i}" for i in range(2 * ndim)),
        *(f"centroid-{i}" for i in range(ndim)),
    ]
    rows = []
    for index, frame in frames_of(labels, axes):
        for value in np.unique(frame[(frame != 0) & (frame == frame)]):
            points = np.argwhere(frame == value)
            box = [*points.min(0).tolist(), *(points.max(0) + 1).tolist()]
            rows.append([int(value), *index, len(points), *box, *points.mean(0).tolist()])
    return {name: [row[i] for row in rows] for i, name in enumerate(names)}


def as_lists(stats):
    return {name: column.tolist() for name, column in stats.items()}
