"""One call of each public function on an image whose last two axes are space."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

import napari_cc as cc
from napari_cc_kernels import to_host

CROSS = cc.footprint("cross", 1)
BOXES = [[0, 0, 2, 3], [-1, 2, 5, 9]]


def analyze(source, *, axes=None, device="auto"):
    result = cc.analyze(source, cc.Recipe(threshold=0, fill_holes=True, axes=axes, device=device))
    return result.labels, result.table


def box_sum(table, boxes, *, axes=None, device="auto"):
    return cc.box_sum(cc.integral_image(table, axes=axes), boxes, axes=axes, device=device)


class Call(NamedTuple):
    function: Callable
    images: tuple[str, ...]  # the arguments that take the image
    others: Mapping = {}

    def __call__(self, image, /, **options):
        return self.function(**dict.fromkeys(self.images, image) | self.others | options)


FILTERS = ["erode", "dilate", "opening", "closing", "gradient", "white_tophat", "black_tophat"]
CALLS = {
    "label": Call(cc.label, ("image",)),
    "label_with_stats": Call(cc.label_with_stats, ("image",)),
    "measure": Call(cc.measure, ("labels", "intensity"), {"properties": ["area", "perimeter"]}),
    **{name: Call(getattr(cc, name), ("image",), {"footprint": CROSS}) for name in FILTERS},
    "erode_labels": Call(cc.erode_labels, ("labels",), {"footprint": CROSS}),
    "dilate_labels": Call(cc.dilate_labels, ("labels",), {"footprint": CROSS}),
    "fill_holes": Call(cc.fill_holes, ("image",)),
    "clear_border": Call(cc.clear_border, ("labels",)),
    "keep_labels": Call(cc.keep_labels, ("labels",), {"ids": [1, 3]}),
    "crop": Call(cc.crop, ("image",), {"boxes": BOXES}),
    "crop_objects": Call(cc.crop_objects, ("image", "labels"), {"pad": 1, "mask": True}),
    "integral_image": Call(cc.integral_image, ("image",)),
    "box_sum": Call(box_sum, ("table",), {"boxes": BOXES}),
    "box_mean": Call(cc.box_mean, ("image",), {"size": 3}),
    "threshold_local": Call(cc.threshold_local, ("image",), {"size": 3}),
    "analyze": Call(analyze, ("source",)),
}


def images_in(result):
    """All but its tables."""
    if isinstance(result, list | tuple):
        return [image for part in result for image in images_in(part)]
    return [] if isinstance(result, Mapping) else [result]


def arrays_in(result):
    """Its images and columns, as NumPy arrays."""
    if isinstance(result, Mapping):
        return list(result.values())
    if isinstance(result, list | tuple):
        return [array for part in result for array in arrays_in(part)]
    return [to_host(result)]


def assert_same(result, expected, *, dtypes=True):
    """Floats agree to rounding, and all else exactly."""
    for ours, theirs in zip(arrays_in(result), arrays_in(expected), strict=True):
        assert ours.shape == theirs.shape
        assert ours.dtype == theirs.dtype or not dtypes
        if ours.dtype.kind == theirs.dtype.kind == "f":
            np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9)
        else:
            np.testing.assert_array_equal(ours, theirs)
