"""The CPU operations on awkward inputs: extreme shapes, layouts, dtypes and contents."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import napari_cc as cc

from . import integral, labelling_cpu, morphology_cpu
from .cases import over
from .harness import Row
from .inputs import Array, Images, Named, size_name

_PLANES = [(64, 64), (1531, 2857), (500_000, 8), (60_000, 67), (8, 500_000), (16384, 16384)]
_VOLUMES = [(32,) * 3, (5000, 16, 16), (3, 1000, 1000), (1024,) * 3]
_SQUARE = (3000, 3000)


def _laid_out(make: Callable[[tuple[int, ...]], Array], most: float) -> Iterator[Named]:
    for shape in _PLANES:
        if np.prod(shape) <= most:
            yield size_name(shape), partial(make, shape)
    yield "Fortran 3000²", lambda: np.asfortranarray(make(_SQUARE))
    yield "Fortran 4096²", lambda: np.asfortranarray(make((4096, 4096)))
    yield "strided 3000²", lambda: make(_SQUARE).repeat(2, axis=1)[:, ::2]
    yield "a view of 2900²", lambda: make(_SQUARE)[50:-50, 50:-50]


def _tiled_blobs(images: Images, shape: tuple[int, ...]) -> Array:
    tile = images.blobs(tuple(min(n, 4096 if len(shape) == 2 else 256) for n in shape), 3)
    return np.pad(tile, [(0, n - m) for n, m in zip(shape, tile.shape, strict=True)], "symmetric")


def _masks(images: Images, most: float = np.inf) -> Iterator[Named]:
    yield from _laid_out(partial(_tiled_blobs, images), most)
    yield "retina", partial(images.real_mask, "retina")
    yield "no objects", partial(np.zeros, _SQUARE, bool)
    yield "one giant object", lambda: ~images.random(_SQUARE, 0.01)
    yield "one-pixel objects", lambda: np.tile([[True, False], [False, False]], (1500, 1500))


def _greys(images: Images, dtypes: str, most: float = np.inf) -> Iterator[Named]:
    yield from _laid_out(lambda shape: images.grey(shape, "u1"), most)
    for dtype in dtypes.split():
        yield f"{dtype} 3000²", partial(images.grey, _SQUARE, dtype)


def _volumes(images: Images) -> Iterator[Named]:
    for shape in _VOLUMES:
        yield size_name(shape), partial(_tiled_blobs, images, shape)
    yield "Fortran 200³", lambda: np.asfortranarray(images.blobs((200,) * 3))


_some_masks = partial(_masks, most=2**25)
_erode = partial(morphology_cpu.beside_opencv, footprint=cc.footprint("ball", 2))
_CASES = {
    "label": over(_masks, labelling_cpu.label_2d),
    "label with stats": over(_masks, labelling_cpu.label_with_stats_2d),
    "label 3D": over(_volumes, partial(labelling_cpu.label_3d, binary=True)),
    "measure": over(_some_masks, labelling_cpu.measure),
    "erode mask": over(_masks, _erode),
    "erode grey": over(partial(_greys, dtypes="u2 i2 f4 f8"), _erode),
    "fill holes": over(_some_masks, morphology_cpu.fill_holes),
    "integral": over(partial(_greys, dtypes="u2 i2 f8"), integral.integral_on_cpu),
    "Sauvola": over(
        partial(_greys, dtypes="i4 f8", most=2**25), partial(integral.sauvola, size=15)
    ),
}
ROWS = [Row(name, "cpu", None, cases) for name, cases in _CASES.items()]
