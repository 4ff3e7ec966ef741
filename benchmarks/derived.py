"""The functions that have no target of their own, beside their peers on either device."""

from functools import partial
from typing import Any

import numpy as np

import napari_cc as cc

from .cases import equal, library, toolkit
from .harness import Case, Peer
from .inputs import Array

_DISK = cc.footprint("ball", 3)


def morphology(name: str, image: Array) -> Case:
    """On the GPU. The peers treat the border differently in a second step."""
    kit = toolkit(image)
    simple = {"dilate": "grey_dilation", "opening": "grey_opening", "closing": "grey_closing"}
    simple |= {"erode": "grey_erosion", "gradient": "morphological_gradient"}
    function = getattr(kit.ndimage, simple.get(name, name))
    pixels = image.view(np.uint8) if image.dtype == bool else image
    peer = partial(function, pixels, footprint=kit.xp.asarray(_DISK), mode="nearest")
    ours = partial(getattr(cc, name), image, _DISK, border="replicate")
    return Case(image, ours, {kit.scipy: Peer(peer, equal)})


def erode_labels(mask: Array) -> Case:
    kit, labels = toolkit(mask), cc.label(mask)

    def theirs() -> Array:
        if kit.xp is np:
            pixels, opencv, disk = labels.astype("f4"), library("cv2"), _DISK.view("u1")
            return labels * (opencv.erode(pixels, disk) == opencv.dilate(pixels, disk))
        options = {"footprint": kit.xp.asarray(_DISK), "mode": "nearest"}
        least = kit.ndimage.minimum_filter(labels, **options)
        return labels * (least == kit.ndimage.maximum_filter(labels, **options))

    ours = partial(cc.erode_labels, labels, _DISK, device=kit.device)
    return Case(labels, ours, {"OpenCV" if kit.xp is np else "CuPy": Peer(theirs, equal)})


def dilate_labels(mask: Array, radius: int = 3) -> Case:
    kit, labels = toolkit(mask), cc.label(mask)
    theirs = partial(kit.module("segmentation").expand_labels, labels, radius)
    peer = Peer(theirs, lambda a, b: equal(a != 0, b != 0))  # its ties go either way
    ours = partial(cc.dilate_labels, labels, cc.footprint("ball", radius), device=kit.device)
    return Case(labels, ours, {kit.skimage: peer})


def clear_border(mask: Array) -> Case:
    kit, labels = toolkit(mask), cc.label(mask)
    peer = Peer(partial(kit.module("segmentation").clear_border, labels), equal)
    return Case(labels, partial(cc.clear_border, labels, device=kit.device), {kit.skimage: peer})


def keep_labels(mask: Array) -> Case:
    kit, labels = toolkit(mask), cc.label(mask)
    count = int(labels.max()) + 1
    ids = np.arange(1, count, 2)

    def looked_up() -> Array:
        table, wanted = kit.xp.zeros(count, labels.dtype), kit.xp.asarray(ids)
        table[wanted] = wanted
        return table[labels]

    ours = partial(cc.keep_labels, labels, ids, device=kit.device)
    return Case(labels, ours, {kit.xp.__name__: Peer(looked_up, equal)})


def crop_objects(mask: Array) -> Case:
    kit, labels = toolkit(mask), cc.label(mask)

    def theirs() -> list[Array]:
        return [labels[box].copy() for box in kit.ndimage.find_objects(labels)]

    peer = Peer(theirs, lambda a, b: len(a) == len(b) and all(map(equal, a[:999], b)))
    ours = partial(cc.crop_objects, labels, labels, device=kit.device)
    return Case(labels, ours, {kit.scipy: peer})


def box_sum(image: Array) -> Case:
    kit, table = toolkit(image), cc.integral_image(image)
    ends = np.sort(np.random.default_rng(0).integers(1, image.shape, (100_000, 2, 2)), axis=1)
    boxes = ends.reshape(-1, 4)

    def indexed() -> Array:
        top, left, bottom, right = kit.xp.asarray(boxes).T - 1
        return table[bottom, right] - table[top, right] - table[bottom, left] + table[top, left]

    peer = Peer(indexed, partial(kit.xp.allclose, atol=1e-3))
    return Case(table, partial(cc.box_sum, table, boxes), {kit.xp.__name__: peer})


def box_mean(image: Array, size: int = 15) -> Case:
    kit = toolkit(image)
    theirs: Any = partial(kit.ndimage.uniform_filter, image, size, float)
    peers = {kit.scipy: Peer(theirs, kit.xp.allclose)}
    if kit.xp is np:
        opencv = library("cv2")
        border = {"borderType": opencv.BORDER_REFLECT}
        theirs = partial(opencv.boxFilter, image, opencv.CV_64F, (size, size), **border)
        peers["OpenCV"] = Peer(theirs, np.allclose)
    return Case(image, partial(cc.box_mean, image, size, device=kit.device), peers)
