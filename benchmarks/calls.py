"""One typical call of each operation, from a mask, a grey image and labels."""

from collections.abc import Callable
from typing import Any

import numpy as np

import napari_cc as cc

_BOXES = np.array([[0, 0, 40, 50]] * 1000)

CALLS: dict[str, Callable[..., Any]] = {
    "label": lambda mask, grey, labels, **on: cc.label(mask, **on),
    "label_with_stats": lambda mask, grey, labels, **on: cc.label_with_stats(mask, **on),
    "measure": lambda mask, grey, labels, **on: cc.measure(labels, **on),
    "measure in full": lambda mask, grey, labels, **on: cc.measure(
        labels, grey, properties=["perimeter", "eccentricity"], **on
    ),
    "erode mask": lambda mask, grey, labels, **on: cc.erode(mask, cc.footprint("ball", 5), **on),
    "erode 3×3": lambda mask, grey, labels, **on: cc.erode(grey, np.ones((3, 3)), **on),
    "white_tophat r25": lambda mask, grey, labels, **on: cc.white_tophat(
        grey, cc.footprint("ball", 25), **on
    ),
    "dilate_labels": lambda mask, grey, labels, **on: cc.dilate_labels(
        labels, cc.footprint("ball", 3), **on
    ),
    "fill_holes": lambda mask, grey, labels, **on: cc.fill_holes(mask, **on),
    "integral_image": lambda mask, grey, labels, **on: cc.integral_image(grey, **on),
    "threshold_local": lambda mask, grey, labels, **on: cc.threshold_local(
        grey, 31, "sauvola", **on
    ),
    "crop": lambda mask, grey, labels, **on: cc.crop(grey, _BOXES, size=128, **on),
}
