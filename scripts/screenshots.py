"""Follow docs/tutorial.md in a real window, and save the manual's pictures. Needs a display."""

import time
from pathlib import Path
from typing import Any

import napari
from qtpy.QtWidgets import QApplication

from napari_cc import Recipe

IMAGES = Path(__file__).resolve().parents[1] / "docs/images"


def settle(*workers: Any) -> None:
    quiet_from = time.monotonic()
    while time.monotonic() - quiet_from < 1:
        QApplication.processEvents()
        if any(worker.busy for worker in workers):
            quiet_from = time.monotonic()
        time.sleep(0.01)


def main() -> None:
    viewer = napari.Viewer()
    viewer.window.resize(1280, 800)

    def save(name: str, *workers: Any) -> None:
        settle(*workers)
        viewer.status = ""
        settle()
        viewer.window.screenshot(IMAGES / f"{name}.png", canvas_only=False, flash=False)

    viewer.open_sample("napari-cc", "coins")
    dock, panel = viewer.window.add_plugin_dock_widget("napari-cc", "Analyze Objects")
    settle()
    viewer.reset_view()
    panel.run()
    save("tutorial-first-run", panel.runner.worker)

    panel.segment.more.expand(animate=False)
    panel.segment.smoothing.value, panel.segment.fill_holes.value = 1, True
    panel.segment.controls["background"].value = 40
    panel.segment.method.value, panel.segment.threshold.value = "by hand", "45"
    size = panel.measure.pixel_size
    size.fields["y"].value, size.unit.value = "0.5", "mm"
    panel.run()
    settle(panel.runner.worker)
    panel.tabs.setCurrentIndex(2)
    panel.filter.ranges["area_mm2"].set_limits((100, None))
    panel.filtering.apply()
    settle(panel.filtering.worker)
    panel.explorer.colour.value = "area_mm2"
    save("tutorial-filtered", panel.explorer.worker)

    panel.explorer.colour.value = None
    dock.hide()
    crop_dock, crop = viewer.window.add_plugin_dock_widget("napari-cc", "Crop")
    crop.mask.value, crop.pad.value = True, 2
    crop.run()
    save("tutorial-crops", crop.runner.worker)

    crop_dock.hide()
    viewer.layers.clear()
    viewer.open_sample("napari-cc", "galaxies")
    dock.show()
    panel.use_recipe(Recipe(smoothing=1, fill_holes=True))
    panel.tabs.setCurrentIndex(0)
    panel.segment.more.collapse(animate=False)
    panel.run()
    settle(panel.runner.worker)
    viewer.reset_view()
    viewer.scene.camera.zoom *= 2.5
    save("analyze", panel.runner.worker)
    viewer.close()


if __name__ == "__main__":
    main()
