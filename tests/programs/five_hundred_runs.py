"""Run by pytest in a process of its own, since earlier tests would change how its memory grows.

After the whole suite, the C library spreads new arrays over the freed memory that it has kept. The
process then grows by as much as the test allows, although the memory in use stays level.
"""

import gc
import threading

import dask.array as da
import numpy as np
import psutil
from napari.utils.events import EmitterGroup
from qtpy.QtWidgets import QApplication

from tests.widgets.test_rules import PLANE, USES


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
