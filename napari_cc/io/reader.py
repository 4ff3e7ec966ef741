"""Open an image file of any format."""

import contextlib
import logging.handlers
import math
import os
import re
import threading
import warnings
import weakref
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_cc_kernels import Array, Region, is_integer

from .formats import leica, nikon, ome_zarr, picture, tiff, zeiss
from .image_file import ImageFile
from .names import natural_order
from .scene import UNNAMED, Scene, Scenes, UnreadableError

#: Bytes. A larger image is read on demand.
MOST_LOADED = 2**29
_FORMATS = {each: f for f in (tiff, zeiss, nikon, leica, picture) for each in f.SUFFIXES}
#: The libraries log these, and go on with zeros, or without the planes or the description.
_DAMAGE = re.compile(
    r"truncated (tile|strip)|Missing data|"
    r"TiffTag (270|282|283|50839) .*invalid|SubBlockDirectory|ignoring \d+ subblocks"
)


class TooManyAxesError(ValueError):
    """The file is sound, and its array can still be analysed with `axes`."""


def read(path: str | os.PathLike[str], *, scene: int | str | None = None) -> ImageFile:
    """Read an image with its axes, pixel size and channel names.

    Parameters
    ----------
    path : path
        A TIFF, CZI, ND2 or LIF file, a picture such as a PNG, or an OME-Zarr store.
    scene : int or str, optional
        Which of the file's images to read, by name or by number from 0. By default the first, with
        a warning if there are more.

    Returns
    -------
    ImageFile
        With ``data``, ``axes``, ``spacing``, ``unit``, ``channels``, ``kind`` and ``scenes``.
        Data of more than 512 MiB is a Dask array.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be text or a Path, got {path!r}")
    image = read_scene(Path(path), 0 if scene is None else scene)
    if scene is None and len(image.scenes) > 1:
        warnings.warn(
            f"{image.path.name} holds {len(image.scenes)} scenes, and this is only the first. "
            "Choose one with cc.read(path, scene=...).",
            skip_file_prefixes=(f"{Path(__file__).parents[1]}{os.sep}",),
        )
    return image


def read_scene(path: Path, scene: int | str, *, lazy: bool = False) -> ImageFile:
    with _explained(path), _opened(path) as scenes:
        names = _distinct([name for name, _ in scenes])
        number = _scene_number(scene, names)
        found = scenes[number][1]()
        pixels = found.pixels
        if 0 in pixels.shape or pixels.dtype.kind not in "buif":
            raise UnreadableError(f"it holds no image, but {pixels.dtype} of shape {pixels.shape}")
        region = tuple(
            slice(found.position.get(axis, 0), found.position.get(axis, length - 1) + 1)
            for axis, length in enumerate(pixels.shape)
        )
        size = math.prod(part.stop - part.start for part in region) * pixels.dtype.itemsize
        levels = []
        if type(pixels) is np.ndarray or not (lazy or size > MOST_LOADED):
            data = np.require(pixels[region], pixels.dtype.newbyteorder("="), ["E", "W"])
        else:
            data = _lazy(_OnDemand(path.absolute(), number, pixels))[region]
            levels = list(map(_lazy, found.levels))
    return _tidied(found, [data, *levels], path, names, number)


def scene_names(path: Path) -> tuple[str, ...]:
    with _explained(path), _opened(path) as scenes:
        return _distinct([name for name, _ in scenes])


def is_folder(path: Path) -> bool:
    """An ordinary one, and not a store."""
    return path.is_dir() and not ome_zarr.is_store(path) and path.suffix != ".zarr"


def images_in(folder: Path) -> list[Path]:
    """In the order of their numbers, without hidden files and those of other kinds."""
    paths = [
        path
        for path in folder.iterdir()
        if not path.name.startswith(".")
        if (not is_folder(path) if path.is_dir() else path.suffix.lower() in {*_FORMATS, ".npy"})
    ]
    if not paths:
        raise ValueError(f"The folder {folder} holds no images.")
    return sorted(paths, key=natural_order)


def read_stack(paths: Sequence[Path]) -> ImageFile:
    """Files of one shape, along a new first axis."""
    first = read_scene(paths[0], 0)
    lazy = first.data.nbytes * len(paths) > MOST_LOADED
    images = [read_scene(path, 0, lazy=lazy) for path in paths]
    for image in images:
        facts = [
            (each.axes, each.data.shape, each.data.dtype, each.steps, each.steps_unit)
            for each in (first, image)
        ]
        if facts[0] != facts[1] or len(image.scenes) > 1 or {*"TCZ"} <= {*image.axes}:
            raise ValueError(
                f"Cannot stack {image!r}, of {len(image.scenes)} scenes, on {first!r}."
            )
    data = np.stack([image.data for image in images])
    return replace(
        first, data=data, stated_axes=UNNAMED + first.stated_axes, path=first.path.parent
    )


def _opened(path: Path) -> contextlib.AbstractContextManager[Scenes]:
    if not path.stat().st_size and path.is_file():
        raise UnreadableError("it is empty")
    if is_folder(path):
        raise UnreadableError("it is a folder: pass one of its images")
    return (ome_zarr if path.is_dir() else _FORMATS.get(path.suffix.lower(), picture)).scenes(path)


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Whatever goes wrong, the message names the file and the cause."""
    log = logging.handlers.BufferingHandler(capacity=10_000)
    loggers = [logging.getLogger(name) for name in ("tifffile", "czifile")]
    for logger in loggers:
        logger.addHandler(log)
    try:
        yield
        for message in filter(_DAMAGE.search, (record.getMessage() for record in log.buffer)):
            raise UnreadableError(f"it is damaged or cut short ({message})")
    except UnreadableError as error:
        raise ValueError(f"Cannot read {path}: {error}") from None
    except ModuleNotFoundError as error:
        raise ValueError(
            f"Cannot read {path}: that needs the package {error.name}. "
            "Install it with pip, or install napari-cc with its extra [formats]."
        ) from error
    except MemoryError:
        raise
    except Exception as error:  # a library may raise anything on a corrupt file
        if isinstance(error, OSError) and error.strerror:
            raise type(error)(f"Cannot read {path}: {error.strerror}") from error
        cause = f"it is corrupt, cut short or of another format ({type(error).__name__}: {error})"
        raise ValueError(f"Cannot read {path}: {cause}") from error
    finally:
        for logger in loggers:
            logger.removeHandler(log)


def _distinct(names: Sequence[str]) -> tuple[str, ...]:
    counts = Counter(names)
    return tuple(
        name if name and counts[name] == 1 else f"{name} #{number}".strip()
        for number, name in enumerate(names, 1)
    )


def _scene_number(scene: Any, names: tuple[str, ...]) -> int:
    if not names:
        raise UnreadableError("it holds no image")
    if scene in names:
        return names.index(scene)
    if is_integer(scene) and 0 <= scene < len(names):
        return int(scene)
    raise UnreadableError(
        f"scene must be from 0 to {len(names) - 1}, or a name such as {names[0]!r}, got {scene!r}"
    )


def _tidied(
    scene: Scene, levels: list[Array], path: Path, names: tuple[str, ...], number: int
) -> ImageFile:
    """Without axes of length 1, and with colours last."""
    shape = levels[0].shape
    kept = [axis for axis, length in enumerate(shape) if length > 1] or [len(shape) - 1]
    kept.sort(key=lambda axis: scene.axes[axis] == "S")
    dropped = [axis for axis in range(len(shape)) if axis not in kept]
    data, *coarser = (each.transpose(dropped + kept)[(0,) * len(dropped)] for each in levels)
    axes = "".join(scene.axes[axis] for axis in kept)
    if sum(letter in f"TCZ{UNNAMED}" for letter in axes) > 3:
        raise TooManyAxesError(
            f"Cannot read {path}: its shape {shape} has more axes than time, channel, z, y and x"
        )
    count = data.shape[axes.index("C")] if "C" in axes else 1
    named = scene.channels and len(scene.channels) == count and any(scene.channels)
    channels = _distinct(scene.channels or ()) if named else None
    return ImageFile(
        data,
        axes,
        path,
        scene.steps,
        scene.unit,
        channels,
        scene.kind,
        names,
        number,
        coarser,
        scene.files,
    )


def _lazy(pixels: Array) -> Array:
    import dask.array as da

    dtype, shape = pixels.dtype.newbyteorder("="), pixels.shape
    chunks = da.core.normalize_chunks(
        "auto", shape, 2**22 * dtype.itemsize, dtype, previous_chunks=pixels.chunks
    )
    meta = np.empty((0,) * len(shape), pixels.dtype)
    return da.from_array(pixels, chunks, name=False, fancy=False, meta=meta).astype(dtype)


class _OnDemand:
    """A scene's pixels, for Dask. Each process opens the file when it first needs it."""

    def __init__(self, path: Path, scene: int, like: Array) -> None:
        self.shape, self.dtype, self.ndim = like.shape, like.dtype, len(like.shape)
        self.chunks = getattr(like, "chunks", None)
        self._path, self._scene = path, scene
        self._pixels: Array = None

    _lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pixels": None}

    def __getitem__(self, index: Any) -> np.ndarray:
        with _explained(self._path):
            with self._lock:
                if self._pixels is None:
                    files = contextlib.ExitStack()
                    weakref.finalize(self, files.close)
                    self._pixels = files.enter_context(_opened(self._path))[self._scene][1]().pixels
            # Dask passes on integers and steps too, and a format reads only boxes.
            index = (*index, *[slice(None)] * (self.ndim - len(index)))
            places = [range(length)[part] for length, part in zip(self.shape, index, strict=True)]
            box: Region = tuple(
                slice(min(each), max(each) + 1)
                if isinstance(each, range)
                else slice(each, each + 1)
                for each in places
            )
            steps = (np.s_[:: each.step] if isinstance(each, range) else 0 for each in places)
            return np.asarray(self._pixels[box])[tuple(steps)]
