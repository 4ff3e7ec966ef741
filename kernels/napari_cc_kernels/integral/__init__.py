"""Integral images (summed-area tables), and sums over boxes from them."""

from numpy.typing import DTypeLike

from .._arrays.arguments import as_dtype, flag
from .._arrays.axes import Axes, spatial_axes
from .._arrays.boxes import pixel_boxes
from .._arrays.devices import checked_device
from .._arrays.kinds import accept, is_lazy
from .._base.types import Array
from .corners import sum_boxes
from .tables import make_table, plan_table


def integral_image(
    image: Array,
    *,
    dtype: DTypeLike | None = None,
    padded: bool = False,
    squared: bool = False,
    axes: Axes = None,
    device: str = "auto",
) -> Array:
    """Sum, for each pixel, all pixels up to and including it on every spatial axis.

    Parameters
    ----------
    image : array
        Of bool, integer or float dtype, on the host or the GPU.
    dtype : dtype, optional
        By default float64 for floats and int64 for signed integers. Bool and unsigned images give
        uint32 if no image of their shape and dtype could overflow it, and otherwise uint64.
    padded : bool
        Add a leading zero on each spatial axis, as OpenCV does.
    squared : bool
        Sum the squares of the pixels.
    axes, device
        As for `label`.

    Returns
    -------
    array

    Raises
    ------
    OverflowError
        If a sum does not fit an integer dtype.

    Examples
    --------
    >>> integral_image([[1, 2], [3, 4]])
    array([[ 1,  3],
           [ 4, 10]])
    """
    image = accept(image, "image")
    spatial = spatial_axes(axes, image.ndim)
    padded, squared = flag("padded", padded), flag("squared", squared)
    if dtype is not None:
        floats_only = ("f", "a float dtype for a float image")
        dtype = as_dtype(
            "dtype",
            dtype,
            *(floats_only if image.dtype.kind == "f" else ("iuf", "an integer or float dtype")),
        )
    plan = plan_table(image.shape, image.dtype, spatial, dtype, padded, squared)
    if is_lazy(image):
        from . import dask

        return dask.integral(image, plan, checked_device(device))
    return make_table(plan, image, device)


def box_sum(table: Array, boxes: Array, *, axes: Axes = None, device: str = "auto") -> Array:
    """Sum an image over boxes, from its integral image, at a cost that ignores their size.

    Parameters
    ----------
    table : array
        From `integral_image`, not padded.
    boxes : array
        A row for each box: the starts on each of `axes`, then the half-open stops. What lies
        outside the image adds nothing.
    axes : int or sequence of int, optional
        The table's spatial axes, by default all.
    device : {"auto", "cpu", "cuda"}

    Returns
    -------
    array
        A sum for each box, followed by the table's other axes. Of int64, uint64 or float64.

    Examples
    --------
    >>> box_sum(integral_image([[1, 2], [3, 4]]), [[0, 1, 2, 2], [1, 0, 9, 9]])
    array([6, 7])
    """
    table = accept(table, "table")
    as_dtype("the dtype of table", table.dtype, "iuf", "an integer or float dtype")
    spatial = spatial_axes(axes, table.ndim)
    boxes = pixel_boxes(boxes, len(spatial))
    if is_lazy(table):
        from . import dask

        return dask.box_sum(table, boxes, spatial, checked_device(device))
    return sum_boxes(table, boxes, spatial, device)
