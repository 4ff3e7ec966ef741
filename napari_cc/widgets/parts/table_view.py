"""The table of measurements: sort by a header, copy rows, choose a file to export to."""

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtGui import QKeyEvent, QKeySequence
from qtpy.QtWidgets import QApplication, QHeaderView, QTableView

from napari_cc_kernels.stats import Stats

from .table_model import TableModel

_ROWS_THAT_SET_WIDTHS = 50


class TableView(QTableView):
    def __init__(self) -> None:
        super().__init__()
        self.table = TableModel(self)
        self.setModel(self.table)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setMinimumHeight(120)
        rows, header = self.verticalHeader(), self.horizontalHeader()
        rows.hide()  # row numbers would be mistaken for ids
        rows.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        rows.setDefaultSectionSize(self.fontMetrics().height() + 6)
        header.setHighlightSections(False)  # it asks about every selected row at each repaint
        header.setResizeContentsPrecision(_ROWS_THAT_SET_WIDTHS)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)

    def show_table(self, table: Stats | None) -> None:
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.table.set_table(table)
        self.resizeColumnsToContents()

    def copy(self) -> None:
        """Put the selected rows, or else all, on the clipboard with full precision."""
        if not self.table.columnCount():
            return
        selected = np.zeros(self.table.rowCount(), bool)
        for block in self.selectionModel().selection():
            selected[block.top() : block.bottom() + 1] = True
        rows = self.table.rows(selected if selected.any() else slice(None))
        text = rows.to_pandas().to_csv(sep="\t", index=False, lineterminator="\n")
        QApplication.clipboard().setText(text)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        else:
            super().keyPressEvent(event)
