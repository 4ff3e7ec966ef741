"""The rules of docs/viewer.md, for every panel."""

import gc
import threading
from collections.abc import Callable
from typing import NamedTuple

import dask.array as da
import numpy as np
import psutil
import pytest
import tifffile
from napari.layers import Labels
from napari.utils.events import EmitterGroup
from npe2 import PluginManager, PluginManifest
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication, QLabel, QWidget

from napari_cc.layers.geometry import PLACEMENT, to_world
from napari_cc.widgets.analyze.panel import AnalyzePanel
from napari_cc.widgets.crop import CropPanel
from napari_cc.widgets.integral import IntegralPanel
from napari_cc.widgets.large_data import LargeDataPanel
from napari_cc.widgets.masks import MasksPanel
from napari_cc.widgets.morphology.panel import MorphologyPanel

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


USES = {
    "Analyze Objects": Use(AnalyzePanel, axes=lambda panel: panel.segment.axes),
    "Morphology": Use(MorphologyPanel),
    "Crop": Use(CropPanel, around_everything, axes=None),
    "Integral Image": Use(IntegralPanel),
    "Masks": Use(MasksPanel, axes=None),
    "Large Data": Use(LargeDataPanel, button=lambda panel: panel.load_button),
}


class Session:
    def __init__(self, use, viewer, open_panel, press):
        self.use, self.viewer, self._open, self._press = use, viewer, open_panel, press

    def add(self, data, **options):
        """The Large Data panel makes layers only from lazy ones."""
        lazy = da.from_array if self.use.kind is LargeDataPanel else np.asarray
        data = [*map(lazy, data)] if isinstance(data, list) else lazy(data)
        return self.viewer.add_image(data, **options)

    def open(self, source):
        self.panel = self._open(self.use.kind)
        self.use.prepare(self.panel, self.viewer, source)
        self._inputs = list(self.viewer.layers)

    def run(self):
        """The layers that the panel has made so far."""
        self._press(self.panel, self.use.button(self.panel))
        return [layer for layer in self.viewer.layers if layer not in self._inputs]

    def outputs_for(self, source):
        self.open(source)
        outputs = self.run()
        assert outputs, self.panel.runner.message.value
        return outputs


@pytest.fixture(params=USES)
def session(request, viewer, open_panel, press):
    PluginManager.instance().discover()  # the readers
    return Session(USES[request.param], viewer, open_panel, press)


def test_no_panel_is_left_out():
    widgets = PluginManifest.from_distribution("napari-cc").contributions.widgets
    assert [widget.display_name for widget in widgets] == list(USES)


def test_outputs_lie_on_their_source(session):
    source = session.add(
        PLANE,
        scale=(2, 0.5),
        translate=(10, -3),
        rotate=30,
        shear=[0.2],
        affine=[[1, 0.1, 5], [0, 2, 1], [0, 0, 1]],
        units=("um", "um"),
        axis_labels=("down", "across"),
    )
    for output in session.outputs_for(source):
        np.testing.assert_allclose(to_world(output), to_world(source), atol=1e-9)
        assert (output.units, output.axis_labels) == (source.units, source.axis_labels)


def test_a_multiscale_layer_is_used_at_full_resolution(session):
    source = session.add([PLANE, PLANE[::2, ::2], PLANE[::4, ::4]])
    assert session.outputs_for(source)[0].data.shape == PLANE.shape


def test_colour_is_never_spatial(session):
    grey = session.outputs_for(session.add(PLANE))[0].data
    session.viewer.layers.clear()
    output = session.outputs_for(session.add(np.dstack([PLANE] * 3), rgb=True))[0]
    assert output.ndim == 2
    np.testing.assert_array_equal(np.atleast_3d(output.data)[..., -1], grey)


@pytest.mark.parametrize("hint", [{"axis_labels": "tyx"}, {"units": ("s", "um", "um")}, "file"])
def test_time_is_not_taken_for_z(session, hint, tmp_path):
    if session.use.axes is None:
        pytest.skip("it works pixel by pixel, or takes its axes from the regions")
    movie = np.stack([PLANE, PLANE // 9])
    if hint == "file":
        tifffile.imwrite(tmp_path / "movie.tif", movie, imagej=True, metadata={"axes": "TYX"})
        [source] = session.viewer.open(tmp_path / "movie.tif", plugin="napari")
    else:
        source = session.add(movie, **hint | {"axis_labels": tuple(hint.get("axis_labels", "012"))})
    session.open(source)
    control = session.use.axes(session.panel)
    assert (control.axes, control.native.isVisible()) == ((1, 2), True)
    control.boxes[0].value = True
    assert control.axes == (0, 1, 2)


def test_the_source_is_not_changed(session):
    pixels = PLANE.copy()
    source = session.add(pixels)
    data = source.data
    for output in session.outputs_for(source):
        assert not (isinstance(output.data, np.ndarray) and np.shares_memory(output.data, pixels))
    assert source.data is data
    np.testing.assert_array_equal(pixels, PLANE)


def test_a_rerun_replaces_its_result_but_never_an_edited_one(session):
    count = len(session.outputs_for(session.add(PLANE)))
    outputs = session.run()
    assert len(outputs) == count
    edited = outputs[0]
    if isinstance(edited, Labels):
        edited.paint((1, 1), 9)
    else:
        edited.data = edited.data + 1
    pixels = edited.data.copy()
    assert (len(session.run()), edited in session.viewer.layers) == (2 * count, True)
    np.testing.assert_array_equal(edited.data, pixels)


def test_a_refilled_result_looks_like_a_new_one(session):
    source = session.add(PLANE)
    session.outputs_for(source)
    source.colormap, source.gamma, source.contrast_limits = "green", 0.5, (9, 99)
    refilled = session.run()[0]
    looks = [getattr(refilled, name, None) for name in ("colormap", "gamma", "contrast_limits")]
    session.viewer.layers.remove(refilled)
    new = next(layer for layer in session.run() if type(layer) is type(refilled))
    assert looks == [getattr(new, name, None) for name in ("colormap", "gamma", "contrast_limits")]


def test_a_name_stays_text(session):
    outputs = session.outputs_for(session.add(PLANE, name=TEXT))
    assert all(output.name.startswith(TEXT) for output in outputs)
    for widget in session.panel.native.findChildren(QWidget):
        assert "<b>" not in widget.toolTip()
        if isinstance(widget, QLabel) and "<b>" in widget.text():
            assert widget.textFormat() == Qt.TextFormat.PlainText


def test_without_a_layer_it_says_what_to_do(session):
    session.panel = session._open(session.use.kind)
    session.panel.run()
    assert "Open an image" in session.panel.runner.message.value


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
def test_odd_layers_give_a_result(session, pixels):
    outputs = session.outputs_for(session.add(pixels, rgb=False))
    assert "Unexpected" not in session.panel.runner.message.value
    assert outputs[0].data.size


def test_a_stack_that_napari_took_for_colour_is_refused(session, tmp_path):
    tifffile.imwrite(tmp_path / "narrow.tif", np.dstack([PLANE] * 3), photometric="minisblack")
    session.open(session.viewer.open(tmp_path / "narrow.tif", plugin="napari")[0])
    session.panel.run()
    assert "3 pixels wide" in session.panel.runner.message.value


def callbacks_of(viewer):
    models = [viewer, viewer.layers, viewer.layers.selection, viewer.dims, viewer.scene.camera]
    groups = [model.events for model in (*models, *viewer.layers)]
    emitters = [
        each
        for group in groups
        if isinstance(group, EmitterGroup)
        for each in group.emitters.values()
    ]
    return sum(len(emitter.callbacks) for emitter in emitters) + len(viewer.mouse_drag_callbacks)


def test_500_runs_in_one_window(make_napari_viewer, qtbot):
    viewer, panels = make_napari_viewer(show=True), []
    source = viewer.add_image(da.from_array(np.kron(PLANE, np.ones((20, 20), "u2"))))
    viewer.add_image(np.asarray(source.data), name="in memory")
    for name in USES:
        viewer.layers.selection.active = source if name == "Large Data" else viewer.layers[1]
        panel = viewer.window.add_plugin_dock_widget("napari-cc", name, tabify=True)[1]
        USES[name].prepare(panel, viewer, viewer.layers[1])
        panels.append((panel, USES[name].button(panel)))

    def after(runs):
        for run in range(runs):
            panel, button = panels[run % len(panels)]
            viewer.layers[1].data[0, 0] = run  # so that nothing is remembered
            button.native.click()
            qtbot.waitUntil(lambda panel=panel: not panel.runner.worker.busy, timeout=120_000)
        qtbot.wait(100)
        gc.collect()
        counts = [len(viewer.layers), callbacks_of(viewer), len(QApplication.allWidgets())]
        return (
            counts,
            threading.active_count(),
            len(gc.get_objects()),
            psutil.Process().memory_info().rss,
        )

    (counts, threads, objects, memory), later = after(30), after(504)
    assert counts[0] == 10
    assert later[0] == counts
    assert later[1] <= threads
    assert later[2] - objects < 5 * 500  # napari 0.10 keeps a few whenever a layer gets new data
    assert later[3] - memory < 100 * 2**20  # one image kept from each run would be 700 MiB or more
