"""Check and plan a call once, and reuse that for images of the same form.

For a small image, or any on a GPU, checking and planning take longer than the kernels do.
"""

import contextlib
import math
from collections.abc import Callable, Hashable
from operator import is_
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from ..common.threads import get_threads
from ..common.types import Array
from .arrays import FlatView, is_readable, like, on_gpu, to_backend
from .lazy import is_lazy

#: Takes an image of the form that it was prepared for.
Prepared = Callable[[Array], Any]

_MOST_KEPT = 64  # keys, of which a plan has one or two
#: A plan may hold a number for each place on an axis, so those for longer axes are not kept.
_LONGEST_AXIS = 2**20
_PLAIN = (type(None), int, float, str, type, range, np.dtype, np.integer, np.bool_)
#: A plan by its printed options; and by the options themselves, those and the plan.
_kept: dict[Hashable, Any] = {}


class Form(NamedTuple):
    """All that a plan may know of an image."""

    shape: tuple[int, ...]
    dtype: np.dtype  # in native byte order
    on_gpu: bool
    #: "C" if kernels can read it as it is, "F" for Fortran order, or else "".
    order: str

    @staticmethod
    def of(image: Array) -> "Form":
        dtype = image.dtype if image.dtype.isnative else image.dtype.newbyteorder("=")
        if is_lazy(image):
            return Form(image.shape, dtype, False, "")
        flags, resident = image.flags, on_gpu(image)
        if not flags.c_contiguous:
            return Form(image.shape, dtype, resident, "F" if flags.f_contiguous else "")
        return Form(image.shape, dtype, resident, "C" if resident or is_readable(image) else "")

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def prepared(
    prepare: Callable[..., Any], image: Array, options: tuple[Any, ...], *checked: Hashable
) -> Any:
    """Return `prepare(form, options, *checked)`, or what that gave before. `image` is not lazy.

    `options` are as the user gave them. Equal ones may differ, as 1 and True or 0.0 and -0.0 do, so
    they are known by being the very same objects, or else by how they print.
    """
    layout = image.flags.num if type(image) is np.ndarray else image.strides
    call = (prepare, image.shape, image.dtype, layout, get_threads(), checked)
    try:
        known, plan = _kept[call, options]
        if all(map(is_, known, options)):
            return plan
    except (KeyError, TypeError):  # TypeError: a list or an array is among the options
        pass
    if not _prints_exactly(options) or max(image.shape, default=0) > _LONGEST_AXIS:
        return prepare(Form.of(image), options, *checked)
    printed = call, repr(options)
    plan = _kept.get(printed) or prepare(Form.of(image), options, *checked)
    if len(_kept) >= _MOST_KEPT:
        forget_plans()
    _kept[printed] = plan
    with contextlib.suppress(TypeError):
        _kept[call, options] = options, plan
    return plan


def forget_plans() -> None:
    _kept.clear()


def on_whole(
    on_flat: Prepared,
    order: tuple[int, ...],
    shape: tuple[int, ...],
    form: Form,
    backend: ModuleType,
    in_parts: bool = False,
) -> Prepared:
    """Wrap a function of flat arrays on `backend`, whose axes are in `order`.

    With `in_parts`, the function only takes slices of its input, and gets a `FlatView`.
    """
    axes = tuple(range(len(order)))
    if form.order == "C" and form.on_gpu == backend.ON_GPU and order == axes:
        return lambda image: on_flat(image.ravel()).reshape(shape)
    moved, back = [shape[axis] for axis in order], tuple(map(order.index, axes))

    def on_image(image: Array) -> Array:
        turned = image.transpose(order)
        flat = FlatView(turned, backend) if in_parts else to_backend(turned, backend).ravel()
        return like(image, on_flat(flat)).reshape(moved).transpose(back)

    return on_image


def _prints_exactly(value: object) -> bool:
    if isinstance(value, tuple | list):
        return all(map(_prints_exactly, value))
    return isinstance(value, _PLAIN)
