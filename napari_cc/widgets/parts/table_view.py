"""The table of measurements: sort by a header, copy rows, and tell which are selected."""

import numpy as np
from qtpy.QtCore import QItemSelectionModel, QModelIndex, Qt, Signal
from qtpy.QtGui import QKeyEvent, QKeySequence
from qtpy.QtWidgets import QApplication, QHeaderView, QTableView

from napari_cc_kernels import Stats

from .table_model import TableModel

_ROWS_THAT_SET_WIDTHS = 50


class TableView(QTableView):
    selected = Signal()
    #: The user went to this row of the table, by a click or a key.
    row_chosen = Signal(int)
    delete_pressed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.table = TableModel(self)
        self.setModel(self.table)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setMinimumHeight(90)
        rows, header = self.verticalHeader(), self.horizontalHeader()
        rows.hide()  # row numbers would be mistaken for ids
        rows.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        rows.setDefaultSectionSize(self.fontMetrics().height() + 6)
        # With the table's own selection, it would ask about every selected row at each repaint.
        header.setSelectionModel(QItemSelectionModel(self.table, self))
        header.setResizeContentsPrecision(_ROWS_THAT_SET_WIDTHS)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        self._chosen = np.empty(0, np.intp)
        self.selectionModel().selectionChanged.connect(self._on_selection)
        self.clicked.connect(self._on_current)
        self.table.modelReset.connect(self._on_sorted)

    def show_table(self, table: Stats | None) -> None:
        """The sorting and the scroll position last, if the new table has that column."""
        header, names, scrolled = (
            self.horizontalHeader(),
            self.table.names,
            self.verticalScrollBar().value(),
        )
        column, order = header.sortIndicatorSection(), header.sortIndicatorOrder()
        name = names[column] if 0 <= column < len(names) else None
        self._chosen = self._chosen[:0]
        header.setSortIndicator(-1, order)
        self.table.set_table(table)
        if name in self.table.names:
            self.sortByColumn(self.table.names.index(name), order)
        self.resizeColumnsToContents()
        self.verticalScrollBar().setValue(scrolled)

    def selected_rows(self) -> np.ndarray:
        """The table's own row numbers, however it is sorted."""
        return self._chosen

    def select_row(self, row: int | None, *, add: bool = False) -> None:
        """Select a row of the table, or with `add` switch it, and scroll to it."""
        if row is None:
            self.clearSelection()
            return
        position = int(np.argmax(self.table.order == row))
        index = self.table.index(position, max(self.columnAt(0), 0))
        flags = QItemSelectionModel.SelectionFlag
        mode = flags.Toggle if add else flags.ClearAndSelect
        self.selectionModel().setCurrentIndex(index, mode | flags.Rows)
        self.scrollTo(index)

    def _on_selection(self) -> None:
        blocks = [
            self.table.order[each.top() : each.bottom() + 1]
            for each in self.selectionModel().selection()
        ]
        self._chosen = np.concatenate([self._chosen[:0], *blocks])
        self.selected.emit()

    def _on_current(self, index: QModelIndex) -> None:
        if index.isValid():
            self.row_chosen.emit(int(self.table.order[index.row()]))

    def _on_sorted(self) -> None:
        """Sorting resets Qt's selection. One row stays selected; more would be scattered."""
        chosen, self._chosen = self._chosen, self._chosen[:0]
        if len(chosen) == 1:
            self.select_row(int(chosen[0]))
        elif len(chosen):
            self.selected.emit()

    def copy(self) -> None:
        """Put the selected rows, or else all, on the clipboard with full precision."""
        if not self.table.columnCount():
            return
        selected = np.isin(self.table.order, self._chosen)
        rows = self.table.rows(selected if selected.any() else slice(None))
        text = rows.to_pandas().to_csv(sep="\t", index=False, lineterminator="\n")
        QApplication.clipboard().setText(text)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.delete_pressed.emit()
        else:
            before = self.currentIndex().row()
            super().keyPressEvent(event)
            if self.currentIndex().row() != before:
                self._on_current(self.currentIndex())
