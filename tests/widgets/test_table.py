import pytest
from qtpy.QtCore import QPoint, Qt
from qtpy.QtWidgets import QApplication

import napari_cc as cc
from napari_cc.widgets.parts.table_view import TableView
from napari_cc_kernels import MEASUREMENTS


@pytest.fixture
def view(qtbot):
    view = TableView()
    qtbot.addWidget(view)
    labels = [1] * 10 + [2] * 9 + [3] * 100 + [4] * 9
    view.show_table(cc.measure(labels, properties=["area", "centroid"]))
    view.show()
    return view


def shown(view, column):
    model = view.model()
    return [model.index(row, column).data() for row in range(model.rowCount())]


def click_header(qtbot, view, column):
    header = view.horizontalHeader()
    place = QPoint(header.sectionViewportPosition(column) + 12, 5)
    qtbot.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=place)


def test_the_model_keeps_qts_rules(view, qtmodeltester):
    qtmodeltester.check(view.model())
    assert shown(view, 2) == ["4.50", "14.00", "68.50", "123.00"]


def test_a_header_sorts_by_number_and_keeps_ties_in_order(qtbot, view):
    click_header(qtbot, view, 1)
    assert shown(view, 0) == ["2", "4", "1", "3"]
    click_header(qtbot, view, 1)
    assert shown(view, 0) == ["3", "1", "2", "4"]


def test_copy_takes_the_selected_rows_as_sorted(qtbot, view):
    click_header(qtbot, view, 1)
    view.selectRow(1)
    qtbot.keyClick(view, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    assert QApplication.clipboard().text() == "label\tarea\tcentroid-0\n4\t9\t123.0\n"
    view.clearSelection()
    view.copy()
    assert len(QApplication.clipboard().text().splitlines()) == 5


def test_a_header_explains_its_measurement(qtbot):
    view = TableView()
    qtbot.addWidget(view)
    view.show_table(cc.measure([[1, 1], [1, 1]], properties=["perimeter"], spacing=2, unit="um"))
    hints = [
        view.table.headerData(place, Qt.Orientation.Horizontal, Qt.ItemDataRole.ToolTipRole)
        for place in (1, 2)
    ]
    assert hints == [MEASUREMENTS["perimeter"].help] * 2
