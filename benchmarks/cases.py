"""Small tools for writing rows."""

import importlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

import napari_cc as cc

from .harness import Case
from .inputs import Array, Images, Named, size_name

Cases = Callable[[Images], Iterator[tuple[str, Callable[[], Case]]]]


def over(
    inputs: Callable[[Images], Iterable[Named]], case: Callable[[Array], Case], only: str = ""
) -> Cases:
    """The cases that `case` makes of each input whose name contains `only`."""

    def cases(images: Images) -> Iterator[tuple[str, Callable[[], Case]]]:
        for name, make in inputs(images):
            if only in name:
                yield name, partial(lambda make: case(make()), make)

    return cases


def greys(*kinds: tuple[tuple[int, ...], str]) -> Callable[[Images], Iterator[Named]]:
    """Noise of each (shape, dtype)."""
    return lambda images: (
        (f"{dtype} {size_name(shape)}", partial(images.grey, shape, dtype))
        for shape, dtype in kinds
    )


def library(name: str) -> Any:
    """Import a peer when its row runs, so that a machine needs only the peers it can use."""
    return importlib.import_module(name)


class Toolkit(NamedTuple):
    """NumPy, SciPy and scikit-image, or their twins for the GPU."""

    device: str
    xp: Any
    ndimage: Any
    scipy: str  # the name to report
    skimage: str

    def module(self, name: str) -> Any:
        return library(f"{'' if self.xp is np else 'cucim.'}skimage.{name}")


def toolkit(image: Array, on_gpu: bool = False) -> Toolkit:
    if isinstance(image, np.ndarray) and not on_gpu:
        return Toolkit("cpu", np, library("scipy.ndimage"), "SciPy", "scikit-image")
    return Toolkit("cuda", library("cupy"), library("cupyx.scipy.ndimage"), "CuPy", "cuCIM")


def equal(ours: Array, theirs: Array) -> bool:
    return ours.shape == theirs.shape and bool((ours == theirs).all())


def renumbering(ours: Array, theirs: Array, xp: Any) -> Array | None:
    """The peer's id for each of ours, or None unless both split the image into the same objects."""
    theirs_of = xp.zeros(int(ours.max()) + 1, theirs.dtype)
    theirs_of[ours] = theirs
    one_to_one = len(xp.unique(theirs_of)) == len(theirs_of) and theirs_of[0] == 0
    return theirs_of if one_to_one and equal(theirs_of[ours], theirs) else None


def with_footprints(
    inputs: Callable[[Images], Iterable[Named]],
    footprints: Iterable[tuple[str, int]],
    case: Callable[[Array, Array], Case],
) -> Cases:
    """The cases that `case` makes of each input with each (shape, radius)."""

    def build(make: Callable[[], Array], shape: str, radius: int, ndim: int) -> Case:
        return case(make(), cc.footprint(shape, radius, ndim=ndim))

    def cases(images: Images) -> Iterator[tuple[str, Callable[[], Case]]]:
        for (name, make), (shape, radius) in product(inputs(images), footprints):
            ndim = 3 if "³" in name else 2
            footprint = f"box {2 * radius + 1}" if shape == "box" else f"{shape} r{radius}"
            yield f"{footprint}, {name}", partial(build, make, shape, radius, ndim)

    return cases
