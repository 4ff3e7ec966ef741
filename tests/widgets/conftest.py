import threading

import pytest
from napari.components import ViewerModel
from qtpy.QtCore import Qt


@pytest.fixture
def viewer():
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
