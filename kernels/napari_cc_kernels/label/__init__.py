"""Connected components.

`objects.py` is what the other features use: objects as runs, to add up and to paint.
"""

from functools import partial
from types import ModuleType

from numpy.typing import DTypeLike

from .._arrays.axes import Axes
from .._arrays.devices import dispatch
from .._arrays.kinds import accept, is_lazy, to_host
from .._base.types import Array
from .accumulators import choose_fields
from .objects import components
from .plan import no_labels, paint_labels, plan_labelling


def label(
    image: Array,
    *,
    connectivity: int | None = None,
    by_value: bool = True,
    compact: bool = True,
    dtype: DTypeLike | None = None,
    axes: Axes = None,
    device: str = "auto",
) -> Array:
    """Give each connected object its own id.

    Parameters
    ----------
    image : array
        Of bool, integer or float dtype, on the host, on the GPU or chunked. Zero and NaN are
        background.
    connectivity : int, optional
        4 or 8 in 2D; 6, 18 or 26 in 3D; or, as in scikit-image, the most axes along which a
        neighbour may differ. By default all neighbours touch.
    by_value : bool
        Join only neighbours of equal value. With False, any two foreground neighbours join.
    compact : bool
        Number objects 1, 2, ... in raster order of their first pixels, frame after frame. With
        False, an id is the flat index of the object's first pixel plus 1.
    dtype : dtype, optional
        An integer dtype that holds every id. By default int32, or int64 when the ids need it.
    axes : int or sequence of int, optional
        The 1 to 3 spatial axes, by default all. Other axes hold independent frames.
    device : {"auto", "cpu", "cuda"}
        Where to compute. The result is the same.

    Returns
    -------
    labels : array
        Of the image's shape: NumPy for a host image, CuPy for a GPU image, Dask for a chunked one.

    Examples
    --------
    >>> label([[1, 0, 1], [0, 1, 0]], connectivity=4)
    array([[1, 0, 2],
           [0, 3, 0]], dtype=int32)
    """
    image = accept(image, "image")
    plan = plan_labelling(image, connectivity, by_value, compact, dtype, axes, device)
    if is_lazy(image):
        from . import dask

        return dask.lazy_labels(
            image,
            plan,
            partial(dask.chunked_components, image, plan.layout, plan.adjacency, device),
        )

    def work(backend: ModuleType) -> Array:
        if image.size == 0:
            return no_labels(image, plan)
        objects = components(image, plan.layout, plan.adjacency, backend)
        if plan.compact:
            return plan.layout.unflatten(paint_labels(objects, plan), image)
        fields = choose_fields(len(plan.layout.thick), first=True)
        objects.require(8 * (2 if plan.layout.back is None else 3 + image.ndim))
        ids = plan.ids(to_host(objects.accumulate(fields))[fields.first])
        return plan.layout.unflatten(paint_labels(objects, plan, ids), image)

    return dispatch(work, image, device, plan.cost)
