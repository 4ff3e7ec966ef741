"""What an image file says of its axes. napari's own reader drops that, and guesses at colour."""

from functools import lru_cache
from pathlib import Path

import tifffile
from napari.layers import Image, Layer

#: By tifffile's letters. Any other is an axis of which the file says nothing.
_NAMES = {"T": "time", "C": "channel", "S": "colour", "R": "position", "Z": "z", "Y": "y", "X": "x"}
_PICTURES = (".png", ".webp", ".gif", ".bmp", ".jpg", ".jpeg")


def stored_names(layer: Layer) -> tuple[str, ...] | None:
    """A name for each axis of a stack, or None if its file does not give them all."""
    letters = _letters(layer)[: layer.ndim]
    # ImageJ saves any plain stack as z, even a movie, so that says nothing.
    is_named = len(letters) > 2 and letters != "ZYX" and set(letters) <= _NAMES.keys()
    return tuple(map(_NAMES.__getitem__, letters)) if is_named else None


def is_mistaken_for_colour(layer: Layer) -> bool:
    """napari takes any last axis of 3 or 4 for it."""
    return isinstance(layer, Image) and layer.rgb and _letters(layer).endswith("X")


def require_true_shape(layer: Layer) -> None:
    if is_mistaken_for_colour(layer):
        raise ValueError(
            f"napari shows {layer.name} in colour, but its file holds a stack that is "
            f"{layer.data.shape[-1]} pixels wide. Open it with the napari-cc command, or with "
            "viewer.open(path, rgb=False)."
        )


def is_grey_with_alpha(layer: Layer) -> bool:
    """napari shows such a picture as a stack that is two pixels wide."""
    return _letters(layer) == "YXS" and layer.data.shape[-1] == 2


def _letters(layer: Layer) -> str:
    if layer.source.reader_plugin != "napari" or not layer.source.path or layer.multiscale:
        return ""
    path, shape = Path(layer.source.path), layer.data.shape
    if path.suffix.lower() in _PICTURES:
        return "YXS" if shape[2:] == (2,) else ""
    if path.suffix.lower() not in (".tif", ".tiff"):
        return ""
    try:
        letters, stored_shape = _of_tiff(path, path.stat().st_mtime_ns)
    except (OSError, ValueError):  # it has been moved or replaced since
        return ""
    return letters if stored_shape == shape else ""


@lru_cache(maxsize=64)
def _of_tiff(path: Path, version: int) -> tuple[str, tuple[int, ...]]:
    with tifffile.TiffFile(path) as file:
        return file.series[0].axes, file.series[0].shape
