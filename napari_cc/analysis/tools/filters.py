"""The Morphology panel's operations, on images and on labels."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from napari_cc_kernels import (
    Array,
    accept,
    black_tophat,
    clear_border,
    closing,
    dilate,
    dilate_labels,
    erode,
    erode_labels,
    fill_holes,
    gradient,
    opening,
    white_tophat,
)

from ..source import Source


@dataclass(frozen=True, eq=False)
class Filter:
    """An operation with its settings. `options` are keyword arguments of `erode`."""

    operation: str
    footprint: np.ndarray
    anchor: tuple[int, ...]
    axes: tuple[int, ...]
    device: str = "auto"
    spacing: tuple[float, ...] | None = None
    options: dict[str, Any] = field(default_factory=dict)

    def __call__(self, source: Source) -> Array:
        source = source._replace(pixels=accept(source.pixels, "the layer"))
        if self.operation in WITHOUT_FOOTPRINT:
            operation = WITHOUT_FOOTPRINT[self.operation]
            return operation(source.pixels, axes=self.axes, device=self.device)
        if source.segmented:
            return ON_LABELS[self.operation](self, source.pixels)
        result = self.apply(ON_IMAGES[self.operation], source.pixels)
        if source.rgb and result.shape[-1] > 3:
            result[..., 3:] = source.pixels[..., 3:]  # alpha is not a brightness
        return result

    def apply(self, operation: Callable[..., Array], image: Array, **more: Any) -> Array:
        shared = {"anchor": self.anchor, "axes": self.axes, "device": self.device}
        return operation(image, self.footprint, **shared, **self.options | more)

    def mirrored(self) -> "Filter":
        anchor = tuple(n - 1 - a for n, a in zip(self.footprint.shape, self.anchor, strict=True))
        return replace(self, footprint=np.flip(self.footprint), anchor=anchor)

    def reach(self) -> dict[int, float]:
        """For each spatial axis, how far away a pixel can affect the result."""
        if self.operation in WITHOUT_FOOTPRINT:
            return dict.fromkeys(self.axes, math.inf)
        steps = 1 if self.operation in ("erode", "dilate", "gradient") else 2
        sides = np.maximum(self.anchor, self.mirrored().anchor).tolist()
        repeats = steps * self.options.get("iterations", 1)
        return {axis: side * repeats for axis, side in zip(self.axes, sides, strict=True)}


def _shrink(settings: Filter, labels: Array) -> Array:
    return settings.apply(erode_labels, labels)


def _grow(settings: Filter, labels: Array) -> Array:
    return settings.apply(dilate_labels, labels, spacing=settings.spacing)


def _open(settings: Filter, labels: Array) -> Array:
    # What is left of an object grows back over its own pixels only, so a plain dilation will do.
    regrown = settings.mirrored().apply(dilate, _shrink(settings, labels))
    return labels * (regrown == labels)


def _close(settings: Filter, labels: Array) -> Array:
    return np.where(labels == 0, _shrink(settings.mirrored(), _grow(settings, labels)), labels)


def _outline(settings: Filter, labels: Array) -> Array:
    return labels * (_shrink(settings, labels) == 0)


ON_IMAGES = {
    "erode": erode,
    "dilate": dilate,
    "open": opening,
    "close": closing,
    "gradient": gradient,
    "white top-hat": white_tophat,
    "black top-hat": black_tophat,
}
ON_LABELS = {"erode": _shrink, "dilate": _grow, "open": _open, "close": _close, "outline": _outline}
#: For labels and masks.
WITHOUT_FOOTPRINT: dict[str, Callable[..., Array]] = {
    "fill holes": fill_holes,
    "clear border": clear_border,
}
