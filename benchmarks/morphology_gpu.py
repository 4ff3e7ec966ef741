"""Morphology on the GPU, beside NPP, CuPy and pyclesperanto."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import napari_cc as cc

from . import npp
from .cases import equal, greys, library, over, with_footprints
from .harness import Case, Peer, Row
from .inputs import Array, Images, Named


def _masks(images: Images) -> Iterator[Named]:
    yield "blobs 8192²", partial(images.blobs, (8192, 8192))
    yield "blobs 8191×8195", partial(images.blobs, (8191, 8195))
    yield "blobs 0/255 8192²", lambda: images.blobs((8192, 8192)) * np.uint8(255)
    yield "immunohistochemistry 8192²", partial(images.real_mask, "immunohistochemistry", 8192)


def _erode(image: Array, footprint: Array) -> Case:
    cupy, ndimage = library("cupy"), library("cupyx.scipy.ndimage")
    on_gpu = cupy.asarray(footprint)
    shape = {"size": footprint.shape} if footprint.all() else {"footprint": on_gpu}
    peers = {"CuPy": Peer(partial(ndimage.grey_erosion, image, mode="nearest", **shape), equal)}
    if image.dtype == np.uint8 and image.ndim == 2:
        peers["NPP"] = Peer(partial(npp.erode, image, on_gpu), equal)
    if footprint.all() and image.ndim == 2:
        cle, radius = library("pyclesperanto"), len(footprint) // 2
        pushed = cle.push(image.get())
        call = partial(cle.minimum_filter, pushed, radius_x=radius, radius_y=radius, radius_z=0)
        peers["pyclesperanto"] = Peer(call, lambda a, b: equal(a.get(), cle.pull(b)))
    return Case(image, partial(cc.erode, image, footprint), peers)


def erode_mask(mask: Array, footprint: Array) -> Case:
    erode, on_gpu = (
        library("cupyx.scipy.ndimage").binary_erosion,
        library("cupy").asarray(footprint),
    )
    peer = Peer(partial(erode, mask, on_gpu, border_value=1), lambda a, b: equal(a != 0, b))
    return Case(mask, partial(cc.erode, mask, footprint), {"CuPy": peer})


def fill_holes(mask: Array) -> Case:
    call = partial(library("cupyx.scipy.ndimage").binary_fill_holes, mask)
    return Case(
        mask, partial(cc.fill_holes, mask), {"CuPy": Peer(call, lambda a, b: equal(a != 0, b))}
    )


_HUGE = greys(((16384, 16384), "u1"), ((16383, 16385), "u1"))
_LARGE = greys(
    ((8192, 8192), "u1"), ((8191, 8195), "u1"), ((8192, 8192), "u2"), ((8192, 8192), "f4")
)
_VOLUME = greys(((512,) * 3, "u2"))

ROWS = [
    Row("erode grey 3×3", "cuda", 1, with_footprints(_HUGE, [("box", 1)], _erode)),
    Row("erode grey 31×31", "cuda", 4, with_footprints(_LARGE, [("box", 15)], _erode)),
    Row(
        "erode grey disks", "cuda", 15, with_footprints(_LARGE, [("ball", 5), ("ball", 15)], _erode)
    ),
    Row("erode mask, disk", "cuda", 10, with_footprints(_masks, [("ball", 15)], erode_mask)),
    Row("erode grey 3D", "cuda", None, with_footprints(_VOLUME, [("box", 1), ("ball", 5)], _erode)),
    Row("fill holes", "cuda", None, over(_masks, fill_holes, only="blobs 8192")),
]
