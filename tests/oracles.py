"""Slow, plainly right versions of the operations."""

import functools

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


PAD_MODES = {
    "constant": "constant",
    "replicate": "edge",
    "reflect": "symmetric",
    "reflect101": "reflect",
    "wrap": "wrap",
}


def never_winning(dtype, maximum):
    if dtype.kind in "iu":
        return np.iinfo(dtype).min if maximum else np.iinfo(dtype).max
    return not maximum if dtype.kind == "b" else (-np.inf if maximum else np.inf)


def shifted_copies(frame, footprint, anchor, border, constant):
    """For each true cell, its offset and the padded frame moved by that offset."""
    widths = [(a, n - 1 - a) for a, n in zip(anchor, footprint.shape, strict=True)]
    if border == "constant":
        padded = np.full(np.add(frame.shape, footprint.shape) - 1, constant, frame.dtype)
        padded[tuple(slice(a, a + n) for a, n in zip(anchor, frame.shape, strict=True))] = frame
    else:
        padded = np.pad(frame, widths, PAD_MODES[border])
    for cell in np.argwhere(footprint):
        view = tuple(slice(q, q + n) for q, n in zip(cell, frame.shape, strict=True))
        yield cell - anchor, padded[view]


def for_each_frame(step, image, footprint, default, **options):
    """Apply `step(frame, copies)` to each frame, as the morphology arguments in `options` say."""
    footprint, axes = np.asarray(footprint, bool), options.get("axes")
    anchor = np.array(options.get("anchor") or [n // 2 for n in footprint.shape])
    if axes is not None:
        order = np.argsort([axis % image.ndim for axis in axes])
        footprint, anchor = footprint.transpose(order), anchor[order]
    result = image.astype(image.dtype.newbyteorder("="))
    frames = frames_of(result, axes)
    value = options.get("border_value")
    values = np.array(default if value is None else value, result.dtype)
    constants = np.broadcast_to(values, np.add(frames[-1][0], 1).astype(int))
    for index, frame in frames:
        for _ in range(options.get("iterations", 1)):
            border = options.get("border", "constant")
            frame[...] = step(
                frame, shifted_copies(frame, footprint, anchor, border, constants[index])
            )
    return result


def extreme(image, footprint, maximum, **options):
    def step(frame, copies):
        return functools.reduce(np.maximum if maximum else np.minimum, (copy for _, copy in copies))

    return for_each_frame(step, image, footprint, never_winning(image.dtype, maximum), **options)


def two_steps(image, footprint, maximum_first, **options):
    footprint = np.asarray(footprint)
    anchor = options.get("anchor") or [n // 2 for n in footprint.shape]
    mirrored = options | {
        "anchor": [n - 1 - a for n, a in zip(footprint.shape, anchor, strict=True)]
    }
    first = extreme(image, footprint, maximum_first, **options)
    return extreme(first, np.flip(footprint), not maximum_first, **mirrored)


def erode_labels(labels, footprint, **options):
    result = np.zeros_like(labels)
    value = options.pop("border_value", None)
    for each in np.unique(labels[labels > 0]):
        mask = labels == each
        for _ in range(options.get("iterations", 1)):
            once = options | {
                "iterations": 1,
                "border_value": value is None or np.equal(value, each),
            }
            mask &= extreme(mask, footprint, False, **once)
        result[mask] = each
    return result


def dilate_labels(labels, footprint, spacing=1, **options):
    def step(frame, copies):
        grown, least = frame.copy(), np.where(frame == 0, np.inf, -1)
        for offset, ids in copies:
            distance = np.sum((offset * spacing) ** 2)
            wins = (ids != 0) & ((distance < least) | ((distance == least) & (ids < grown)))
            grown[wins], least[wins] = ids[wins], distance
        return grown

    return for_each_frame(step, labels, footprint, 0, **options)


def fill_holes(image, max_area=None, axes=None):
    result = image.copy()
    for _, frame in frames_of(result, axes):
        background = (frame == 0) | (frame != frame)
        holes, count = ndimage.label(ndimage.binary_fill_holes(~background) & background)
        for hole in (holes == number for number in range(1, count + 1)):
            walls = np.unique(frame[ndimage.binary_dilation(hole) & ~hole])
            if len(walls) == 1 and (max_area is None or hole.sum() <= max_area):
                frame[hole] = walls[0]
    return result


def integral(image, axes, squared=False):
    """In Python's own integers, or in float64."""
    table = image.astype(float) if image.dtype.kind == "f" else image.astype(object) + 0
    table = table * table if squared else table
    for axis in range(image.ndim) if axes is None else axes:
        table = table.cumsum(axis)
    return table


def windows(image, sides, border, axes):
    """Each pixel's window, flattened along a new last axis."""
    axes = tuple(range(image.ndim)) if axes is None else axes
    margins = [(0, 0)] * image.ndim
    for axis, side in zip(axes, sides, strict=True):
        margins[axis] = (side // 2, (side - 1) // 2)
    padded = np.pad(image, margins, PAD_MODES[border])
    return np.lib.stride_tricks.sliding_window_view(padded, sides, axes).reshape(*image.shape, -1)


def cut(image, positions, fill):
    """The pixels at `positions`, a range for some axes by number, and `fill` outside."""
    for axis, wanted in positions.items():
        length = image.shape[axis]
        image = np.insert(image, length, fill, axis)
        image = image.take([at if 0 <= at < length else length for at in wanted], axis)
    return image


def resized(image, sizes, linear):
    """Resample some axes, by number. Linear results are float64."""
    for axis, size in sizes.items():
        length = image.shape[axis]
        if linear:
            centres = (np.arange(size) + 0.5) * length / size - 0.5
            along = functools.partial(np.interp, centres, np.arange(length))
            image = np.apply_along_axis(along, axis, image.astype(float))
        else:
            image = image.take([(2 * i + 1) * length // (2 * size) for i in range(size)], axis)
    return image
