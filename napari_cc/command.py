"""The `napari-cc` command."""

import argparse
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .analysis.recipe import Recipe
    from .batch import Opener


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="napari-cc",
        description="Open images in napari and analyse the first. With --out, or with no display, "
        "analyse them all and write one table.",
    )
    parser.add_argument("images", nargs="*", type=Path, metavar="IMAGE", help="default: a sample")
    parser.add_argument("--recipe", type=Path, metavar="FILE", help="settings saved from the panel")
    parser.add_argument("--out", type=Path, metavar="DIR", help="write the results here; no window")
    parser.add_argument("--info", action="store_true", help="print versions, threads and the GPU")
    options = parser.parse_args(arguments)
    if options.info:
        from .info import report

        print(report())
        return 0

    from .analysis.recipe import Recipe
    from .batch import opener_for, run_batch

    images = {str(path): opener_for(path) for path in options.images}
    images = images or {"galaxies": lambda viewer: viewer.open_sample("napari-cc", "galaxies")}
    try:
        recipe = options.recipe and Recipe.load(options.recipe)
        if options.out is None and has_display():
            return _open_window(images, recipe)
        return int(
            run_batch(images, recipe or Recipe(), options.out or Path("napari-cc-results")) > 0
        )
    except (OSError, ValueError) as error:
        print(f"napari-cc: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ["DISPLAY", "WAYLAND_DISPLAY"]))


def _open_window(images: Mapping[str, "Opener"], recipe: "Recipe | None") -> int:
    import napari
    from qtpy.QtCore import QTimer

    viewer = napari.Viewer()
    for name, opener in images.items():
        try:
            opener(viewer)
        except Exception as error:  # a reader may raise anything
            print(f"{name}: {error}", file=sys.stderr)
    if not viewer.layers:
        viewer.close()
        return 1
    viewer.layers.selection.active = viewer.layers[0]
    _, panel = viewer.window.add_plugin_dock_widget("napari-cc", "Analyze Objects")
    viewer.window.resize(1280, 760)
    QTimer.singleShot(200, viewer.reset_view)  # once the panel has taken its room
    if recipe is None or panel.use_recipe(recipe):
        panel.run()
    napari.run()
    return 0
