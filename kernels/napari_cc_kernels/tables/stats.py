"""The table of measurements, and how its columns follow from a tally."""

from collections.abc import Container, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from ..calling.axes import Layout
from ..common.tally import Fields, choose_fields
from ..common.threads import for_slices

if TYPE_CHECKING:
    import pandas as pd


class Stats(Mapping[str, np.ndarray]):
    """Measurements as a mapping from column names to 1-D NumPy arrays.

    There is one row for each object in each frame, sorted by frame and then id, and none for the
    background. As for any mapping, ``len`` counts the columns; `n_rows` counts the objects.

    Columns are ``label``; ``frame-0``... for the axes that are not spatial; ``area`` in pixels;
    ``bbox-0``... (the starts on each spatial axis, then the half-open stops); ``centroid-0``....
    `measure` lists the others.
    """

    def __init__(self, columns: Mapping[str, np.ndarray]) -> None:
        self._columns = dict(columns)

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._columns:
            raise KeyError(f"no column {name!r}; this table has {', '.join(self)}")
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Mapping):
            return NotImplemented
        return self.keys() == other.keys() and all(
            np.array_equal(column, other[name], equal_nan=column.dtype.kind == "f")
            for name, column in self.items()
        )

    def __repr__(self) -> str:
        return f"<Stats: {self.n_rows} rows; {', '.join(self)}>"

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(next(iter(self._columns.values()), ()))

    @property
    def max_label(self) -> int:
        """The largest id, or 0 if there are no objects."""
        return int(self["label"].max(initial=0))

    def take(self, rows: np.ndarray) -> "Stats":
        """Return the rows with these numbers, or where this mask is true."""
        return Stats({name: column[rows] for name, column in self.items()})

    def to_pandas(self) -> "pd.DataFrame":
        """Return a copy as a DataFrame."""
        import pandas as pd

        return pd.DataFrame(self._columns)

    @property
    def top(self) -> np.ndarray:
        """Each object's first row (2D only)."""
        return self._edge("top", 0)

    @property
    def left(self) -> np.ndarray:
        """Each object's first column (2D only)."""
        return self._edge("left", 1)

    @property
    def bottom(self) -> np.ndarray:
        """Each object's last row, inclusive (2D only)."""
        return self._edge("bottom", 2) - 1

    @property
    def right(self) -> np.ndarray:
        """Each object's last column, inclusive (2D only)."""
        return self._edge("right", 3) - 1

    def _edge(self, name: str, index: int) -> np.ndarray:
        if "bbox-3" not in self or "bbox-4" in self:
            raise AttributeError(
                f"{name} needs 2D bounding boxes; this table has {', '.join(self)}"
            )
        return self[f"bbox-{index}"]


def fields_for(properties: frozenset[str], layout: Layout, *, first: bool = False) -> Fields:
    """The tally that `properties` follow from, with each object's `first` pixel if asked."""
    grid = layout.grid
    centroid = "centroid" in properties
    if centroid and grid.depth * grid.height * grid.width * max(grid[1:]) >= 2**64:
        raise ValueError(
            f"properties cannot include 'centroid' for frames of shape "
            f"{layout.lengths(layout.spatial)}: the sums would not fit in 64 bits"
        )
    area = centroid or "area" in properties
    box = "bbox" in properties
    return choose_fields(len(layout.thick), area=area, moment=centroid, first=first, box=box)


def build_stats(
    properties: frozenset[str],
    layout: Layout,
    keys: tuple[np.ndarray, np.ndarray | None],
    fields: Fields,
    table: np.ndarray,
) -> Stats:
    """Derive the columns from a tally, which is used up. `keys` are each row's id and frame."""
    ids, frames = keys
    columns = {"label": ids}

    def per_axis(rows: np.ndarray, if_thin: int) -> list[np.ndarray]:
        by_axis = dict(zip(layout.thick, rows, strict=False))
        return [
            by_axis[axis] if axis in by_axis else np.full(len(ids), if_thin, rows.dtype)
            for axis in layout.spatial
        ]

    if frames is not None and layout.framing:
        columns |= numbered("frame", np.unravel_index(frames, layout.lengths(layout.framing)))
    if "area" in properties:
        columns["area"] = table[fields.area]
    if "bbox" in properties:
        columns |= numbered(
            "bbox", per_axis(table[fields.start :], 0) + per_axis(table[fields.stop :], 1)
        )
    if "centroid" in properties:
        moments = table[fields.moment : fields.moment + fields.ndim]
        columns |= numbered("centroid", per_axis(_divide_in_place(moments, table[fields.area]), 0))
    return Stats(columns)


def numbered(name: str, columns: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
    """The columns as ``name-0``, ``name-1``..."""
    return {f"{name}-{place}": column for place, column in enumerate(columns)}


def at_border(
    table: Stats, shape: tuple[int, ...], spatial: tuple[int, ...], edges: Container[int]
) -> np.ndarray:
    """Whether each object's box reaches either end of one of the axes `edges`."""
    touches = np.zeros(table.n_rows, bool)
    for place, axis in enumerate(spatial):
        if axis in edges:
            touches |= table[f"bbox-{place}"] == 0
            touches |= table[f"bbox-{place + len(spatial)}"] == shape[axis]
    return touches


def consecutive_ids(count: int) -> np.ndarray:
    """1 to `count`."""
    ids = np.empty(count, np.int64)
    for_slices(lambda part: np.copyto(ids[part], np.arange(part.start + 1, part.stop + 1)), ids)
    return ids


def _divide_in_place(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    means = sums.view(np.float64)
    for_slices(lambda part: np.copyto(means[:, part], sums[:, part] / counts[part]), counts)
    return means
