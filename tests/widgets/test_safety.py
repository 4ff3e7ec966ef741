"""No panel gives a stale result, drops a write, or changes a setting by accident."""

import subprocess
import sys
import threading

import dask.array as da
import numpy as np
import pytest
import zarr
from qtpy.QtCore import QPoint, QPointF, Qt
from qtpy.QtGui import QWheelEvent
from qtpy.QtWidgets import QAbstractSpinBox, QApplication, QComboBox, QTabBar

import napari_cc as cc
from napari_cc.widgets.analyze.panel import AnalyzePanel
from napari_cc.widgets.crop import CropPanel
from napari_cc.widgets.integral import IntegralPanel
from napari_cc.widgets.large_data import LargeDataPanel
from napari_cc.widgets.masks import MasksPanel
from napari_cc.widgets.morphology.panel import MorphologyPanel

PANELS = [AnalyzePanel, MorphologyPanel, CropPanel, IntegralPanel, MasksPanel]
PLANE = np.pad(np.full((4, 4), 200, "u1"), ((2, 14), (2, 14)))


@pytest.fixture
def paths(monkeypatch, tmp_path):
    """The file dialogs answer 0, 1, 2..., with the suffix that is asked for."""
    numbers = iter(range(9))

    def ask(parent, title, name, **_):
        return tmp_path / f"{next(numbers)}.{name.rpartition('.')[2]}"

    for module in ("large_data", "analyze.export_buttons"):
        monkeypatch.setattr(f"napari_cc.widgets.{module}.ask_for_file", ask)
    return tmp_path


@pytest.mark.parametrize("kind", [AnalyzePanel, MorphologyPanel, IntegralPanel])
def test_run_reads_what_is_in_the_store_now(open_panel, viewer, press, tmp_path, kind):
    store = zarr.create_array(tmp_path / "a.zarr", data=PLANE)
    layer = viewer.add_image(da.from_zarr(store))
    panel = open_panel(kind)
    press(panel)
    before = np.asarray(viewer.layers[1].data)
    store[10:16, 10:16] = 200
    press(panel)
    assert np.asarray(viewer.layers[1].data)[12, 12] > before[12, 12]
    assert kind is not AnalyzePanel or panel.outputs.result.table.n_rows == 2
    assert panel.layer.value is layer


@pytest.mark.parametrize("kind", PANELS)
@pytest.mark.parametrize(("name", "value"), [("scale", (2, 2)), ("units", ("um", "um"))])
def test_a_new_pixel_size_during_a_run(open_panel, viewer, held, kind, name, value):
    layer = viewer.add_labels(PLANE)
    panel = open_panel(kind)
    release = held(panel)
    panel.run()
    setattr(layer, name, value)
    release()
    assert "changed during the run" in panel.runner.message.value
    assert [each for each in viewer.layers if "preview" not in each.name] == [layer]


@pytest.mark.parametrize("kind", [*PANELS, LargeDataPanel])
def test_the_wheel_changes_no_setting(open_panel, viewer, kind):
    viewer.add_image([PLANE, PLANE[::2, ::2]])
    viewer.add_labels(PLANE)
    panel = open_panel(kind)
    panel.native.setFocus()
    found = [panel.native.findChildren(each) for each in (QAbstractSpinBox, QComboBox, QTabBar)]

    def settings():
        return [each.text() for each in found[0]] + [e.currentIndex() for e in found[1] + found[2]]

    before, none = settings(), Qt.KeyboardModifier.NoModifier
    assert before
    for turn in (120, -120):
        for control in [each for controls in found for each in controls]:
            place, phase = QPointF(3, 3), Qt.ScrollPhase.NoScrollPhase
            event = QWheelEvent(
                place, place, QPoint(), QPoint(0, turn), Qt.MouseButton.NoButton, none, phase, False
            )
            QApplication.sendEvent(control, event)
            assert (settings(), event.isAccepted()) == (before, False)


def test_a_save_outlasts_loading_and_another_save(open_panel, viewer, click, held, paths, qtbot):
    viewer.add_image(da.from_array(PLANE), name="a")
    panel = open_panel(LargeDataPanel)
    release = held(panel)
    panel.run()
    click(panel.load_button)
    panel.run()
    release()
    qtbot.waitUntil(lambda: not panel.runner.worker.busy)
    assert [cc.read(paths / f"{n}.zarr").data.tolist() for n in (0, 1)] == [PLANE.tolist()] * 2
    assert "a in memory" in viewer.layers


def test_an_export_outlasts_another_a_run_and_painting(
    open_panel, viewer, press, click, held, paths
):
    viewer.add_image(PLANE)
    panel = open_panel(AnalyzePanel)
    press(panel)
    release = held(panel)
    for _ in range(2):
        click(panel.saving.export_button)
    viewer.layers[1].paint((15, 15), 9)
    panel.run()
    release()
    for number in (0, 1):
        assert (paths / f"{number}.csv").exists()
        np.testing.assert_array_equal(cc.read(paths / f"{number}-labels.tif").data, PLANE > 0)


def test_a_failed_save_is_not_hidden_by_the_next_job(open_panel, viewer, click, held, paths):
    viewer.add_image(da.from_array(PLANE))
    panel = open_panel(LargeDataPanel)
    (paths / "0.zarr").mkdir()
    release = held(panel)
    panel.run()
    click(panel.load_button)
    release()
    assert (panel.runner.alert.native.isVisible(), "0.zarr exists" in panel.runner.alert.value) == (
        True,
        True,
    )


def test_cancel_stops_only_the_write_that_is_running(open_panel, viewer, click, held, paths):
    viewer.add_image(PLANE)
    panel = open_panel(LargeDataPanel)
    release = held(panel)
    panel.run()
    panel.run()
    click(panel.runner.cancel_button)
    release()
    assert [path.name for path in paths.iterdir()] == ["1.zarr"]


def test_a_save_outlasts_its_panel(make_napari_viewer, qtbot, paths):
    viewer, gate = make_napari_viewer(), threading.Event()
    viewer.add_image(PLANE)
    _, panel = viewer.window.add_plugin_dock_widget("napari-cc", "Large Data")
    panel.runner.worker.prepare(gate.wait)
    panel.run()
    viewer.window.remove_dock_widget("all")
    panel.native.deleteLater()
    qtbot.wait(50)
    gate.set()
    qtbot.waitUntil((paths / "0.zarr").exists)


FIRST_RUN = """
import threading, time, napari
from numba.core import event
from qtpy.QtWidgets import QApplication

class Listener(event.Listener):
    def on_start(self, started):
        if threading.current_thread() is threading.main_thread():
            print("the GUI thread waits for the compiler")
    def on_end(self, ended):
        pass

viewer = napari.Viewer()
viewer.open_sample("napari-cc", "coins")
panel = viewer.window.add_plugin_dock_widget("napari-cc", "Analyze Objects")[1]
event.register("numba:compiler_lock", Listener())
for start in (panel.run, panel.preview.refresh):
    start()
    while panel.runner.worker.busy or panel.preview.worker.busy:
        QApplication.processEvents()
        time.sleep(0.01)
print(len(viewer.layers))
"""


def test_the_gui_thread_compiles_nothing_in_a_first_run():
    """Loading from Numba's cache takes the same lock as compiling, so the cache may be warm."""
    run = subprocess.run([sys.executable, "-c", FIRST_RUN], capture_output=True, text=True)
    assert run.stdout == "4\n", run.stderr


CLOSING = """
import sys, time, pathlib, dask.array as da, napari, napari_cc.widgets.large_data as module
from qtpy.QtCore import QTimer
module.ask_for_file = lambda *_, **__: pathlib.Path("a.zarr")
slow = da.ones((8, 9, 9), dtype="u1", chunks=(1, 9, 9)).map_blocks(lambda b: time.sleep(0.2) or b)
viewer = napari.Viewer()
viewer.add_labels(slow, axis_labels=(*"tyx",))
viewer.window.add_plugin_dock_widget("napari-cc", "Large Data")[1].run()
"""


@pytest.mark.parametrize(
    "ending", ["viewer.close()", "QTimer.singleShot(0, viewer.close); napari.run()"]
)
def test_closing_the_window_waits_for_a_save(tmp_path, ending):
    run = subprocess.run(
        [sys.executable, "-c", CLOSING + ending], cwd=tmp_path, capture_output=True, text=True
    )
    assert (run.returncode, "Traceback" in run.stderr) == (0, False), run.stderr
    assert cc.read(tmp_path / "a.zarr").data.sum() == 8 * 81
