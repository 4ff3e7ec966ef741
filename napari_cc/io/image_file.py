"""An image with what its file says about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from napari_cc_kernels import Array

from .kind import judged_kind
from .scene import UNNAMED


def guessed_axes(stated: str) -> str:
    """Unnamed axes are taken for z, time and channels, from the innermost outwards."""
    free = (letter for letter in "ZTC" if letter not in stated)
    return "".join(next(free) if a == UNNAMED else a for a in stated[::-1])[::-1]


@dataclass(frozen=True, eq=False, repr=False)
class ImageFile:
    """What `read` returns.

    Attributes
    ----------
    data : NumPy array, or Dask array if it is large
    axes : str
        A letter of "TCZYX" for each axis, in the file's order, and "S" last for RGB samples.
    spacing : tuple of float or None
        The pixel size on those of Z, Y and X that the image has, in that order.
    unit : str or None
    channels : tuple of str or None
        The file's names for them.
    kind : {"intensity", "mask", "labels"}
    scenes : tuple of str
        The names of all the file's images. This is number `scene` of them, counting from 0.
    """

    data: Array
    #: `axes`, with UNNAMED where the file does not say.
    stated_axes: str
    path: Path
    #: The pixel size by axis letter, in `steps_unit`. A file may give it for only some axes.
    steps: Mapping[str, float] = field(default_factory=dict)
    steps_unit: str | None = None
    channels: tuple[str, ...] | None = None
    stated_kind: str | None = None
    scenes: tuple[str, ...] = ("image 1",)
    scene: int = 0
    #: The coarser levels of a large pyramid.
    levels: Sequence[Array] = ()
    #: The files that hold it, if its planes are spread over several.
    files: frozenset[Path] = frozenset()

    @cached_property
    def axes(self) -> str:
        return guessed_axes(self.stated_axes)

    @property
    def spacing(self) -> tuple[float, ...] | None:
        space = [axis for axis in "ZYX" if axis in self.axes]
        is_known = space and all(axis in self.steps for axis in space)
        return tuple(self.steps[axis] for axis in space) if is_known else None

    @property
    def unit(self) -> str | None:
        return self.steps_unit if self.spacing else None

    @cached_property
    def kind(self) -> str:
        return self.stated_kind or judged_kind(self.data, self.axes)

    @property
    def name(self) -> str:
        """For a layer."""
        stem = self.path.stem.removesuffix(".ome")
        return f"{stem} ({self.scenes[self.scene]})" if len(self.scenes) > 1 else stem

    def __repr__(self) -> str:
        size = f", spacing {self.spacing} {self.unit}" if self.spacing else ""
        return f"<ImageFile {self.name}: {self.axes} {self.data.shape} {self.data.dtype}{size}>"
