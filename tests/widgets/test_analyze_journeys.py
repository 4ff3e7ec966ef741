"""The Analyze Objects panel from an image to a CSV file, by mouse and keyboard."""

from pathlib import Path

import npe2
import numpy as np
import pandas as pd
import pytest
import skimage
import tifffile
from napari.utils._test_utils import read_only_mouse_event
from napari.utils.interactions import mouse_press_callbacks, mouse_release_callbacks
from qtpy.QtCore import QPoint, Qt
from qtpy.QtWidgets import QApplication, QFileDialog

import napari_cc as cc
from napari_cc import command
from napari_cc.analysis import preview as recipe_preview
from napari_cc.widgets.analyze.panel import AnalyzePanel

LEFT = Qt.MouseButton.LeftButton
COINS = skimage.data.coins()
BLOBS = skimage.data.binary_blobs(48, 0.12, 3, 0.15, rng=1) * np.uint16(900) + np.uint16(100)
UM = {"units": ("um",) * 3}
IMAGES = {
    "2D": (COINS, {}),
    "3D": (BLOBS[::2], {"scale": (1, 0.5, 0.5), **UM}),
    "time-lapse": (BLOBS[::8], {"axis_labels": ("t", "y", "x"), "scale": (1, 0.5, 0.5)}),
    "channels": (np.stack([BLOBS[::16], BLOBS[::16] // 2], 1), {"axis_labels": (*"tcyx",)}),
}


@pytest.fixture
def panel(open_panel):
    panel = open_panel(AnalyzePanel)
    panel.native.resize(400, 760)
    panel.segment.smoothing.value, panel.segment.fill_holes.value = 1, True
    for name in ("intensity_mean", "equivalent_diameter_area", "circularity", "sphericity"):
        panel.measure.properties[name].value = True
    return panel


@pytest.fixture
def settled(qtbot, panel):
    def settled():
        workers = [
            panel.runner.worker,
            panel.filtering.worker,
            panel.counting,
            panel.explorer.worker,
        ]
        qtbot.waitUntil(lambda: not any(each.busy for each in workers), timeout=120_000)
        return panel.explorer.table.table.rows()

    return settled


@pytest.fixture
def click_row(qtbot, panel):
    def click_row(position):
        table = panel.explorer.table
        place = table.visualRect(table.model().index(position, 0)).center()
        qtbot.mouseClick(table.viewport(), LEFT, pos=place)
        return int(table.model().index(position, 0).data())

    return click_row


def sort_by(qtbot, panel, name):
    header = panel.explorer.table.horizontalHeader()
    left = header.sectionViewportPosition(panel.explorer.table.table.names.index(name))
    qtbot.mouseClick(header.viewport(), LEFT, pos=QPoint(left + 12, 5))


def click_canvas(viewer, position):
    for kind, callbacks in [
        ("mouse_press", mouse_press_callbacks),
        ("mouse_release", mouse_release_callbacks),
    ]:
        event = read_only_mouse_event(type=kind, position=position, pos=np.zeros(2), button=1)
        callbacks(viewer, event)


def same(csv, table):
    texts = pd.read_csv(csv, dtype=str).drop(columns="file", errors="ignore")
    return table == dict(texts.map(float))


@pytest.mark.parametrize("kind", IMAGES)
def test_from_image_to_csv(
    panel, viewer, qtbot, click, press, settled, click_row, answer_dialogs, tmp_path, kind
):
    pixels, placement = IMAGES[kind]
    tifffile.imwrite(tmp_path / "in.tif", pixels, photometric="minisblack")
    npe2.PluginManager.instance().discover()
    viewer.open(tmp_path / "in.tif", name='it\'s "mine"', **placement)
    settled()
    click(panel.segment.split)
    press(panel)
    found = settled()

    panel.tabs.setCurrentIndex(2)
    click(panel.filter.borders[-1])
    [size] = panel.filter.ranges.values()
    qtbot.mouseClick(size.histogram, LEFT, pos=QPoint(40, 10))
    kept = settled()
    assert 2 < kept.n_rows < found.n_rows
    assert kept[size.column].min() >= size.limits()[0] > found[size.column].min()
    deleted = click_row(1)
    click(panel.explorer.delete_button)
    table = settled()
    assert table["label"].tolist() == [n for n in kept["label"] if n != deleted]
    assert (
        f"{table.n_rows} objects kept, {found.n_rows - table.n_rows} removed"
        in panel.runner.message.value
    )
    _, labels, boxes = viewer.layers
    assert {*np.unique(labels.data)} - {0} == {*boxes.features["label"]} == {*table["label"]}

    click(panel.saving.with_crops)
    answer_dialogs(tmp_path / "out", overwrite=False)
    press(panel, panel.saving.export_button)
    assert same(tmp_path / "out.csv", table)
    assert same(tmp_path / "out-summary.csv", panel.explorer.summary.table.rows())
    np.testing.assert_array_equal(
        tifffile.imread(tmp_path / "out-labels.tif"), labels.data.squeeze()
    )
    assert len(list((tmp_path / "out-crops").iterdir())) == table.n_rows

    recipe = tmp_path / "out-recipe.json"
    assert cc.analyze(pixels, cc.Recipe.load(recipe)).table == table
    assert (
        command.main([str(tmp_path / "in.tif"), "--recipe", str(recipe), "--out", str(tmp_path)])
        == 0
    )
    assert same(tmp_path / "objects.csv", table)
    panel.saving.actions["Copy as Python"].trigger()
    exec(QApplication.clipboard().text(), names := {})
    assert names["result"].table == table

    click(panel.explorer.undo_button)
    assert settled() == kept


@pytest.mark.parametrize("kind", IMAGES)
def test_rows_and_objects_are_linked(panel, viewer, qtbot, press, settled, click_row, kind):
    pixels, placement = IMAGES[kind]
    viewer.add_image(pixels, **placement, translate=np.arange(pixels.ndim) * 7)
    press(panel)
    for _ in ("ascending", "descending"):
        sort_by(qtbot, panel, "label")
    assert settled()["label"][-1] == 1
    _, labels, boxes = viewer.layers
    for position in (0, 2):
        number = click_row(position)
        point = (*viewer.dims.point[:-2], *viewer.scene.camera.center[-2:])
        assert labels.get_value(point, world=True) == labels.selected_label == number
        assert {*boxes.features["label"][boxes.edge_color[:, 0] == 0]} == {number}
        click_row(1)
        click_canvas(viewer, point)
        assert [each.row() for each in panel.explorer.table.selectionModel().selectedRows()] == [
            position
        ]
    click_canvas(viewer, np.full(pixels.ndim, -50))
    assert not panel.explorer.delete_button.enabled


def test_cellpose_labels_are_measured_as_they_are(panel, viewer, click, press, settled, click_row):
    ids = np.array([[[70, 0, 70, 9]], [[0, 70, 9, 9]]]).repeat(2, 1)
    placement = {"axis_labels": ("t", "y", "x")}
    for name in ("DAPI", "GFP"):
        viewer.add_image(ids * len(name), name=name, **placement)
    panel.layer.value = viewer.add_labels(ids, **placement)
    panel.tabs.setCurrentIndex(1)
    for box in panel.measure.others.values():
        click(box)
    panel.measure.pixel_size.fields["y"].value, panel.measure.pixel_size.unit.value = "2", "µm"
    press(panel)
    table = settled()
    assert table["label"].tolist() == [9, 70, 9, 70]
    assert table["area_um2"].tolist() == [8, 16, 16, 8]
    assert table["intensity_mean-GFP"].tolist() == [27, 210, 27, 210]
    click_row(1)
    click(panel.explorer.delete_button)
    assert settled()["frame-0"].tolist() == [0, 1, 1]
    assert [70 in frame for frame in viewer.layers[3].data] == [False, True]
    viewer.layers["GFP"].data = ids
    assert "out of date" in panel.runner.message.value


def test_going_back_to_the_first_choice_counts_as_a_change(panel, viewer, press, settled):
    viewer.add_image(COINS)
    panel.segment.connectivity.value = 4
    press(panel)
    panel.explorer.colour.value = "area"
    settled()
    panel.explorer.colour.native.setCurrentIndex(0)
    assert len(viewer.layers) == 3
    panel.segment.connectivity.native.setCurrentIndex(0)
    assert "Press Run to use the new settings" in panel.runner.message.value


def test_colour_by_a_column(panel, viewer, press, settled):
    viewer.add_image(COINS)
    press(panel)
    panel.explorer.colour.value = "area"
    panel.filter.ranges["area"].set_limits((500, None))
    panel.filtering.apply()
    table = settled()
    labels, colours = viewer.layers[1:3]
    areas = np.bincount(labels.data.ravel())
    np.testing.assert_array_equal(colours.data, np.where(labels.data, areas[labels.data], np.nan))
    assert panel.explorer.legend.high.text() == str(table["area"].max())
    assert tuple(colours.contrast_limits) == (table["area"].min(), table["area"].max())
    labels.paint((0, 0), 99)
    assert colours not in viewer.layers


@pytest.mark.parametrize("most_exact", [2**25, 0])
def test_the_threshold_is_dragged_with_a_live_preview(
    panel, viewer, qtbot, press, settled, previewed, monkeypatch, most_exact
):
    monkeypatch.setattr(recipe_preview, "MOST_EXACT", most_exact)
    viewer.add_image(BLOBS, axis_labels=("t", "y", "x"))
    settled()
    qtbot.mouseClick(panel.segment.histogram, LEFT, pos=QPoint(200, 10))
    assert panel.segment.method.value == "by hand"
    preview = previewed(panel).data[0] > 0
    assert ("estimate" in panel.preview.note.value) == (most_exact == 0)
    press(panel)
    assert 100 < panel.outputs.result.threshold == float(panel.segment.threshold.value) < 1000
    np.testing.assert_array_equal(preview, viewer.layers[1].data[viewer.dims.current_step[0]] > 0)
    assert len(viewer.layers) == 3


def test_deletions_last_only_while_the_objects_do(panel, viewer, qtbot, press, settled, click_row):
    viewer.add_image(COINS)
    press(panel)
    deleted = click_row(0)
    qtbot.keyClick(panel.explorer.table, Qt.Key.Key_Delete)
    settled()
    panel.measure.properties["extent"].value = True
    assert "Press Run to use the new settings" in panel.runner.message.value
    press(panel)
    assert deleted not in settled()["label"]
    panel.segment.smoothing.value = 3
    press(panel)
    assert deleted in settled()["label"]
    assert "deletions were undone" in panel.runner.message.value


def test_a_changed_pixel_size_marks_the_figures(panel, viewer, press, settled):
    image = viewer.add_image(COINS, scale=(2, 2))
    press(panel)
    image.translate = (5, 5)
    assert panel.saving.export_button.enabled
    image.scale = (3, 3)
    assert "out of date" in panel.runner.message.value
    press(panel)
    assert (settled()["area_units2"] == 9 * settled()["area"]).all()


def test_every_setting_survives_loading_and_saving(
    panel, viewer, answer_dialogs, monkeypatch, tmp_path
):
    viewer.add_image(np.zeros((2, 9, 9)))
    viewer.add_image(np.zeros((9, 9)), name="GFP")
    recipe = cc.Recipe.load(Path(__file__).parents[1] / "io/recipes/version-1.json")
    recipe.replace(smoothing=1 / 3).save(tmp_path / "in.json")
    monkeypatch.setattr(
        QFileDialog, "getOpenFileName", lambda *_, **__: (str(tmp_path / "in.json"), "")
    )
    panel.saving.actions["Load recipe…"].trigger()
    assert panel.resolved_recipe() == recipe.replace(smoothing=1 / 3, prefer_own_spacing=False)
    answer_dialogs(tmp_path / "out", overwrite=False)
    panel.saving.actions["Save recipe…"].trigger()
    assert cc.Recipe.load(tmp_path / "out.json") == panel.resolved_recipe().replace(
        deleted=(), deleted_from=None
    )
    (tmp_path / "in.json").write_text('{"version": 1, "blur": 1}')
    panel.saving.actions["Load recipe…"].trigger()
    assert "unknown setting 'blur'" in panel.runner.message.value


def test_closing_the_window_during_a_run(make_napari_viewer, held):
    viewer = make_napari_viewer()
    viewer.add_image(COINS)
    _, panel = viewer.window.add_plugin_dock_widget("napari-cc", "Analyze Objects")
    release = held(panel)
    panel.run()
    viewer.window.remove_dock_widget("all")
    viewer.layers.clear()
    release()
    assert not viewer.layers


def test_painting_and_filters_lose_nothing(panel, viewer, press, settled):
    image = viewer.add_image(COINS)
    press(panel)
    labels, count = viewer.layers[1], settled().n_rows
    for number in (500, 501):
        labels.paint((300, 20 * (number - 499)), number)
        image.scale = (2, 2)
        press(panel, panel.remeasure_button)
        assert (settled()["area_units2"] == 4 * settled()["area"]).all()
        panel.filter.ranges["area_units2"].set_limits((2000, None))
        panel.filtering.apply()
        assert settled()["area"].min() >= 500
    press(panel)  # into new layers
    panel.layer.value = labels
    panel.filter.ranges["area_units2"].set_limits((None, None))
    panel.filtering.apply()
    assert (settled().n_rows, settled()["label"][-2:].tolist()) == (count + 2, [500, 501])


@pytest.mark.parametrize("has_frames", [False, True])
def test_a_painted_object_may_take_the_id_of_a_deleted_one(
    panel, viewer, press, settled, has_frames
):
    ids = np.zeros((2, 40, 40), "u1")
    ids[:, 1:4, 1:4], ids[: 1 + has_frames, 6:9, 6:10] = 1, 255
    viewer.add_labels(ids if has_frames else ids[0], axis_labels=(*"tyx",)[1 - has_frames :])
    press(panel)
    panel.filtering.delete([(255, 0) if has_frames else 255])
    kept, labels = settled().n_rows, viewer.layers[1]
    labels.brush_size = 1
    labels.paint((0, 30, 30)[1 - has_frames :], 255)
    painted = labels.data.copy()
    press(panel, panel.remeasure_button)
    assert (settled().n_rows, labels.data.tolist()) == (kept + 1, painted.tolist())
    panel.filtering.undo()
    table = settled()
    assert table["area"][table["label"] == 256].tolist() == [12]
    assert table.n_rows == kept + 2


def test_the_recipe_of_painted_labels_keeps_the_settings(
    panel, viewer, press, settled, answer_dialogs, tmp_path
):
    viewer.add_image(COINS)
    panel.segment.controls["opening"].value = 2
    press(panel)
    found = settled()
    panel.filtering.delete([1])
    settled()
    viewer.layers[1].paint((300, 3), 500)
    press(panel, panel.remeasure_button)
    answer_dialogs(tmp_path / "a", overwrite=False)
    press(panel, panel.saving.export_button)
    assert cc.analyze(COINS, cc.Recipe.load(tmp_path / "a-recipe.json")).table == found
    again = cc.analyze(tmp_path / "a-labels.tif", cc.Recipe.load(tmp_path / "a-labels-recipe.json"))
    assert again.table["area"].tolist() == settled()["area"].tolist()


def test_a_late_filter_leaves_the_figures_out_of_date(panel, viewer, press, settled):
    image = viewer.add_image(COINS)
    press(panel)
    panel.filter.ranges["area"].set_limits((500, None))
    panel.filtering.apply()
    image.data = COINS // 2
    settled()
    assert "out of date" in panel.runner.message.value
    del viewer.layers[1:]
    assert len(settled()) == 0


def test_settings_come_back_with_their_layer(panel, viewer, qtbot, click, press):
    viewer.layers.remove(viewer.add_image(COINS))
    movie = viewer.add_image(BLOBS[::8], axis_labels=("a", "y", "x"))
    qtbot.waitUntil(panel.segment.axes.boxes[0].native.isVisible)
    click(panel.segment.axes.boxes[0])
    click(panel.segment.split)
    press(panel)
    recipe = panel.recipe()
    panel.layer.value = viewer.layers[1]
    assert panel.segment.axes.axes == (1, 2)
    panel.layer.value = movie
    assert panel.recipe() == recipe
    panel.measure.pixel_size.fields["y"].value = "1,5"
    press(panel)
    assert panel.runner.message.value.endswith("such as 100 or 0.5, not '1,5'.")


def test_a_saved_recipe_has_what_the_layer_supplied(
    panel, viewer, press, settled, answer_dialogs, tmp_path
):
    ids = cc.label(BLOBS > 500, dtype="u2")
    viewer.add_labels(ids, scale=(2, 0.5, 0.5), **UM)
    press(panel)
    answer_dialogs(tmp_path / "r", overwrite=False)
    panel.saving.actions["Save recipe…"].trigger()
    recipe = cc.Recipe.load(tmp_path / "r.json")
    assert cc.analyze(ids, recipe).table == settled()
    assert cc.analyze(viewer.add_image(ids, scale=(3, 3, 3)), recipe).recipe.spacing == (3, 3, 3)
