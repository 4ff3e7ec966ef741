"""Integral images and local thresholds, beside OpenCV, scikit-image, NPP, CuPy and cuCIM."""

from functools import partial

import numpy as np

import napari_cc as cc

from . import npp
from .assembled import sauvola_mask
from .cases import equal, greys, library, over, toolkit
from .harness import Case, Peer, Row
from .inputs import Array


def _fitting_int32(image: Array) -> Array:
    """The peers' sums are int32, and wrap silently."""
    image //= 255 * image.size // 2**31 + 1
    return image


def integral_on_cpu(image: Array) -> Case:
    opencv = library("cv2")
    if image.dtype == np.uint8:
        image, dtype, depth = _fitting_int32(image), "i4", opencv.CV_32S
    else:
        dtype, depth = "f8", opencv.CV_64F
    ours = partial(cc.integral_image, image, dtype=dtype, padded=True, axes=(0, 1), device="cpu")
    peer = Peer(partial(opencv.integral, image, sdepth=depth), partial(np.allclose, rtol=1e-12))
    return Case(image, ours, {"OpenCV": peer})


def integral_on_gpu(image: Array) -> Case:
    image = _fitting_int32(image)
    peers = {
        "NPP": Peer(lambda: npp.integral(library("cupy").ascontiguousarray(image)), equal),
        "CuPy": Peer(
            lambda: image.cumsum(0, "i4").cumsum(1, "i4"), lambda a, b: equal(a[1:, 1:], b)
        ),
    }
    if len(image) > 2**18:  # where NPP's sums differ from both CuPy's and ours
        del peers["NPP"]
    return Case(image, partial(cc.integral_image, image, dtype="i4", padded=True), peers)


def sauvola(image: Array, size: int) -> Case:
    kit = toolkit(image)
    level = partial(kit.module("filters").threshold_sauvola, image, size, r=128)
    # For some dtypes the peers round to float32, which moves pixels that are at their threshold.
    peer = Peer(lambda: image > level(), lambda ours, theirs: (ours != theirs).mean() < 1e-3)
    ours = partial(cc.threshold_local, image, size, "sauvola", r=128, device=kit.device)
    peers = {kit.skimage: peer}
    if kit.xp is np:
        name = "OpenCV" if image.ndim == 2 else "DIPlib"
        peers[name] = peer._replace(call=partial(sauvola_mask, image, size))
    return Case(image, ours, peers)


_SHAPES = [(256, 256), (1023, 1025), (4096, 4096), (8192, 8192)]
_PLANES = greys(*((shape, dtype) for dtype in ("u1", "f4") for shape in _SHAPES))
_LARGE = greys(((8192, 8192), "u1"), ((8191, 8195), "u1"))
_PAGES = greys(
    ((256, 256), "u1"),
    ((2047, 2049), "u2"),
    ((4096, 4096), "u1"),
    ((2048, 2048), "f4"),
    ((128,) * 3, "u1"),
)

ROWS = [
    Row("integral image", "cpu", 2, over(_PLANES, integral_on_cpu)),
    Row("Sauvola, 15 wide", "cpu", None, over(_PAGES, partial(sauvola, size=15))),
    Row("Sauvola, 101 wide", "cpu", None, over(_PAGES, partial(sauvola, size=101))),
    Row("integral image", "cuda", 5, over(_LARGE, integral_on_gpu)),
    Row("Sauvola, 15 wide", "cuda", None, over(_LARGE, partial(sauvola, size=15))),
]
