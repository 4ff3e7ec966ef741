"""The table of measurements."""

from collections.abc import Container, Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


class Stats(Mapping[str, np.ndarray]):
    """Measurements as a mapping from column names to 1-D NumPy arrays.

    There is one row for each object in each frame, sorted by frame and then id, and none for the
    background. As for any mapping, ``len`` counts the columns; `n_rows` counts the objects.

    Columns are ``label``; ``frame-0``... for the axes that are not spatial; ``area`` in pixels;
    ``bbox-0``... (the starts on each spatial axis, then the half-open stops); ``centroid-0``....
    `measure` can add others.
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
