"""What an analysis gives: all the objects that it found, and those that its filters keep."""

import hashlib
import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from napari_cc_kernels import Array, Stats, at_border, paint_rows

from .pixel_grid import PixelGrid
from .recipe import Recipe
from .tools.masks import compare
from .viewing import viewable


@dataclass(frozen=True, eq=False)
class Found:
    """The objects before any filter."""

    labels: Array
    table: Stats
    threshold: float | None
    grid: PixelGrid

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any object's id, frame, size or box."""
        digest = hashlib.sha256()
        for name, column in self.table.items():
            if name.partition("-")[0] in ("label", "frame", "area", "bbox"):
                digest.update(column.astype("<i8").data)
        return digest.hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class Result:
    """What an analysis found and kept.

    Attributes
    ----------
    labels : array
        Of the source's shape, without any channel axis. A filter leaves the ids as they were.
    table : Stats
    recipe : Recipe
        With the axes and pixel size that were used.
    """

    labels: Array
    table: Stats
    recipe: Recipe
    found: Found = field(repr=False)

    @property
    def threshold(self) -> float | None:
        """The one threshold that was applied, if any."""
        return self.found.threshold

    @property
    def axes(self) -> tuple[int, ...]:
        """The spatial axes of `labels`, in ascending order."""
        return self.found.grid.axes

    @property
    def fingerprint(self) -> str:
        """Identifies the objects before any filter, for `Recipe.deleted_from`."""
        return self.found.fingerprint

    def ready_to_show(self) -> "Result":
        """Work out now what a window would otherwise wait for."""
        _ = self.summary, self.fingerprint, self.viewable
        return self

    @cached_property
    def viewable(self) -> Array:
        """The labels for a layer, which keeps any channel axis."""
        return viewable(self.found.grid.with_channel_axis(self.labels))

    @cached_property
    def summary(self) -> Stats:
        """For each frame: the count, the total and mean size, and the fraction covered."""
        table, shape = self.table, self.labels.shape
        lengths = [n for axis, n in enumerate(shape) if axis not in self.axes]
        count, names = math.prod(lengths), key_columns(table)[1:]
        frames = np.ravel_multi_index(
            [0 * table["area"], *(table[name] for name in names)], [1, *lengths]
        )
        columns = dict(zip(names, np.indices(lengths).reshape(len(names), count), strict=True))
        columns["count"] = np.bincount(frames, minlength=count)
        for name in dict.fromkeys([size_column(table), "area"]):
            total = np.bincount(frames, table[name], count).astype(table[name].dtype)
            columns[f"total_{name}"] = total
            columns[f"mean_{name}"] = total / np.where(columns["count"], columns["count"], np.nan)
        pixels = math.prod(shape[axis] for axis in self.axes)
        return Stats(columns | {"area_fraction": columns["total_area"] / max(pixels, 1)})


def key_columns(table: Stats) -> list[str]:
    """Those that together name one object."""
    return [name for name in table if name.partition("-")[0] in ("label", "frame")]


def size_column(table: Stats) -> str:
    """The calibrated size if there is one."""
    return next(
        (name for name in table if name.startswith(("length_", "area_", "volume_"))), "area"
    )


def filtered(found: Found, recipe: Recipe, *, copy: bool) -> Result:
    """Without `copy`, the result may share its labels with `found`."""
    table, keep = found.table, kept_rows(found, recipe)
    if keep.all():
        return Result(found.labels.copy() if copy else found.labels, table, recipe, found)
    ids = table["label"].astype(found.labels.dtype) * keep
    device = "cpu" if isinstance(found.labels, np.ndarray) else recipe.device
    labels = paint_rows(found.labels, ids, found.grid.axes, device)
    return Result(labels, table.take(keep), recipe, found)


def kept_rows(found: Found, recipe: Recipe) -> np.ndarray:
    """Whether each object passes the recipe's borders, ranges and deletions."""
    table, grid = found.table, found.grid
    keep = ~_deleted(found, recipe)
    keep &= ~at_border(table, grid.shape, grid.axes, grid.borders(recipe))
    for name, ends in recipe.ranges.items():
        if name not in table:
            raise ValueError(f"ranges has {name!r}, but the columns are {', '.join(table)}")
        for relation, end in zip("≥≤", ends, strict=True):
            keep &= True if end is None else compare(table[name], relation, end)
    return keep


def _deleted(found: Found, recipe: Recipe) -> np.ndarray:
    table = found.table
    if not recipe.deleted:
        return np.zeros(table.n_rows, bool)
    if recipe.deleted_from not in (None, found.fingerprint):
        raise ValueError(
            "the recipe deletes objects that were picked in another image or with other settings: "
            "remove its deleted and deleted_from to use it here"
        )
    ids = np.array([each for each in recipe.deleted if isinstance(each, int)], np.uint64)
    gone = np.isin(table["label"].astype(np.uint64), ids)
    if in_frames := {each for each in recipe.deleted if not isinstance(each, int)}:
        names = key_columns(table)
        if {len(each) for each in in_frames} != {len(names)}:
            raise ValueError(f"each of deleted must be an id, or ({', '.join(names)})")
        keys = zip(*(table[name].tolist() for name in names), strict=True)
        gone |= np.fromiter(map(in_frames.__contains__, keys), bool, table.n_rows)
    return gone
