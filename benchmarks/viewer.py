"""Time the panels in a real window, beside napari-skimage. Needs a display."""

import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import napari
import numpy as np
from qtpy.QtWidgets import QApplication

import napari_cc as cc

from .cases import library

_REPEATS = 3


class Timing(NamedTuple):
    total: float
    longest_stall: float


def _spots(count: int) -> np.ndarray:
    """Noisy disks on a grid."""
    side, rng = round(count**0.5), np.random.default_rng(0)
    step = 20 if count <= 10_000 else 10
    mask = np.tile(
        np.pad(cc.footprint("ball", step * 0.3), (2, step - 3 - int(step * 0.6))), (side, side)
    )
    return (mask * 150 + rng.integers(0, 50, mask.shape)).astype(np.uint8)


def _timed(start: Callable[[], object], busy: Callable[[], bool] = lambda: False) -> Timing:
    """Until the work is done and drawn."""
    turns, idle = [time.perf_counter()], 0
    start()
    while idle < 3:
        QApplication.processEvents()
        turns.append(time.perf_counter())
        idle = 0 if busy() else idle + 1
        time.sleep(0.001)
    return Timing(turns[-1] - turns[0], float(np.diff(turns).max()))


def _in_a_window(image: np.ndarray, prepare: Callable[[Any], Callable[[], Timing]]) -> Timing:
    """Medians over fresh layers, after one run that compiles."""
    viewer, timings = napari.Viewer(), []
    viewer.window.resize(1366, 768)
    run = prepare(viewer)
    for repeat in range(_REPEATS + 1):
        viewer.add_image(image + np.uint8(repeat))
        viewer.screenshot(flash=False)  # makes the OpenGL context current, as removing needs
        del viewer.layers[:-1]
        _timed(lambda: None)
        timings.append(run())
    viewer.close()
    return Timing(*map(statistics.median, zip(*timings[1:], strict=True)))


def _ours(viewer: Any) -> Callable[[], Timing]:
    _, panel = viewer.window.add_plugin_dock_widget("napari-cc", "Analyze Objects")
    for name in ("intensity_mean", "equivalent_diameter_area", "perimeter"):
        panel.measure.properties[name].value = True
    return lambda: _timed(panel.run, lambda: panel.runner.worker.busy)


def _theirs(viewer: Any) -> Callable[[], Timing]:
    """Its three widgets in turn, with the same columns."""
    names = ("threshold", "label", "regionprops")
    threshold, label, measure = widgets = [
        getattr(library(f"napari_skimage.skimage_{name}_widget"), f"{name}_widget")()
        for name in names
    ]
    for widget in widgets:
        viewer.window.add_dock_widget(widget, tabify=True)
    columns = [
        "label",
        "area",
        "bbox",
        "centroid",
        "intensity_mean",
        "equivalent_diameter_area",
        "perimeter",
    ]

    def work() -> None:
        threshold(viewer.layers[0])
        label(viewer.layers[1], 2)
        measure(viewer.layers[2], viewer.layers[0], columns)

    return lambda: _timed(work)


def _labels_alone(viewer: Any) -> Callable[[], Timing]:
    def run() -> Timing:
        labels = cc.analyze(viewer.layers[0]).labels
        return _timed(lambda: viewer.add_labels(labels))

    return run


def _cropping(viewer: Any) -> Callable[[], Timing]:
    _, panel = viewer.window.add_plugin_dock_widget("napari-cc", "Crop")

    def run() -> Timing:
        viewer.add_labels(cc.analyze(viewer.layers[0]).labels)
        _timed(lambda: None)
        return _timed(panel.run, lambda: panel.runner.worker.busy)

    return run


def main() -> None:
    few, many = _spots(10_000), _spots(100_000)
    ours, theirs = _in_a_window(few, _ours).total, _in_a_window(few, _theirs).total
    print(f"Run, 10,000 objects: {ours:.2f} s; napari-skimage {theirs:.2f} s; {theirs / ours:.1f}×")
    stall, least = (_in_a_window(many, each).longest_stall for each in (_ours, _labels_alone))
    print(f"Longest stall, 100,000 objects: {stall:.2f} s; adding the labels alone {least:.2f} s")
    print(f"Crop 10,000 objects: {_in_a_window(few, _cropping).total:.2f} s")


if __name__ == "__main__":
    main()
