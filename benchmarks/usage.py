"""Ways of calling that the other rows leave out, on the CPU: loops over cut-outs, rarer options."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import napari_cc as cc

from . import derived, integral, labelling_cpu
from .cases import equal, library
from .harness import Case, Peer
from .inputs import Array, Images
from .morphology_cpu import beside_opencv

Named = Iterator[tuple[str, Callable[[], Case]]]
_SHAPE = (2000, 2100)


def _in_a_loop(make: Callable[[tuple[int, ...]], Array], case: Callable[[Array], Case]) -> Case:
    """Nearly each has a shape of its own, so no plan can be reused."""
    image, sides = make((200, 200)), np.random.default_rng(0).integers(30, 200, (1000, 2))
    parts = [image[:height, :width].copy() for height, width in sides]
    cases = list(map(case, parts))
    peers = [each.peers["OpenCV"] for each in cases]
    peer = Peer(
        lambda: [each.call() for each in peers], lambda a, b: all(map(peers[0].agrees, a, b))
    )
    source = np.concatenate(parts, axis=None)
    return Case(source, lambda: [each.ours() for each in cases], {"OpenCV": peer})


def many_shapes(images: Images) -> Named:
    grey = partial(images.grey, dtype="u1")
    erode = partial(beside_opencv, footprint=cc.footprint("ball", 2))
    yield "label", partial(_in_a_loop, images.blobs, labelling_cpu.label_2d)
    yield "label with stats", partial(_in_a_loop, images.blobs, labelling_cpu.label_with_stats_2d)
    yield "erode", partial(_in_a_loop, grey, erode)
    yield "integral", partial(_in_a_loop, grey, integral.integral_on_cpu)


def _mirrored(image: Array, side: int, iterations: int) -> Case:
    opencv, box = library("cv2"), np.ones((side, side), np.uint8)
    theirs = partial(
        opencv.erode, image, box, iterations=iterations, borderType=opencv.BORDER_REFLECT
    )
    ours = partial(cc.erode, image, box, iterations=iterations, border="reflect", axes=(0, 1))
    return Case(image, partial(ours, device="cpu"), {"OpenCV": Peer(theirs, equal)})


def _resized(image: Array, size: int) -> Case:
    theirs = partial(library("cv2").resize, image, (size, size))
    ours = partial(cc.crop, image, [[0, 0, *_SHAPE]], size=size, axes=(0, 1), device="cpu")
    return Case(image, ours, {"OpenCV": Peer(theirs, partial(np.allclose, atol=1))})


def other_options(images: Images) -> Named:
    grey, rgb = (partial(images.grey, shape, "u1") for shape in (_SHAPE, (*_SHAPE, 3)))
    yield "erode, a line of 101", lambda: beside_opencv(grey(), np.ones((101, 1), bool))
    yield "erode, a diagonal of 41", lambda: beside_opencv(grey(), np.eye(41, dtype=bool))
    yield "erode f4, box 3", lambda: beside_opencv(grey().astype("f4"), np.ones((3, 3), bool))
    yield "erode, 30 of box 3, reflect", lambda: _mirrored(grey(), 3, 30)
    yield "erode RGB, box 15, reflect", lambda: _mirrored(rgb(), 15, 1)
    yield "dilate_labels r10", lambda: derived.dilate_labels(images.blobs(_SHAPE), 10)
    yield "dilate_labels r40", lambda: derived.dilate_labels(images.blobs(_SHAPE), 40)
    yield "box_mean 3", lambda: derived.box_mean(grey(), 3)
    yield "box_mean 101", lambda: derived.box_mean(grey(), 101)
    yield "integral RGB", lambda: integral.integral_on_cpu(rgb())
    yield "a whole image to 224²", lambda: _resized(grey(), 224)
    yield "a whole RGB image to 3000²", lambda: _resized(rgb(), 3000)
