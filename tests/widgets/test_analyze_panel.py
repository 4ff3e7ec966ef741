import threading

import numpy as np
import pandas as pd
import pytest
import skimage
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication

import napari_cc as cc
from napari_cc.analysis import pipeline
from napari_cc.widgets.analyze.panel import AnalyzePanel

COINS = skimage.data.coins()


@pytest.fixture
def panel(open_panel):
    panel = open_panel(AnalyzePanel)
    panel.preview.box.value = False
    return panel


@pytest.fixture
def coins(viewer):
    return viewer.add_image(COINS, name="coins")


def message(panel):
    return panel.runner.message.value


def test_in_a_real_window(make_napari_viewer, press):
    viewer = make_napari_viewer(show=True)
    [layer] = viewer.open_sample("napari-cc", "coins")
    _, panel = viewer.window.add_plugin_dock_widget("napari-cc", "Analyze Objects")
    QApplication.processEvents()
    press(panel)
    result = cc.analyze(layer, panel.recipe(), viewer=viewer)
    assert [each.name for each in viewer.layers] == ["coins", "coins labels", "coins boxes"]
    assert panel.explorer.table.table.rows() == result.table
    assert (
        message(panel)
        == f"{result.table.n_rows} objects, at a threshold of {result.threshold:.6g}."
    )
    picture = viewer.screenshot(flash=False)
    assert (picture[..., :3] == (255, 255, 0)).all(axis=-1).sum() > 1000


def test_many_boxes_are_drawn_after_the_labels(panel, viewer, coins, press, qtbot, monkeypatch):
    monkeypatch.setattr("napari_cc.layers.box_layer.MOST_SHAPES", 10)
    drawn = []
    viewer.layers.selection.events.active.connect(
        lambda: drawn.append(getattr(viewer.layers[-1], "nshapes", None))
    )
    press(panel)
    qtbot.waitUntil(lambda: viewer.layers[-1].nshapes == 5)
    assert (drawn[-1], "largest 5 of" in viewer.layers[-1].name) == (0, True)


def test_run_without_an_image_says_what_to_do(panel, press):
    press(panel)
    assert "Open an image" in message(panel)


def test_settings_reach_the_analysis(panel, coins, viewer, press, qtbot):
    panel.segment.threshold.native.selectAll()
    qtbot.keyClicks(panel.segment.threshold.native, "150.5")
    panel.segment.connectivity.value = 4
    press(panel)
    expected = cc.analyze(COINS, cc.Recipe(threshold=150.5, connectivity=4))
    assert panel.explorer.table.table.rows() == expected.table
    np.testing.assert_array_equal(viewer.layers["coins labels"].data, expected.labels)
    assert panel.layer.value is coins


def test_axes_are_preset_shown_and_editable(panel, viewer, click, press):
    layer = viewer.add_image(np.ones((3, 5, 6), bool))
    axes = panel.segment.axes
    assert axes.meaning.value == "One 3D image. Untick axis -3 if it is time or channel."
    layer.axis_labels = ("t", "y", "x")
    assert axes.meaning.value == "2D, separately for each t."
    assert panel.segment.connectivity.choices == (None, 4)
    press(panel)
    assert panel.explorer.table.table.rows()["frame-0"].tolist() == [0, 1, 2]
    click(axes.boxes[0])
    assert panel.segment.connectivity.choices == (None, 18, 6)
    press(panel)
    assert panel.explorer.table.table.rows()["area"].tolist() == [90]
    assert axes.axes == (0, 1, 2)


@pytest.mark.usefixtures("coins")
def test_the_work_is_off_the_gui_thread_with_progress(panel, press, monkeypatch):
    threads, steps = [], []
    monkeypatch.setattr(
        pipeline, "compare", lambda *_: threads.append(threading.current_thread()) or COINS > 9
    )
    panel.runner.worker.progressed.connect(steps.append)
    press(panel)
    assert threads
    assert threading.main_thread() not in threads
    assert [step.done for step in steps] == sorted({step.done for step in steps})
    assert steps[-1].step == "Filtering"


@pytest.mark.usefixtures("coins")
def test_cancel_leaves_no_result(panel, viewer, click, held):
    release = held(panel)
    click(panel.runner.run_button)
    click(panel.runner.cancel_button)
    release()
    assert (len(viewer.layers), message(panel)) == (1, "Cancelled.")
    assert panel.runner.run_button.visible


@pytest.mark.parametrize("change", ["removed", "changed"])
def test_a_source_that_does_not_last_the_run(panel, viewer, coins, click, held, change):
    release = held(panel)
    click(panel.runner.run_button)
    if change == "removed":
        viewer.layers.remove(coins)
    else:
        coins.data = COINS.T
    release()
    assert f"{change} during the run" in message(panel)
    assert "coins labels" not in viewer.layers


@pytest.mark.parametrize(
    ("error", "shown"),
    [(cc.GpuError("No GPU."), "No GPU."), (KeyError("<b>"), "Unexpected KeyError: '<b>'")],
)
@pytest.mark.usefixtures("coins")
def test_an_error_is_a_message_and_the_layers_stay(panel, viewer, press, monkeypatch, error, shown):
    def fail(*args, **kwargs):
        raise error

    press(panel)
    before = viewer.layers[1].data
    monkeypatch.setattr(pipeline, "filtered", fail)
    press(panel)
    assert message(panel) == shown
    assert panel.runner.message.native.textFormat() == Qt.TextFormat.PlainText
    assert (len(viewer.layers), viewer.layers[1].data is before) == (3, True)


@pytest.mark.usefixtures("coins")
def test_a_threshold_that_is_not_a_number(panel, press):
    panel.segment.method.value = "by hand"
    panel.segment.threshold.value = "1,5"
    press(panel)
    assert message(panel) == "The threshold must be a number such as 100 or 0.5, not '1,5'."


@pytest.mark.usefixtures("coins")
def test_painting_marks_the_table_until_it_is_measured_again(panel, viewer, press):
    press(panel)
    labels = viewer.layers["coins labels"]
    labels.paint((300, 3), 500)
    assert "out of date" in message(panel)
    assert not panel.saving.export_button.enabled
    press(panel, panel.remeasure_button)
    assert panel.explorer.table.table.rows() == cc.measure(labels.data)
    assert panel.explorer.table.table.rows().max_label == 500
    assert panel.saving.export_button.enabled


def test_the_table_follows_the_chosen_layer(panel, viewer, coins, press):
    press(panel)
    other = viewer.add_image(np.eye(4), name="other")
    panel.layer.value = other
    assert panel.explorer.table.table.rowCount() == 0
    panel.layer.value = coins
    assert panel.explorer.table.table.rows() == cc.analyze(COINS).table


def test_the_table_outlasts_its_source(panel, viewer, coins, press):
    press(panel)
    viewer.layers.remove(coins)
    assert panel.explorer.table.table.rows() == cc.analyze(COINS).table


def test_boxes_at_the_edge_stay_visible_when_the_axes_roll(make_napari_viewer):
    viewer = make_napari_viewer()
    volume = np.zeros((10, 20, 20), bool)
    volume[2:8, 3:17] = True
    cc.analyze(viewer.add_image(volume), viewer=viewer)
    for _ in range(3):
        viewer.dims.roll()
        assert viewer.layers[2]._data_view._displayed.sum() == 1


@pytest.mark.usefixtures("coins")
def test_export_asks_before_overwriting(panel, press, answer_dialogs, tmp_path):
    press(panel)
    (tmp_path / "a.csv").write_text("old")
    answer_dialogs(tmp_path / "a", overwrite=False)
    press(panel, panel.saving.export_button)
    assert (tmp_path / "a.csv").read_text() == "old"
    answer_dialogs(tmp_path / "a", overwrite=True)
    press(panel, panel.saving.export_button)
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "a.csv"), cc.analyze(COINS).table.to_pandas()
    )
