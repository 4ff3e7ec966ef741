"""Cut boxes out of an image."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._arrays.arguments import flag, sizes
from .._arrays.axes import Axes, shared_axes, spatial_axes
from .._arrays.boxes import normalized_boxes, pixel_boxes
from .._arrays.devices import checked_device
from .._arrays.kinds import accept, is_lazy, require_one_gpu, to_host
from .._base.types import Array
from ..measure import measure
from ..measure.stats import Stats
from .extraction import Sampling, Selection, extract_in_memory, in_array_order, sampling_for


def crop(
    image: Array,
    boxes: Array,
    *,
    normalized: bool = False,
    box_index: Array | None = None,
    fill: float = 0,
    size: int | Sequence[int] | None = None,
    interpolation: str = "linear",
    dtype: DTypeLike | None = None,
    axes: Axes = None,
    device: str = "auto",
) -> Any:
    """Copy boxes out of an image, and optionally resample them to one size.

    Parameters
    ----------
    image : array
        Of bool, integer or float dtype, on the host or the GPU.
    boxes : array
        A row for each box: the starts on each of `axes`, then the half-open stops.
    normalized : bool
        Read the boxes as Arm Compute Library does. A coordinate c is pixel
        ``floor(c * (n - 1) + 0.5)`` in float32, both ends are included, and a stop before its
        start flips that axis.
    box_index : array of int, optional
        For each box, its image along axis 0. The crops do not have that axis.
    fill : number
        The value outside the image.
    size : int or sequence of int, optional
        Resample each crop to this shape, with half-pixel centres and repeated edges.
    interpolation : {"linear", "nearest"}
    dtype : dtype, optional
        By default the image's. An integer dtype that cannot hold a value is an error.
    axes : int or sequence of int, optional
        The 1 to 3 axes that the boxes cut, by default all. Others, such as channels, stay whole.
    device : {"auto", "cpu", "cuda"}

    Returns
    -------
    list of arrays, or with `size` one array whose first axis counts the boxes

    Examples
    --------
    >>> crop([[1, 2, 3], [4, 5, 6]], [[0, 1, 1, 4]])
    [array([[2, 3, 0]])]
    >>> crop([10, 20], [[0, 2]], size=4)
    array([[10, 12, 18, 20]])
    """
    image = accept(image, "image")
    if box_index is not None and axes is None and 1 < image.ndim <= 3:
        axes = tuple(range(1, image.ndim))
    spatial = spatial_axes(axes, image.ndim)
    sampling = sampling_for(image, len(spatial), size, interpolation, fill, dtype)
    if flag("normalized", normalized):
        pixels = normalized_boxes(boxes, tuple(image.shape[axis] for axis in spatial))
    else:
        pixels = pixel_boxes(boxes, len(spatial), resampled=size is not None)
    if box_index is None:
        return extract(image, Selection(spatial, pixels), sampling, device)
    if 0 in spatial:
        raise ValueError(f"axes must leave out axis 0, along which box_index picks, got {axes!r}")
    frames = _batch_positions(box_index, len(pixels), len(image))
    return extract(image, Selection(spatial, pixels, (0,), frames), sampling, device)


def _batch_positions(box_index: object, count: int, batch: int) -> np.ndarray:
    index = to_host(accept(box_index, "box_index")).copy()  # which cannot change once checked
    if index.size and index.dtype.kind not in "iu":
        raise TypeError(f"box_index must hold integers, got {index.dtype}")
    if index.shape != (count,):
        raise ValueError(
            f"box_index must have a number for each of {count} boxes, got shape {index.shape}"
        )
    wrong = index[(index < 0) | (index >= batch)]
    if len(wrong):
        raise ValueError(f"box_index must lie between 0 and {batch - 1}, got {wrong[0]}")
    return index.astype(np.int64)


def crop_objects(
    image: Array,
    labels: Array,
    *,
    pad: int | Sequence[int] = 0,
    mask: bool = False,
    size: int | Sequence[int] | None = None,
    interpolation: str = "linear",
    axes: Axes = None,
    device: str = "auto",
) -> Any:
    """Cut out each object's bounding box: a crop for each row of ``measure(labels)``, in order.

    Parameters
    ----------
    image : array
    labels : array
        Of the image's shape, or without its leading or trailing channel axes, which the crops
        then keep. A crop comes from its object's frame, and has no frame axes.
    pad : int or sequence of int
        Pixels to add on both sides, for all of `axes` or for each. Outside the image they are 0.
    mask : bool
        Set all but the object to 0, before any resampling.
    size, interpolation, device
        As for `crop`.
    axes : int or sequence of int, optional
        The image's spatial axes, by default all that the labels have.

    Returns
    -------
    list of arrays, or with `size` one array whose first axis counts the objects

    Examples
    --------
    >>> crop_objects([5, 6, 7, 8], [2, 0, 1, 1], pad=1)
    [array([6, 7, 8, 0]), array([0, 5, 6])]
    """
    image, labels = accept(image, "image"), accept(labels, "labels")
    require_one_gpu([image, labels], "image and labels")
    shared, spatial = shared_axes(image.shape, labels.shape, axes)
    sampling = sampling_for(image, len(spatial), size, interpolation, 0, None)
    margins, mask = sizes("pad", pad, len(spatial), least=0), flag("mask", mask)
    own_axes = tuple(map(shared.index, spatial))
    table = measure(labels, properties="bbox", axes=own_axes, device=device)
    selection = objects_in(table, image.shape, shared, spatial, margins, labels if mask else None)
    return extract(image, selection, sampling, device)


def extract(image: Array, selection: Selection, sampling: Sampling, device: object) -> Any:
    """The crops of checked boxes: a list, or a stack if they are resampled."""
    selection, sampling = in_array_order(selection, sampling)
    if is_lazy(image) or is_lazy(selection.labels):
        from . import dask

        return dask.extract_lazily(image, selection, sampling, checked_device(device))
    return extract_in_memory(image, selection, sampling, device)


def objects_in(
    table: Stats,
    shape: tuple[int, ...],
    shared: tuple[int, ...],
    spatial: tuple[int, ...],
    margins: tuple[int, ...],
    labels: Array | None,
) -> Selection:
    """The boxes of labels that lie on an image's `shared` axes. With `labels`, only the objects."""
    ranks = [sorted(spatial).index(axis) for axis in spatial]
    starts = [table[f"bbox-{rank}"] - n for rank, n in zip(ranks, margins, strict=True)]
    stops = [table[f"bbox-{rank + len(ranks)}"] + n for rank, n in zip(ranks, margins, strict=True)]
    selection = Selection(spatial, np.column_stack(starts + stops))
    if picked := tuple(axis for axis in shared if axis not in spatial):
        position = [table[f"frame-{place}"] for place in range(len(picked))]
        frames = np.ravel_multi_index(position, [max(shape[axis], 1) for axis in picked])
        selection = selection._replace(picked=picked, frames=frames)
    return selection if labels is None else selection._replace(labels=labels, ids=table["label"])
