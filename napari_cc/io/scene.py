"""One image of an open file, as its format describes it."""

import itertools
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from napari_cc_kernels import Array, Region

#: An axis of which the file does not say what it is.
UNNAMED = "?"
#: An axis of stage positions, views or the like, each of which is an image by itself.
POSITION = "P"

#: Each scene's name, and a function that describes it.
type Scenes = list[tuple[str, Callable[[], Scene]]]


class UnreadableError(ValueError):
    """Its text is the cause, to follow the file's name."""


@dataclass(frozen=True)
class Scene:
    #: Has a `shape` and a `dtype`, and reads the part that a tuple of slices selects.
    pixels: Array
    axes: str  # a letter of TCZYXS for each axis, or UNNAMED or POSITION
    steps: Mapping[str, float] = field(default_factory=dict)
    unit: str | None = None
    channels: Sequence[str] | None = None
    kind: str | None = None  # if the metadata says
    #: The coarser levels of a pyramid.
    levels: Sequence[Array] = ()
    #: The files that hold it, if its planes are spread over several.
    files: frozenset[Path] = frozenset()
    #: The index on each POSITION axis.
    position: Mapping[int, int] = field(default_factory=dict)


def by_position(name: str, scene: Scene) -> Scenes:
    """A scene for each index on the POSITION axes."""
    shape = scene.pixels.shape
    axes = [
        axis for axis, letter in enumerate(scene.axes) if letter == POSITION and shape[axis] > 1
    ]
    return [
        (
            " ".join([name, *(f"#{number + 1}" for number in index)]),
            partial(replace, scene, position=dict(zip(axes, index, strict=True))),
        )
        for index in np.ndindex(*(shape[axis] for axis in axes))
    ]


def known_axes(letters: Sequence[str], others: Mapping[str, str] | None = None) -> str:
    """A library's letters as ours. `others` translates some, and the rest become POSITION."""
    axes = ""
    for letter in letters:
        ours = letter if letter in (*"TCZYXS",) else (others or {}).get(letter, POSITION)
        is_taken = ours != UNNAMED and (ours in axes or (ours != letter and ours in letters))
        axes += POSITION if is_taken else ours
    return axes


def unnamed_axes(shape: tuple[int, ...]) -> str:
    """For a format that holds only an array. A last axis of 3 or 4 is one of colours."""
    plane = "YXS" if len(shape) > 2 and shape[-1] in (3, 4) else "YX"[-len(shape) :]
    return plane.rjust(len(shape), UNNAMED)


class Planes:
    """The pixels of a file that its library reads a plane at a time, on one thread at a time.

    `read` gets the index on the first `leading` axes, and slices for the others.
    """

    def __init__(
        self,
        shape: Sequence[int],
        dtype: np.dtype,
        leading: int,
        read: Callable[[tuple[int, ...], Region], np.ndarray],
    ) -> None:
        self.shape, self.dtype = tuple(shape), np.dtype(dtype)
        self.chunks = (1,) * leading + self.shape[leading:]
        self._leading, self._read, self._lock = leading, read, threading.Lock()

    def __getitem__(self, region: Region) -> np.ndarray:
        ranges = [range(length)[part] for length, part in zip(self.shape, region, strict=True)]
        result = np.empty(tuple(map(len, ranges)), self.dtype)
        inside = tuple(slice(each.start, each.stop) for each in ranges[self._leading :])
        planes = result.reshape(-1, *result.shape[self._leading :])
        with self._lock:
            for plane, index in zip(
                planes, itertools.product(*ranges[: self._leading]), strict=True
            ):
                plane[...] = self._read(index, inside).reshape(plane.shape)
        return result
