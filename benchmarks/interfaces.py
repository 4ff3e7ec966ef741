"""The same case with its images as another kind of array. The peers keep their own kind."""

from collections.abc import Callable
from functools import partial
from typing import Any

from .cases import library
from .harness import Case
from .inputs import Array


def _converted(case: Case, convert: Callable[[Array], Array]) -> Callable[[], Any]:
    ours: Any = case.ours
    given = (convert(each) if each is case.source else each for each in ours.args)
    return partial(ours.func, *given, **ours.keywords)


def _torch(case: Case) -> Case:
    return case._replace(ours=_converted(case, library("torch").from_dlpack))


def _dask(case: Case) -> Case:
    """In chunks of the advised size, and computed. The peers work in memory."""
    dask, side = library("dask"), 256 if min(case.source.shape[2:], default=0) > 4 else 4096
    call = _converted(case, partial(library("dask.array").from_array, chunks=side, name=False))

    def computed() -> Any:
        result = call()
        if isinstance(result, tuple):
            return result[0].compute(), result[1]
        return dask.compute(result, traverse=isinstance(result, list))[0]

    return case._replace(ours=computed)


ARRAY_KINDS: dict[str, Callable[[Case], Case]] = {
    "plain": lambda case: case,
    "torch": _torch,
    "dask": _dask,
}
