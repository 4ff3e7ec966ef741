"""The tables of a batch, which are on disk after every image."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from napari_cc_kernels import MEASUREMENTS

from ..io.table_writer import append_rows, write_table
from .pixel_grid import PixelGrid

#: Columns whose first number is that of an axis. After a plain intensity, it is a channel's.
_PER_AXIS = [name for name, each in MEASUREMENTS.items() if each.power or not each.needs_intensity]
_BY_AXIS = re.compile(rf"^(frame|{'|'.join(_PER_AXIS)})-(\d)")
#: Whole numbers stay whole where another image lacks their column.
_NULLABLE = {"int64": "Int64", "uint64": "UInt64"}


class AxisLetters(NamedTuple):
    """What the numbers in column names such as `frame-0` and `centroid-0` stand for."""

    frames: str = ""
    space: str = ""

    @classmethod
    def of(cls, grid: PixelGrid) -> "AxisLetters":
        frames = (letter for axis, letter in enumerate(grid.letters) if axis not in grid.axes)
        return cls("".join(frames), "".join(grid.letters[axis] for axis in grid.axes))

    def joined(self, other: "AxisLetters") -> "AxisLetters":
        return AxisLetters(*map(_joined, self, other))


class BatchTable:
    """A column has one meaning: beside 3D images, a 2D one leaves the columns of z blank."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._parts: list[tuple[pd.DataFrame, AxisLetters]] = []
        self._letters = AxisLetters()
        self._columns: list[str] = []

    def add(self, rows: pd.DataFrame, letters: AxisLetters) -> None:
        """The file is only written anew if these rows bring new columns."""
        rows = rows.astype({name: _NULLABLE.get(t.name, t) for name, t in rows.dtypes.items()})
        self._parts.append((rows, letters))
        before, self._letters = self._letters, self._letters.joined(letters)
        rows = _renumbered(rows, letters, self._letters)
        if before == self._letters and {*rows} <= {*self._columns}:
            append_rows(rows.reindex(columns=self._columns), self.path)
            return
        parts = [_renumbered(*part, self._letters) for part in self._parts]
        self._columns = _in_order(part.columns for part in parts)
        write_table(pd.concat(parts, ignore_index=True)[self._columns], self.path)


def _joined(first: str, second: str) -> str:
    if not first or Counter(second) <= Counter(first):
        return first or second
    return "".join(letter * max(first.count(letter), second.count(letter)) for letter in "TCZYX")


def _renumbered(rows: pd.DataFrame, own: AxisLetters, shared: AxisLetters) -> pd.DataFrame:
    def place(letters: str, among: str, number: int) -> int:
        places = [at for at, letter in enumerate(among) if letter == letters[number]]
        return places[letters[:number].count(letters[number])]

    def renumbered(match: re.Match[str]) -> str:
        if match[1] == "frame":
            return f"frame-{place(own.frames, shared.frames, int(match[2]))}"
        is_stop, number = divmod(int(match[2]), len(own.space))
        return f"{match[1]}-{place(own.space, shared.space, number) + is_stop * len(shared.space)}"

    return rows.rename(columns=lambda name: _BY_AXIS.sub(renumbered, name))


def _in_order(tables: Iterable[Iterable[str]]) -> list[str]:
    """All the names, with each new one after its neighbour in its own table."""
    names: list[str] = []
    for table in sorted(dict.fromkeys(map(tuple, tables)), key=len, reverse=True):
        at = 0
        for name in table:
            if name not in names:
                names.insert(at, name)
            at = names.index(name) + 1
    return sorted(names, key=lambda name: name not in ("file", "scene"))
