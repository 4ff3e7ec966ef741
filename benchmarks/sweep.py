"""Every function on awkward inputs: extreme shapes, layouts, dtypes and contents."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import napari_cc as cc

from . import analysis, derived, integral, labelling_cpu, labelling_gpu, usage
from . import morphology_cpu as cpu_morphology
from . import morphology_gpu as gpu_morphology
from .cases import Cases, over
from .harness import Row
from .inputs import Array, Images, Named, size_name

_PLANES = [(64, 64), (1531, 2857), (500_000, 8), (60_000, 67), (8, 500_000), (16384, 16384)]
_VOLUMES = [(32,) * 3, (5000, 16, 16), (3, 1000, 1000), (1024,) * 3]
_SQUARE = (3000, 3000)
_MORPHOLOGY = ("dilate", "opening", "closing", "gradient", "white_tophat", "black_tophat")


def _laid_out(make: Callable[[tuple[int, ...]], Array], most: float) -> Iterator[Named]:
    for shape in _PLANES:
        if np.prod(shape) <= most:
            yield size_name(shape), partial(make, shape)
    yield "Fortran 3000²", lambda: make(_SQUARE).copy("F")
    yield "Fortran 4096²", lambda: make((4096, 4096)).copy("F")
    yield "strided 3000²", lambda: make(_SQUARE).repeat(2, axis=1)[:, ::2]
    yield "a view of 2900²", lambda: make(_SQUARE)[50:-50, 50:-50]


def _tiled_blobs(images: Images, shape: tuple[int, ...]) -> Array:
    tile = images.blobs(tuple(min(n, 4096 if len(shape) == 2 else 256) for n in shape), 3)
    margins = [(0, n - m) for n, m in zip(shape, tile.shape, strict=True)]
    return images.xp.pad(tile, margins, "symmetric")


def _masks(images: Images, most: float = np.inf) -> Iterator[Named]:
    yield from _laid_out(partial(_tiled_blobs, images), most)
    yield "retina", partial(images.real_mask, "retina")
    yield "no objects", partial(images.xp.zeros, _SQUARE, bool)
    yield "one giant object", lambda: ~images.random(_SQUARE, 0.01)
    dot = images.xp.array([[True, False], [False, False]])
    yield "one-pixel objects", partial(images.xp.tile, dot, (1500, 1500))


def _typed_masks(images: Images) -> Iterator[Named]:
    for dtype in ("u1", "i2", "u4", "i8", "f4", "f8"):
        yield f"{dtype} 2000²", partial(lambda t: images.blobs((2000, 2000)).astype(t), dtype)


def _greys(images: Images, dtypes: str, most: float = np.inf) -> Iterator[Named]:
    yield from _laid_out(lambda shape: images.grey(shape, "u1"), most)
    for dtype in dtypes.split():
        yield f"{dtype} 3000²", partial(images.grey, _SQUARE, dtype)


def _volumes(images: Images) -> Iterator[Named]:
    for shape in _VOLUMES:
        yield size_name(shape), partial(_tiled_blobs, images, shape)
    yield "Fortran 200³", lambda: images.blobs((200,) * 3).copy("F")


def _few_masks(images: Images) -> Iterator[Named]:
    wanted = ("64²", "1531×2857", "Fortran 3000²", "retina", "one giant object")
    return (named for named in _masks(images) if named[0] in wanted)


def _few_greys(images: Images) -> Iterator[Named]:
    yield "retina", partial(images.real, "retina")
    for shape, dtype in [((64, 64), "u1"), ((1531, 2857), "u2"), ((2000, 2000), "f4")]:
        yield f"{dtype} {size_name(shape)}", partial(images.grey, shape, dtype)


def _with_frames(images: Images) -> Iterator[Named]:
    yield from _masks(images)
    yield images.frames()


def _with_colour(images: Images) -> Iterator[Named]:
    yield from _greys(images, "u2 i2 f4 f8")
    yield "RGB 1531×2857", partial(images.grey, (1531, 2857, 3), "u1")


_some_masks = partial(_masks, most=2**25)
_DISK = cc.footprint("ball", 2)
_opencv = partial(cpu_morphology.beside_opencv, footprint=_DISK)
_BOTH: dict[str, Cases] = {
    "erode_labels": over(_few_masks, derived.erode_labels),
    "dilate_labels": over(_few_masks, derived.dilate_labels),
    "clear_border": over(_few_masks, derived.clear_border),
    "keep_labels": over(_few_masks, derived.keep_labels),
    "crop_objects": over(_few_masks, derived.crop_objects),
    "box_sum": over(_few_greys, derived.box_sum),
    "box_mean": over(_few_greys, derived.box_mean),
    "Sauvola": over(
        partial(_greys, dtypes="i4 f8", most=2**25), partial(integral.sauvola, size=15)
    ),
    "analyze": over(_few_greys, analysis.pipeline),
}
_CPU: dict[str, Cases] = {
    "label": over(_with_frames, labelling_cpu.label_2d),
    "label by value": over(_typed_masks, partial(labelling_cpu.label_3d, binary=False)),
    "label with stats": over(_with_frames, labelling_cpu.label_with_stats_2d),
    "label 3D": over(_volumes, partial(labelling_cpu.label_3d, binary=True)),
    "measure": over(_some_masks, labelling_cpu.measure),
    "erode mask": over(_with_frames, _opencv),
    "erode grey": over(_with_colour, _opencv),
    **{name: over(_few_greys, partial(_opencv, operation=name)) for name in _MORPHOLOGY},
    "fill holes": over(_some_masks, cpu_morphology.fill_holes),
    "integral": over(partial(_greys, dtypes="u2 i2 f8"), integral.integral_on_cpu),
    "1,000 cut-outs": usage.many_shapes,
    "other options": usage.other_options,
}
_GPU: dict[str, Cases] = {
    "label": over(_masks, labelling_gpu.label),
    "label by value": over(_typed_masks, labelling_gpu.label),
    "label with stats": over(_some_masks, labelling_gpu.label_with_stats),
    "label 3D": over(_volumes, labelling_gpu.label),
    "measure": over(_some_masks, labelling_gpu.measure),
    "erode mask": over(_masks, partial(gpu_morphology.erode_mask, footprint=_DISK)),
    "erode grey": over(partial(_greys, dtypes="u2 f4 f8"), partial(derived.morphology, "erode")),
    **{name: over(_few_greys, partial(derived.morphology, name)) for name in _MORPHOLOGY},
    "fill holes": over(_some_masks, gpu_morphology.fill_holes),
    "integral": over(partial(_greys, dtypes=""), integral.integral_on_gpu),
}
ROWS = [
    Row(name, device, None, cases)
    for device, own in (("cpu", _CPU), ("cuda", _GPU))
    for name, cases in (own | _BOTH).items()
]
