"""Labelling and measuring on the CPU, beside OpenCV, cc3d, DIPlib and scikit-image."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import napari_cc as cc

from .cases import equal, library, over, renumbering, toolkit
from .harness import Case, Peer, Row
from .inputs import Array, Images, Named

_label = partial(cc.label, device="cpu")


def _same_objects(ours: Array, theirs: Array) -> bool:
    return renumbering(ours, theirs, np) is not None


def _same_frames(ours: Array, theirs: list[Array]) -> bool:
    offsets = np.cumsum([0, *(frame.max() for frame in theirs[:-1])])[:, None, None]
    return _same_objects(ours, np.where(theirs, theirs + offsets, 0))


def label_2d(mask: Array) -> Case:
    opencv, cc3d = library("cv2"), library("cc3d")
    if mask.ndim == 3:
        peer = Peer(
            lambda: [opencv.connectedComponents(f)[1] for f in mask.view("u1")], _same_frames
        )
        return Case(mask, partial(_label, mask, axes=(1, 2)), {"OpenCV": peer})
    peers = {
        "OpenCV": Peer(lambda: opencv.connectedComponents(mask.view("u1"))[1], _same_objects),
        "cc3d": Peer(partial(cc3d.connected_components, mask, binary_image=True), _same_objects),
    }
    return Case(mask, partial(_label, mask), peers)


def _same_as_opencv(ours: tuple[Array, cc.Stats], theirs: tuple[Any, ...]) -> bool:
    (labels, stats), (_, their_labels, table, centroids) = ours, theirs
    ids = renumbering(labels, their_labels, np)
    if ids is None:
        return False
    width, height = stats["bbox-3"] - stats.left, stats["bbox-2"] - stats.top
    our_table = np.column_stack([stats.left, stats.top, width, height, stats["area"]])
    our_centroids = np.column_stack([stats["centroid-1"], stats["centroid-0"]])
    return equal(our_table, table[ids[1:]]) and np.allclose(our_centroids, centroids[ids[1:]])


def label_with_stats_2d(mask: Array) -> Case:
    opencv = library("cv2").connectedComponentsWithStats
    if mask.ndim == 3:
        ours = partial(cc.label_with_stats, mask, axes=(1, 2), device="cpu")
        peer = Peer(
            lambda: [opencv(frame) for frame in mask.view("u1")],
            lambda ours, theirs: _same_frames(ours[0], [frame[1] for frame in theirs]),
        )
        return Case(mask, ours, {"OpenCV": peer})
    peer = Peer(partial(opencv, mask.view("u1")), _same_as_opencv)
    return Case(mask, partial(cc.label_with_stats, mask, device="cpu"), {"OpenCV": peer})


def label_3d(image: Array, binary: bool) -> Case:
    peer = partial(library("cc3d").connected_components, image, binary_image=binary)
    return Case(image, partial(_label, image), {"cc3d": Peer(peer, _same_objects)})


def _same_as_cc3d(ours: cc.Stats, theirs: dict[str, Array]) -> bool:
    ids, ndim = ours["label"], theirs["centroids"].shape[1]
    boxes = theirs["bounding_boxes"][ids].astype(np.int64)  # inclusive (start, stop) per axis
    return equal(ours["area"], theirs["voxel_counts"][ids]) and all(
        equal(ours[f"bbox-{axis}"], boxes[:, 2 * axis])
        and equal(ours[f"bbox-{axis + ndim}"], boxes[:, 2 * axis + 1] + 1)
        and np.allclose(ours[f"centroid-{axis}"], theirs["centroids"][ids, axis])
        for axis in range(ndim)
    )


def measure(image: Array) -> Case:
    labels = _label(image).view(np.uint32)
    peer = partial(library("cc3d").statistics, labels, no_slice_conversion=True)
    return Case(
        labels, partial(cc.measure, labels, device="cpu"), {"cc3d": Peer(peer, _same_as_cc3d)}
    )


_SHARED = ["area", "bbox", "centroid", "centroid_weighted", "equivalent_diameter_area", "extent"]
_SHARED += [f"intensity_{name}" for name in ("mean", "min", "max", "std")]
_SHARED += ["axis_major_length", "axis_minor_length"]


def measure_in_full(mask: Array) -> Case:
    """Beside scikit-image and DIPlib, or for a GPU array, cuCIM."""
    kit = toolkit(mask)
    labels = cc.label(mask, device=kit.device)
    image = (mask.cumsum(axis=-1) * 7919 % 4096 + 1).astype(np.uint16)
    properties = _SHARED + ["eccentricity", "perimeter"] * (mask.ndim == 2)
    theirs = partial(kit.module("measure").regionprops_table, labels, image, properties)

    def agrees(ours: cc.Stats, table: dict[str, Array]) -> bool:
        slack = (1e-6, 1e-5) if kit.xp is np else (1e-2, 0.1)  # float32
        # For a single pixel, cuCIM's eccentricity is NaN and scikit-image's is 0.
        columns = {key: np.nan_to_num(column.tolist()) for key, column in table.items()}
        return all(np.allclose(ours[key], column, *slack) for key, column in columns.items())

    ours = partial(cc.measure, labels, image, properties=properties, device=kit.device)
    peers = {kit.skimage: Peer(theirs, agrees)}
    return Case(labels, ours, peers | ({"DIPlib": _diplib(labels, image)} if kit.xp is np else {}))


def _diplib(labels: Array, image: Array) -> Peer:
    """The sums behind the same columns. It defines its perimeter in another way."""
    dip = library("diplib")
    features = ["Size", "Minimum", "Maximum", "Center", "Gravity", "Inertia", "MinVal", "MaxVal"]
    features += ["Mean", "StandardDeviation"] + ["Perimeter"] * (labels.ndim == 2)
    images = dip.Image(labels.view(np.uint32), None), dip.Image(image, None)

    def agrees(ours: cc.Stats, table: Any) -> bool:
        names = {"area": "Size", "intensity_mean": "Mean", "intensity_max": "MaxVal"}
        return all(np.allclose(ours[a], np.ravel(table[b])) for a, b in names.items())

    return Peer(partial(dip.MeasurementTool.Measure, *images, features), agrees)


def _objects(images: Images) -> Iterator[Named]:
    for name in ("coins", "hubble_deep_field", "immunohistochemistry"):
        yield name, partial(images.real_mask, name)
    yield "blobs 256²", partial(images.blobs, (256, 256))
    yield "blobs 4096²", partial(images.blobs, (4096, 4096))
    yield "small blobs 1023×1025", partial(images.blobs, (1023, 1025), 2)
    yield "blobs 128³", partial(images.blobs, (128,) * 3)


def _planes_and_frames(images: Images) -> Iterator[Named]:
    yield from images.masks_2d()
    yield images.frames()


ROWS = [
    Row("label 2D", "cpu", 2, over(_planes_and_frames, label_2d)),
    Row("label with stats, 2D", "cpu", 4, over(_planes_and_frames, label_with_stats_2d)),
    Row("label 3D", "cpu", 3, over(Images.masks_3d, partial(label_3d, binary=True))),
    Row(
        "label 3D by value", "cpu", 2, over(Images.many_values_3d, partial(label_3d, binary=False))
    ),
    Row("measure 2D", "cpu", 5, over(Images.masks_2d, measure)),
    Row("measure 3D", "cpu", 5, over(Images.masks_3d, measure)),
    Row("measure intensity and shape", "cpu", None, over(_objects, measure_in_full)),
]
