"""PNG, JPEG, GIF and whatever else Pillow or imageio opens."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import imageio.v3 as iio
import numpy as np
import PIL.Image
import PIL.ImageSequence

from ..kind import judged_kind
from ..scene import Scene, Scenes, UnreadableError, unnamed_axes

#: Pillow would cut the 16-bit colour of these to 8 bits.
_DEEP_COLOUR = ("PNG", "JPEG2000")
SUFFIXES = tuple(
    ".png .apng .jpg .jpeg .jfif .gif .bmp .webp .jp2 .j2k .pbm .pgm .ppm .pnm .tga".split()  # noqa: SIM905
)


@contextlib.contextmanager
def scenes(path: Path) -> Iterator[Scenes]:
    if path.suffix.lower() in SUFFIXES:
        with PIL.Image.open(path) as picture:
            scene = _scene(picture, path)
    else:
        pixels = np.load(path, mmap_mode="r") if path.suffix == ".npy" else iio.imread(path)
        scene = Scene(pixels, unnamed_axes(pixels.shape))
    yield [("image 1", lambda: scene)]


def _scene(picture: PIL.Image.Image, path: Path) -> Scene:
    if picture.mode == "CMYK":
        raise UnreadableError("it is CMYK: save it as RGB")
    if picture.format == "PPM" and picture.mode in ("L", "I", "RGB"):
        return _described(_unstretched(picture), "", picture.mode)
    if (
        getattr(picture, "is_animated", False) and picture.format != "MPO"
    ):  # a photo and its preview
        frames = [_colours(frame) for frame in PIL.ImageSequence.Iterator(picture)]
        return _described(np.stack(frames), "T", picture.mode)
    if picture.mode == "P" and judged_kind(np.asarray(picture), "YX") == "labels":
        return Scene(np.array(picture), "YX", kind="labels")  # the palette only colours the ids
    if picture.mode in ("RGB", "RGBA", "LA") and picture.format in _DEEP_COLOUR:
        import imagecodecs

        decode = imagecodecs.png_decode if picture.format == "PNG" else imagecodecs.jpeg2k_decode
        return _described(decode(path.read_bytes()), "", picture.mode)
    return _described(_colours(picture), "", picture.mode)


def _unstretched(picture: Any) -> np.ndarray:
    """Pillow stretches the values of a PGM or PPM file from its stated maximum to the dtype's."""
    full = np.iinfo(np.uint16 if picture.mode == "I" else np.uint8)
    most = full.max if picture.tile[0].codec_name == "raw" else picture.tile[0].args[-1]
    if most > full.max:
        raise UnreadableError("its 16-bit colours would be cut to 8 bits: save it as TIFF or PNG")
    return np.rint(np.asarray(picture) * (most / full.max)).astype(full.dtype)


def _colours(picture: PIL.Image.Image) -> np.ndarray:
    is_indexed = picture.mode in ("P", "PA") or picture.format == "GIF"
    return np.array(picture.convert("RGBA") if is_indexed else picture)


def _described(pixels: np.ndarray, leading: str, mode: str) -> Scene:
    if pixels.ndim == len(leading) + 2:
        return Scene(pixels, f"{leading}YX")
    if pixels.shape[-1] == 2:
        return Scene(without_alpha(pixels, -1), f"{leading}YX")
    if mode not in ("RGB", "RGBA") and (pixels[..., :3] == pixels[..., :1]).all():  # a grey palette
        return Scene(without_alpha(pixels[..., ::3], -1), f"{leading}YX")
    is_opaque = mode != "RGBA" and pixels.shape[-1] == 4 and pixels[..., 3].min() == 255
    return Scene(pixels[..., :3] if is_opaque else pixels, f"{leading}YXS")


def without_alpha(pixels: np.ndarray, axis: int) -> np.ndarray:
    """The grey of a picture whose two samples are grey and alpha."""
    grey, alpha = np.moveaxis(pixels, axis, 0)
    if grey.min() == grey.max() and alpha.min() < alpha.max():
        raise UnreadableError("its objects are only in its transparency: save it on a background")
    return np.ascontiguousarray(grey)
