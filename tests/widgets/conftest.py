import threading

import pytest
from napari.components import ViewerModel
from npe2 import PluginManager
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QApplication, QFileDialog, QLineEdit, QMessageBox


@pytest.fixture
def viewer():
    PluginManager.instance().discover()  # the readers
    return ViewerModel()


@pytest.fixture
def click(qtbot):
    def click(widget):
        assert widget.native.isVisible()
        assert widget.enabled
        middle = widget.native.rect().center()
        if widget.widget_type == "CheckBox":
            middle.setX(6)
        qtbot.mouseClick(widget.native, Qt.MouseButton.LeftButton, pos=middle)

    return click


@pytest.fixture
def press(qtbot, click):
    """Click a button, and wait for the job that it starts."""

    def press(panel, button=None):
        click(button or panel.runner.run_button)
        qtbot.waitUntil(lambda: not panel.runner.worker.busy, timeout=120_000)

    return press


@pytest.fixture
def held(qtbot):
    """Keep a panel's worker from starting its next job until the returned function is called."""
    gate = threading.Event()

    def hold(panel):
        worker = panel.runner.worker
        worker.prepare(gate.wait)

        def release():
            gate.set()
            drained = threading.Event()
            worker.prepare(drained.set)
            qtbot.waitUntil(drained.is_set, timeout=120_000)
            qtbot.wait(20)

        return release

    yield hold
    gate.set()


@pytest.fixture
def open_panel(qtbot, viewer):
    def open_panel(kind):
        panel = kind(viewer)
        qtbot.addWidget(panel.native)
        panel.show()
        return panel

    return open_panel


@pytest.fixture
def previewed(qtbot):
    """Wait for a panel's preview, and give its layer."""

    def previewed(panel):
        qtbot.waitUntil(lambda: not panel.preview.worker.busy, timeout=120_000)
        assert panel.preview.output.layer is not None, panel.preview.note.value
        return panel.preview.output.layer

    return previewed


@pytest.fixture
def answer_dialogs():
    def answer_dialogs(path, overwrite):
        """Type `path` into the file dialog that is about to open, and answer its question."""

        def choose():
            dialog = QApplication.activeModalWidget()
            dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
            QTimer.singleShot(0, lambda: confirm(dialog))
            dialog.accept()

        def confirm(dialog):
            question = QApplication.activeModalWidget()
            if isinstance(question, QMessageBox):
                buttons = QMessageBox.StandardButton
                question.button(buttons.Yes if overwrite else buttons.No).click()
                if not overwrite:
                    QTimer.singleShot(0, lambda: QFileDialog.reject(dialog))

        QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
        QTimer.singleShot(0, choose)

    return answer_dialogs
