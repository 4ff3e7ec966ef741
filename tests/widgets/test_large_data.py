"""The panels on lazy and multiscale layers."""

import threading

import dask.array as da
import numpy as np
import pytest
import skimage
import zarr

import napari_cc as cc
from napari_cc.analysis import export, viewing
from napari_cc.widgets.analyze.panel import AnalyzePanel
from napari_cc.widgets.integral import IntegralPanel
from napari_cc.widgets.large_data import LargeDataPanel
from napari_cc.widgets.masks import MasksPanel
from napari_cc.widgets.morphology.panel import MorphologyPanel

COINS = skimage.data.coins()
COLOUR = np.dstack([COINS, COINS // 2, COINS[::-1], COINS])


@pytest.fixture(params=["one level", "levels"])
def levels(request, monkeypatch):
    if request.param == "levels":
        monkeypatch.setattr(viewing, "_MOST_IN_A_PLANE", 1000)
        monkeypatch.setattr(viewing, "_COARSEST_PLANE", 10_000)
    return request.param == "levels"


def full(layer):
    return layer.data[0] if layer.multiscale else layer.data


def pyramid(image):
    return [
        zarr.create_array({}, data=image[::n, ::n], chunks=(64, 64, 4)[: image.ndim])
        for n in (1, 2)
    ]


def test_analyze(open_panel, viewer, qtbot, press, answer_dialogs, levels, monkeypatch, tmp_path):
    monkeypatch.setattr(export, "MOST_LOADED", 0)
    viewer.add_image(pyramid(COINS), scale=(2, 2), units=("um", "um"))
    panel = open_panel(AnalyzePanel)
    press(panel)
    panel.filter.ranges["area_um2"].set_limits((900, None))
    panel.filtering.apply()
    panel.explorer.colour.value = "area"
    qtbot.waitUntil(
        lambda: not (panel.filtering.worker.busy or panel.explorer.worker.busy), timeout=60_000
    )
    expected, (_, labels, colours, _) = cc.analyze(COINS, panel.resolved_recipe()), viewer.layers
    assert (labels.multiscale, labels.editable, type(full(labels))) == (levels, False, da.Array)
    np.testing.assert_array_equal(full(labels), expected.labels)
    np.testing.assert_array_equal(np.isnan(full(colours)), expected.labels == 0)
    panel.explorer.table.row_chosen.emit(3)
    assert (
        expected.labels[tuple(int(n / 2) for n in viewer.scene.camera.center[1:])]
        == expected.table["label"][3]
    )
    answer_dialogs(tmp_path / "out", overwrite=False)
    press(panel, panel.saving.export_button)
    np.testing.assert_array_equal(
        zarr.open_array(tmp_path / "out-labels.ome.zarr/0"), expected.labels
    )


@pytest.mark.parametrize("kind", [MorphologyPanel, IntegralPanel, MasksPanel])
@pytest.mark.parametrize("image", [COINS, COLOUR], ids=["grey", "RGBA"])
def test_results_are_lazy_and_the_same(open_panel, viewer, press, levels, kind, image):
    for data in (image, pyramid(image)):
        viewer.layers.clear()
        viewer.add_image(data, rgb=image.ndim == 3)
        press(open_panel(kind))
        if data is image:
            expected = viewer.layers[1].data
    assert (viewer.layers[1].multiscale, type(full(viewer.layers[1]))) == (levels, da.Array)
    np.testing.assert_array_equal(full(viewer.layers[1]), expected)


def test_progress_and_cancel_within_a_pass(open_panel, viewer, qtbot, click):
    reads, gate = [], threading.Event()

    def chunk(block_id):
        reads.append(block_id)
        if len(reads) > 20:
            gate.wait(30)
        return np.ones((1, 8, 8), "u1")

    viewer.add_labels(
        da.map_blocks(chunk, chunks=((1,) * 400, (8,), (8,)), meta=np.ones((0,) * 3, "u1"))
    )
    panel = open_panel(MorphologyPanel)
    panel.preview.box.value, panel.operation.value = False, "fill holes"
    click(panel.runner.run_button)
    qtbot.waitUntil(lambda: panel.runner.progress.value > 0, timeout=60_000)
    click(panel.runner.cancel_button)
    gate.set()
    panel.runner.worker.prepare((drained := threading.Event()).set)
    qtbot.waitUntil(drained.is_set)
    assert (len(viewer.layers), len(reads) < 100) == (1, True)


def test_a_level_becomes_a_layer_in_its_place(open_panel, viewer, press):
    source = viewer.add_image(pyramid(COINS[:300]), scale=(3, 3))
    panel = open_panel(LargeDataPanel)
    panel.level.value = 1
    press(panel, panel.level_button)
    press(panel, panel.load_button)
    _, lazy, loaded = viewer.layers
    assert (type(lazy.data), type(loaded.data)) == (da.Array, np.ndarray)
    np.testing.assert_array_equal(loaded.data, COINS[:300:2, ::2])
    assert loaded.data_to_world((-0.5, 191.5)) == source.data_to_world((-0.5, 383.5))


def test_time_and_channel_are_saved_as_such(open_panel, viewer, press, answer_dialogs, tmp_path):
    viewer.add_image(np.zeros((2, 5, 8, 9), "u1"), axis_labels=(*"ctyx",), rgb=False)
    panel = open_panel(LargeDataPanel)
    answer_dialogs(tmp_path / "a.zarr", overwrite=False)
    press(panel)
    stored = zarr.open_array(tmp_path / "a.zarr/0")
    assert (stored.shape, stored.metadata.dimension_names) == ((5, 2, 8, 9), (*"tcyx",))
    assert cc.read(tmp_path / "a.zarr").axes == "TCYX"


def test_choosing_a_large_stack_reads_little_of_it(open_panel, viewer, qtbot):
    reads = set()

    def plane(block_id):
        reads.add(block_id)
        return np.zeros((1, 1024, 1024), "u1")

    chunks = ((1,) * 150, (1024,), (1024,))
    viewer.add_image(da.map_blocks(plane, chunks=chunks, meta=np.ones((0,) * 3, "u1")))
    panel = open_panel(AnalyzePanel)
    qtbot.waitUntil(lambda: not panel.counting.busy, timeout=60_000)
    assert len(reads) < 10


def test_saving(open_panel, viewer, press, answer_dialogs, tmp_path):
    layer = viewer.add_labels(da.from_array(COINS // 50, 100), scale=(2, 3), units=("nm", "nm"))
    panel = open_panel(LargeDataPanel)
    answer_dialogs(tmp_path / "a.zarr", overwrite=False)
    press(panel)
    [scales] = zarr.open_group(tmp_path / "a.zarr").attrs["ome"]["multiscales"]
    assert scales["datasets"][0]["coordinateTransformations"][0]["scale"] == [2, 3]
    assert scales["axes"][1] == {"name": "x", "type": "space", "unit": "nanometer"}
    layer.rotate = 10
    press(panel)
    assert "rotation" in panel.runner.message.value
