"""Labelling and measuring on the GPU, beside CuPy and cuCIM."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import napari_cc as cc

from .cases import equal, library, over, renumbering
from .harness import Case, Peer, Row
from .inputs import Array, Images, Named
from .labelling_cpu import measure_in_full


def _same_objects(ours: Array, theirs: Array) -> bool:
    cupy = library("cupy")
    return renumbering(cupy.asarray(ours), cupy.asarray(theirs), cupy) is not None


def _cupy_label(mask: Array) -> Array:
    return library("cupyx.scipy.ndimage").label(mask, np.ones((3,) * mask.ndim))[0]


def label(mask: Array) -> Case:
    peers = {
        "CuPy": Peer(partial(_cupy_label, mask), _same_objects),
        "cuCIM": Peer(partial(library("cucim.skimage.measure").label, mask), _same_objects),
    }
    return Case(mask, partial(cc.label, mask), peers)


def _label_from_host(on_gpu: Array) -> Case:
    mask = on_gpu.get()
    peer = Peer(lambda: _cupy_label(library("cupy").asarray(mask)).get(), _same_objects)
    return Case(mask, partial(cc.label, mask, device="cuda"), {"CuPy": peer})


def _cucim_table(labels: Array) -> dict[str, np.ndarray]:
    """On the host, where `Stats` are."""
    table = library("cucim.skimage.measure").regionprops_table(
        labels, properties=["label", "area", "bbox", "centroid"]
    )
    return {name: library("cupy").asnumpy(column) for name, column in table.items()}


def _same_table(ours: cc.Stats, theirs: dict[str, np.ndarray], rows: Array) -> bool:
    """cuCIM's centroids are float32, and its coordinate sums wrap at 32 bits on giant objects."""
    small = ours["area"] < 2**16
    return all(
        np.allclose(column[small], theirs[name][rows][small], rtol=1e-4)
        if name.startswith("centroid")
        else name == "label" or np.allclose(column, theirs[name][rows], rtol=1e-6, atol=0)
        for name, column in ours.items()
    )


def label_with_stats(mask: Array) -> Case:
    def peer() -> tuple[Array, dict[str, np.ndarray]]:
        labels = _cupy_label(mask)
        return labels, _cucim_table(labels)

    def agrees(ours: tuple[Array, cc.Stats], theirs: tuple[Array, dict[str, np.ndarray]]) -> bool:
        ids = renumbering(ours[0], theirs[0], library("cupy"))
        return ids is not None and _same_table(ours[1], theirs[1], ids[1:].get() - 1)

    return Case(mask, partial(cc.label_with_stats, mask), {"cuCIM": Peer(peer, agrees)})


def measure(mask: Array) -> Case:
    def agrees(ours: cc.Stats, theirs: dict[str, np.ndarray]) -> bool:
        return equal(ours["label"], theirs["label"]) and _same_table(ours, theirs, slice(None))

    labels = cc.label(mask)
    peer = Peer(partial(_cucim_table, labels), agrees)
    return Case(labels, partial(cc.measure, labels), {"cuCIM": peer})


def _is_noise(name: str) -> bool:
    return "grain 1 " in name


def _smooth_2d(images: Images) -> Iterator[Named]:
    return (named for named in images.masks_2d() if not _is_noise(named[0]))


def _noise_2d(images: Images) -> Iterator[Named]:
    return (named for named in images.masks_2d() if _is_noise(named[0]))


def _a_few(images: Images) -> Iterator[Named]:
    """A spread of 2D and 3D inputs, for rows whose peers take long."""
    wanted = ("hubble", "blobs 8192", "blobs 512", "10% grain 4", "50% grain 1 ", "spiral", "full")
    for name, make in (*images.masks_2d(), *images.masks_3d()):
        if any(word in name for word in wanted):
            yield name, make


ROWS = [
    Row("label 2D, all but noise", "cuda", 10, over(_smooth_2d, label)),
    Row("label 2D, noise", "cuda", 4, over(_noise_2d, label)),
    Row("label 3D", "cuda", 10, over(Images.masks_3d, label)),
    Row("label with stats", "cuda", 10, over(_a_few, label_with_stats)),
    Row("measure", "cuda", None, over(_a_few, measure)),
    Row("measure intensity and shape", "cuda", None, over(_a_few, measure_in_full, "blobs 8192")),
    Row("label, NumPy in and out", "cuda", 5, over(_a_few, _label_from_host, only="8192")),
]
