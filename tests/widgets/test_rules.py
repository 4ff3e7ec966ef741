"""The rules of docs/viewer.md, for every panel."""

import gc
import sys
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import dask.array as da
import numpy as np
import pytest
import tifffile
from napari.layers import Labels, Shapes
from npe2 import PluginManifest
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel, QMessageBox, QWidget

from napari_cc.analysis.steps import one_step
from napari_cc.layers.geometry import PLACEMENT, to_world
from napari_cc.widgets.analyze.panel import AnalyzePanel
from napari_cc.widgets.crop import CropPanel
from napari_cc.widgets.integral import IntegralPanel
from napari_cc.widgets.large_data import LargeDataPanel
from napari_cc.widgets.masks import MasksPanel
from napari_cc.widgets.morphology.panel import MorphologyPanel
from napari_cc.widgets.parts.layer_choice import layer_boxes_in
from napari_cc.widgets.parts.panel import Job

PLANE = np.zeros((40, 48), np.uint8)
PLANE[4:12, 6:20], PLANE[22:35, 30:41] = 200, 140
TEXT = "<b>=1+1</b> & ../'x\""


def around_everything(panel, viewer, source):
    """One object that covers the source, so that its crop is all of it."""
    placement = {name: getattr(source, name) for name in PLACEMENT}
    shape = source.level_shapes[0][: source.ndim]
    panel.regions.value = viewer.add_labels(np.ones(shape, "u1"), **placement)
    for box in panel.axes.boxes[-3:]:
        box.value = True


class Use(NamedTuple):
    """How to make a panel add a layer of its source's size."""

    kind: type
    prepare: Callable = lambda panel, viewer, source: None
    button: Callable = lambda panel: panel.runner.run_button
    axes: Callable | None = lambda panel: panel.axes
    #: The module that asks for a path, and the button.
    export: tuple[str, Callable] | None = None


USES = {
    "Analyze Objects": Use(
        AnalyzePanel,
        axes=lambda panel: panel.segment.axes,
        export=(
            "napari_cc.widgets.analyze.export_buttons",
            lambda panel: panel.saving.export_button,
        ),
    ),
    "Morphology": Use(MorphologyPanel),
    "Crop": Use(
        CropPanel,
        around_everything,
        axes=None,
        export=("napari_cc.widgets.crop", lambda panel: panel.save_button),
    ),
    "Integral Image": Use(IntegralPanel),
    "Masks": Use(MasksPanel, axes=None),
    "Large Data": Use(
        LargeDataPanel,
        button=lambda panel: panel.load_button,
        export=("napari_cc.widgets.large_data", lambda panel: panel.runner.run_button),
    ),
}


class Driver:
    def __init__(self, use, viewer, open_panel, press):
        self.use, self.viewer, self.open_panel, self.press = use, viewer, open_panel, press

    def add(self, data, **options):
        """The Large Data panel makes layers only from lazy ones."""
        lazy = da.from_array if self.use.kind is LargeDataPanel else np.asarray
        data = [*map(lazy, data)] if isinstance(data, list) else lazy(data)
        return self.viewer.add_image(data, **options)

    def open(self, source):
        self.panel = self.open_panel(self.use.kind)
        self.use.prepare(self.panel, self.viewer, source)
        self._inputs = list(self.viewer.layers)

    def run(self):
        """The layers that the panel has made so far."""
        self.press(self.panel, self.use.button(self.panel))
        return [layer for layer in self.viewer.layers if layer not in self._inputs]

    def outputs_for(self, source):
        self.open(source)
        outputs = self.run()
        assert outputs, self.panel.runner.message.value
        return outputs


@pytest.fixture(params=USES)
def driver(request, viewer, open_panel, press):
    return Driver(USES[request.param], viewer, open_panel, press)


def test_no_panel_is_left_out():
    widgets = PluginManifest.from_distribution("napari-cc").contributions.widgets
    assert [widget.display_name for widget in widgets] == list(USES)


def test_outputs_lie_on_their_source(driver):
    source = driver.add(
        PLANE,
        scale=(2, 0.5),
        translate=(10, -3),
        rotate=30,
        shear=[0.2],
        affine=[[1, 0.1, 5], [0, 2, 1], [0, 0, 1]],
        units=("um", "um"),
        axis_labels=("down", "across"),
    )
    for output in driver.outputs_for(source):
        np.testing.assert_allclose(to_world(output), to_world(source), atol=1e-9)
        assert (output.units, output.axis_labels) == (source.units, source.axis_labels)


def test_a_multiscale_layer_is_used_at_full_resolution(driver):
    source = driver.add([PLANE, PLANE[::2, ::2], PLANE[::4, ::4]])
    assert driver.outputs_for(source)[0].data.shape == PLANE.shape


def test_colour_is_never_spatial(driver):
    grey = driver.outputs_for(driver.add(PLANE))[0].data
    driver.viewer.layers.clear()
    output = driver.outputs_for(driver.add(np.dstack([PLANE] * 3), rgb=True))[0]
    assert output.ndim == 2
    np.testing.assert_array_equal(np.atleast_3d(output.data)[..., -1], grey)


@pytest.mark.parametrize("hint", [{"axis_labels": "tyx"}, {"units": ("s", "um", "um")}, "file"])
def test_time_is_not_taken_for_z(driver, hint, tmp_path):
    if driver.use.axes is None:
        pytest.skip("it works pixel by pixel, or takes its axes from the regions")
    movie = np.stack([PLANE, PLANE // 9])
    if hint == "file":
        tifffile.imwrite(tmp_path / "movie.tif", movie, imagej=True, metadata={"axes": "TYX"})
        [source] = driver.viewer.open(tmp_path / "movie.tif", plugin="napari")
    else:
        source = driver.add(movie, **hint | {"axis_labels": tuple(hint.get("axis_labels", "012"))})
    driver.open(source)
    control = driver.use.axes(driver.panel)
    assert (control.axes, control.native.isVisible()) == ((1, 2), True)
    control.boxes[0].value = True
    assert control.axes == (0, 1, 2)


def test_the_source_is_not_changed(driver):
    pixels = PLANE.copy()
    source = driver.add(pixels)
    data = source.data
    for output in driver.outputs_for(source):
        assert not (isinstance(output.data, np.ndarray) and np.shares_memory(output.data, pixels))
    assert source.data is data
    np.testing.assert_array_equal(pixels, PLANE)


def test_a_rerun_replaces_its_result_but_never_an_edited_one(driver):
    count = len(driver.outputs_for(driver.add(PLANE)))
    outputs = driver.run()
    assert len(outputs) == count
    edited = outputs[0]
    if isinstance(edited, Labels):
        edited.paint((1, 1), 9)
    else:
        edited.data = edited.data + 1
    pixels = edited.data.copy()
    assert (len(driver.run()), edited in driver.viewer.layers) == (2 * count, True)
    np.testing.assert_array_equal(edited.data, pixels)


@pytest.mark.parametrize("image", [PLANE, np.dstack([PLANE] * 3)], ids=["grey", "RGB"])
def test_a_replaced_result_is_freed_without_the_garbage_collector(driver, image):
    driver.outputs_for(driver.add(image))
    gc.disable()
    try:
        pixels = weakref.ref(driver.run()[0].data)
        driver.run()
        assert pixels() is None
    finally:
        gc.enable()


def test_a_refilled_result_looks_like_a_new_one(driver):
    source = driver.add(PLANE)
    driver.outputs_for(source)
    source.colormap, source.gamma, source.contrast_limits = "green", 0.5, (9, 99)
    refilled = driver.run()[0]
    looks = [getattr(refilled, name, None) for name in ("colormap", "gamma", "contrast_limits")]
    driver.viewer.layers.remove(refilled)
    new = next(layer for layer in driver.run() if type(layer) is type(refilled))
    assert looks == [getattr(new, name, None) for name in ("colormap", "gamma", "contrast_limits")]


def test_figures_are_the_hovered_objects_own_and_never_stale_unannounced(driver):
    outputs = driver.outputs_for(driver.add(PLANE))
    with_statistics = [each for each in outputs if isinstance(each, Labels) and each.features.size]
    assert len(with_statistics) == (driver.use.kind is AnalyzePanel)
    for labels in with_statistics:
        for place in [(6, 9), (28, 35)]:
            area = (labels.data == labels.data[place]).sum()
            assert f"area: {area}," in labels.get_status(place, world=True)["coordinates"]
        labels.paint((1, 1), 2)
        assert "out of date" in labels.get_status((28, 35), world=True)["coordinates"]


def test_boxes_run_along_pixel_edges_and_say_if_some_are_left_out(driver, monkeypatch, qtbot):
    monkeypatch.setattr("napari_cc.layers.box_layer.MOST_SHAPES", 1)
    outputs = driver.outputs_for(driver.add(PLANE))
    box_layers = [each for each in outputs if isinstance(each, Shapes)]
    assert len(box_layers) == (driver.use.kind is AnalyzePanel)
    for boxes in box_layers:
        qtbot.waitUntil(lambda boxes=boxes: boxes.nshapes == 1)
        assert "largest 1 of 2" in boxes.name
        assert (boxes.data[0] % 1 == 0.5).all()
        assert driver.panel.explorer.table.table.rowCount() == 2


def test_an_export_is_whole_or_absent_and_replaces_nothing_unasked(driver, monkeypatch, tmp_path):
    if driver.use.export is None:
        pytest.skip("it writes no files")
    driver.outputs_for(driver.add(PLANE, name=TEXT))
    module, folder = sys.modules[driver.use.export[0]], tmp_path / "chosen"
    folder.mkdir()
    monkeypatch.setattr(module, "ask_for_folder", lambda *_: folder, raising=False)
    monkeypatch.setattr(module, "ask_for_file", lambda _, __, name, **___: folder / name, False)
    monkeypatch.setattr(QMessageBox, "exec", lambda _: QMessageBox.StandardButton.No)

    def export():
        driver.press(driver.panel, driver.use.export[1](driver.panel))
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*") if path != folder}

    def full_disk(*_):
        raise OSError("No space left")

    with monkeypatch.context() as patch:
        for name in ("replace", "rename"):
            patch.setattr(Path, name, full_disk)
        assert export() == {}
        assert "No space left" in driver.panel.runner.message.value
    written = export()
    assert written
    assert all(folder in path.parents for path in written)
    assert export() == written


def test_a_name_stays_text(driver):
    outputs = driver.outputs_for(driver.add(PLANE, name=TEXT))
    assert all(output.name.startswith(TEXT) for output in outputs)
    for widget in driver.panel.native.findChildren(QWidget):
        assert "<b>" not in widget.toolTip()
        if isinstance(widget, QLabel) and "<b>" in widget.text():
            assert widget.textFormat() == Qt.TextFormat.PlainText


def test_without_a_layer_it_says_what_to_do(driver):
    driver.panel = driver.open_panel(driver.use.kind)
    driver.panel.run()
    assert "Open an image" in driver.panel.runner.message.value


@pytest.mark.parametrize(
    "pixels",
    [
        np.ones((1, 1), "u1"),
        np.full((5, 6), np.nan, "f4"),
        np.ones((2, 1, 2, 5, 6), ">u2"),
        np.ones((5, 6), "f2"),
        np.eye(6, dtype=bool),
    ],
    ids=["one pixel", "all NaN", "big-endian 5D", "float16", "bool"],
)
def test_odd_layers_give_a_result(driver, pixels):
    outputs = driver.outputs_for(driver.add(pixels, rgb=False))
    assert "Unexpected" not in driver.panel.runner.message.value
    assert outputs[0].data.size


def test_a_file_that_napari_misread_is_opened_again(driver, viewer, tmp_path):
    stack = np.stack([PLANE] * 3, axis=-1)
    tifffile.imwrite(tmp_path / "a.tif", stack, photometric="minisblack")
    [source] = viewer.open(tmp_path / "a.tif")
    panel = driver.open_panel(driver.use.kind)
    panel.start(lambda: Job([], one_step("", list), print))
    assert (source.ndim, viewer.layers[1].ndim) == (2, 3)
    np.testing.assert_array_equal(viewer.layers[1].data, stack)
    assert source not in [box.value for box in layer_boxes_in(panel)]
