"""Morphology on the CPU, beside OpenCV, SciPy, DIPlib and fill_voids."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import ndimage

import napari_cc as cc

from .assembled import dip_element, dip_opening, flood_filled
from .cases import equal, library, over, with_footprints
from .harness import Case, Peer, Row
from .inputs import Array, Images, Named, size_name

_FOOTPRINTS_2D = [("box", 1), ("box", 15), ("ball", 5), ("ball", 15)]
_FOOTPRINTS_3D = [("box", 1), ("ball", 5)]


def _masks_2d(images: Images) -> Iterator[Named]:
    yield "hubble_deep_field", partial(images.real_mask, "hubble_deep_field")
    for shape in [(256, 256), (2047, 2049), (4096, 4096), (8192, 8192)]:
        yield f"blobs {size_name(shape)}", partial(images.blobs, shape)
    yield "blobs 0/255 4096²", lambda: images.blobs((4096, 4096)) * np.uint8(255)
    yield "random 90% 4096²", partial(images.random, (4096, 4096), 0.9)
    yield images.frames()


def _grey_2d(images: Images) -> Iterator[Named]:
    yield "retina u1", partial(images.real, "retina")
    for shape, dtype in [((256, 256), "u1"), ((2047, 2049), "u2"), ((8192, 8192), "u1")]:
        yield f"{dtype} {size_name(shape)}", partial(images.grey, shape, dtype)
    for dtype in ("u1", "u2", "f4"):
        yield f"{dtype} 4096²", partial(images.grey, (4096, 4096), dtype)
    yield "RGB 2048²", partial(images.grey, (2048, 2048, 3), "u1")
    yield "1000 frames of 64²", partial(images.grey, (1000, 64, 64), "u2")


def beside_opencv(image: Array, footprint: Array, operation: str = "erode") -> Case:
    names = {"white_tophat": "tophat", "black_tophat": "blackhat"}
    name = (
        "MORPH_"
        + (names | {"opening": "open", "closing": "close"}).get(operation, operation).upper()
    )
    opencv, kernel = library("cv2"), footprint.view(np.uint8)
    pixels = image.view(np.uint8) if image.dtype == bool else image
    theirs = partial(opencv.morphologyEx, op=getattr(opencv, name), kernel=kernel)
    if image.ndim == 3 and image.shape[-1] != 3:
        axes, peer = (
            (1, 2),
            Peer(lambda: list(map(theirs, pixels)), lambda a, b: equal(a, np.array(b))),
        )
    else:
        axes, peer = (0, 1), Peer(partial(theirs, pixels), equal)
    ours = partial(getattr(cc, operation), image, footprint, axes=axes, device="cpu")
    peers = {"OpenCV": peer}
    if image.ndim == 2 and len(footprint) > 15 and operation in ("erode", "white_tophat"):
        peers["DIPlib"] = _diplib(pixels, footprint, operation)  # its cost follows the diameter
    return Case(image, ours, peers)


def _masks_3d(images: Images) -> Iterator[Named]:
    for size in (64, 203, 256):
        yield f"blobs {size}³", partial(images.blobs, (size,) * 3)
    yield "random 90% grain 4 256³", partial(images.random, (256,) * 3, 0.9, 4)


def _diplib(image: Array, footprint: Array, operation: str = "erode") -> Peer:
    dip = library("diplib")
    source, element = dip.Image(image, None), dip_element(footprint)
    if operation == "white_tophat":
        return Peer(lambda: image - np.asarray(dip_opening(source, element)), equal)
    return Peer(lambda: np.asarray(dip.Erosion(source, element)), equal)


def mask_3d(mask: Array, footprint: Array) -> Case:
    scipy = Peer(partial(ndimage.binary_erosion, mask, footprint, border_value=1), equal)
    ours = partial(cc.erode, mask, footprint, device="cpu")
    return Case(mask, ours, {"SciPy": scipy, "DIPlib": _diplib(mask, footprint)})


def _grey_3d(images: Images) -> Iterator[Named]:
    for size, dtype in [(64, "u2"), (203, "u1"), (203, "f4"), (256, "u2")]:
        yield f"{dtype} {size}³", partial(images.grey, (size,) * 3, dtype)


def volume(image: Array, footprint: Array) -> Case:
    ours = partial(cc.erode, image, footprint, device="cpu")
    return Case(image, ours, {"DIPlib": _diplib(image, footprint)})


def _holed(images: Images) -> Iterator[Named]:
    yield "coins", partial(images.real_mask, "coins")
    yield "immunohistochemistry 4096²", partial(images.real_mask, "immunohistochemistry", 4096)
    yield "inverted blobs 4096²", lambda: ~images.blobs((4096, 4096))
    yield "blobs 4096²", partial(images.blobs, (4096, 4096))
    yield "blobs 0/255 4096²", lambda: images.blobs((4096, 4096)) * np.uint8(255)
    yield "random 50% grain 4 2047×2049", partial(images.random, (2047, 2049), 0.5, 4)
    yield "random 50% grain 1 2048²", partial(images.random, (2048, 2048), 0.5)
    yield "blobs 256³", partial(images.blobs, (256,) * 3)


def fill_holes(mask: Array) -> Case:
    dip, binary = library("diplib"), mask != 0
    calls: dict[str, Any] = {
        "SciPy": partial(ndimage.binary_fill_holes, mask),
        "fill_voids": partial(library("fill_voids").fill, mask),
        "DIPlib": lambda: np.asarray(dip.FillHoles(dip.Image(binary, None), 1)),
    } | ({"OpenCV": partial(flood_filled, mask)} if mask.ndim == 2 else {})
    peers = {name: Peer(call, lambda a, b: equal(a != 0, b != 0)) for name, call in calls.items()}
    return Case(mask, partial(cc.fill_holes, mask, device="cpu"), peers)


def _backgrounds(images: Images) -> Iterator[Named]:
    for dtype in ("u1", "u2"):
        yield f"{dtype} 2048²", partial(images.grey, (2048, 2048), dtype)


def _one_image(images: Images) -> Iterator[Named]:
    yield "u1 4096²", partial(images.grey, (4096, 4096), "u1")


_BOXES = [("box", radius) for radius in (3, 15, 63, 255)]
_tophat = partial(beside_opencv, operation="white_tophat")

ROWS = [
    Row("erode mask 2D", "cpu", 5, with_footprints(_masks_2d, _FOOTPRINTS_2D, beside_opencv)),
    Row("erode grey 2D", "cpu", 2.5, with_footprints(_grey_2d, _FOOTPRINTS_2D, beside_opencv)),
    Row("erode mask 3D", "cpu", 10, with_footprints(_masks_3d, _FOOTPRINTS_3D, mask_3d)),
    Row("erode grey 3D", "cpu", 10, with_footprints(_grey_3d, _FOOTPRINTS_3D, volume)),
    Row("erode, growing boxes", "cpu", None, with_footprints(_one_image, _BOXES, beside_opencv)),
    Row("top-hat, radius 50", "cpu", None, with_footprints(_backgrounds, [("ball", 50)], _tophat)),
    Row("fill holes", "cpu", 2, over(_holed, fill_holes)),
]
