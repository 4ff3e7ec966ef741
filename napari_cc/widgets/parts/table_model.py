"""A Qt table model straight over NumPy columns, so that a million rows cost nothing to open."""

from typing import Any

import numpy as np
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt

from napari_cc_kernels import MEASUREMENTS, Stats

_ROOT = QModelIndex()
_HINTS = {
    "label": "The object's id in the Labels layer",
    "frame": "Position on an axis that is not spatial",
    "area_fraction": "The part of the frame that the objects cover",
    **{name: each.help for name, each in MEASUREMENTS.items()},
}


def _hint(column: str) -> str | None:
    """A calibrated column has that of its twin in pixels, but for a size, which is no count."""
    name = column.partition("-")[0]
    twin = name.rpartition("_")[0]
    return _HINTS.get(name) or (None if twin == "area" else _HINTS.get(twin))


class TableModel(QAbstractTableModel):
    def __init__(self, parent: Any = None) -> None:
        super().__init__(parent)
        self._columns: list[tuple[str, np.ndarray]] = []
        self._order = np.empty(0, np.intp)

    def set_table(self, table: Stats | None) -> None:
        self.beginResetModel()
        self._columns = [] if table is None else list(table.items())
        self._order = np.arange(0 if table is None else table.n_rows)
        self.endResetModel()

    def rows(self, shown: np.ndarray | slice = slice(None)) -> Stats:
        """The rows at the `shown` positions, in the order of the current sorting."""
        return Stats({name: column[self._order[shown]] for name, column in self._columns})

    @property
    def order(self) -> np.ndarray:
        """The table's row at each shown position."""
        return self._order

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self._columns]

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        """Ties keep the table's own order in both directions."""
        if not 0 <= column < len(self._columns):
            return
        values = self._columns[column][1]
        self.beginResetModel()
        if order == Qt.SortOrder.AscendingOrder:
            self._order = values.argsort(kind="stable")
        else:
            self._order = (len(values) - 1 - values[::-1].argsort(kind="stable"))[::-1]
        self.endResetModel()

    def rowCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self._order)

    def columnCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self._columns)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        value = self._columns[index.column()][1].item(self._order[index.row()])
        if not isinstance(value, float):
            return str(value)
        return f"{value:.2f}" if value == 0 or 1 <= abs(value) < 1e15 else f"{value:.3g}"

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self._columns):
            return None
        name = self._columns[section][0]
        if role == Qt.ItemDataRole.ToolTipRole:
            return _hint(name)
        return name if role == Qt.ItemDataRole.DisplayRole else None
