"""What an image file says of itself. napari's own reader drops that, and guesses at colour."""

import contextlib
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

import imageio.v3 as iio
import PIL.Image
import tifffile
from napari.layers import Image, Layer

#: By tifffile's letters. ImageJ saves any plain stack as Z, even a movie, so that says little.
_NOT_SPACE = {"T": "time", "C": "channel", "E": "wavelength", "R": "position"}
_NAMES = _NOT_SPACE | {"Z": "z", "Y": "y", "X": "x"}


class Stored(NamedTuple):
    letters: str = ""  # one for each axis of the data, colour included
    shape: tuple[int, ...] = ()
    has_alpha: bool = False
    is_cmyk: bool = False
    images: int = 1


_known: WeakKeyDictionary[Layer, Stored] = WeakKeyDictionary()


def stored(layer: Layer) -> Stored:
    """A file is read once for its layer, and holds for copies too while they keep its shape."""
    source, facts = layer.source, Stored()
    if layer not in _known:
        if source.parent and (parent := source.parent()):
            facts = stored(parent)
        elif source.reader_plugin == "napari" and source.path:
            # It may be gone, or of another format.
            with contextlib.suppress(OSError, ValueError, PIL.Image.DecompressionBombError):
                path = Path(source.path)
                is_tiff = path.suffix[1:].lower() in tifffile.TIFF.FILE_EXTENSIONS
                facts = _of_tiff(path) if is_tiff else _of_picture(path)
        _known[layer] = facts
    fits = _known[layer].shape == getattr(layer.data, "shape", None)
    return _known[layer] if fits else Stored()


def stored_names(layer: Layer) -> tuple[str, ...] | None:
    """A name for each of the layer's axes, if its file says that some are not space."""
    letters = stored(layer).letters[: layer.ndim]
    # Samples that come first may as well be slices: tifffile saves a stack of 3 or 4 that way.
    letters = f"{letters[:-1]}C" if letters.endswith("S") else letters
    if _NOT_SPACE.keys().isdisjoint(letters):
        return None
    return tuple(_NAMES.get(each, str(axis)) for axis, each in enumerate(letters, -len(letters)))


def is_mistaken_for_colour(layer: Layer) -> bool:
    """napari takes any last axis of 3 or 4 for it."""
    return isinstance(layer, Image) and layer.rgb and stored(layer).letters.endswith("X")


def is_grey_with_alpha(layer: Layer) -> bool:
    """napari shows such a picture as a stack that is two pixels wide."""
    return stored(layer).has_alpha and stored(layer).shape[2:] == (2,)


def require_well_read(layer: Layer) -> None:
    if stored(layer).is_cmyk:
        raise ValueError(f"napari shows {layer.name} as RGBA, but it is CMYK. Save it as RGB.")
    if is_mistaken_for_colour(layer):
        raise ValueError(
            f"napari shows {layer.name} in colour, but its file holds a stack that is "
            f"{layer.data.shape[-1]} pixels wide. Open it with the napari-cc command, or with "
            "viewer.open(path, rgb=False)."
        )


def _of_tiff(path: Path) -> Stored:
    with tifffile.TiffFile(path) as file:
        series, page = file.series[0], file.series[0].keyframe
        is_cmyk = page.photometric == tifffile.PHOTOMETRIC.SEPARATED
        images = len(file.series) if file.is_ome else 1  # elsewhere, the others are thumbnails
        return Stored(series.axes, series.shape, any(page.extrasamples), is_cmyk, images)


def _of_picture(path: Path) -> Stored:
    with PIL.Image.open(path) as picture:
        is_animated = picture.format == "GIF" or getattr(picture, "is_animated", False)
        mode = picture.mode
    shape = iio.improps(path).shape  # as napari's reader gives it
    return Stored(("T" * is_animated + "YXS")[: len(shape)], shape, mode == "LA", mode == "CMYK")
