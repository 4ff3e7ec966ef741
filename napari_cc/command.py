"""The `napari-cc` command."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .analysis.batch_files import Entry
    from .analysis.recipe import Recipe


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="napari-cc",
        description="Open images in napari and analyse the first. With --out, or with no display, "
        "analyse them all and write one table.",
    )
    parser.add_argument(
        "images", nargs="*", type=Path, metavar="IMAGE", help="files or folders; default: a sample"
    )
    parser.add_argument("--recipe", type=Path, metavar="FILE", help="settings saved from the panel")
    parser.add_argument("--out", type=Path, metavar="DIR", help="write the results here; no window")
    parser.add_argument("--stack", action="store_true", help="take the files as one stack's planes")
    parser.add_argument("--info", action="store_true", help="print versions, threads and the GPU")
    options = parser.parse_args(arguments)
    if options.info:
        from .info import report

        print(report())
        return 0

    from .analysis.batch import Interrupted, run_batch
    from .analysis.batch_files import Entry, entries_for
    from .analysis.recipe import Recipe
    from .io.samples import galaxies

    try:
        recipe = options.recipe and Recipe.load(options.recipe)
        entries = entries_for(options.images, stack=options.stack) if options.images else None
        if options.out is None and has_display():
            return _open_window(entries, recipe)
        entries = entries or [Entry(Path("galaxies"), lambda _: galaxies())]
        failures = run_batch(entries, recipe or Recipe(), options.out or Path("napari-cc-results"))
        return int(failures > 0)
    except (OSError, ValueError) as error:
        print(f"napari-cc: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except Interrupted as interruption:
        print("napari-cc: stopped. The finished images are in the table.", file=sys.stderr)
        return 128 + interruption.args[0]


def has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ["DISPLAY", "WAYLAND_DISPLAY"]))


def _open_window(entries: "Sequence[Entry] | None", recipe: "Recipe | None") -> int:
    import napari
    from qtpy.QtCore import QTimer

    from .layers.opening import add_image_file

    viewer = napari.Viewer()
    if entries is None:
        viewer.open_sample("napari-cc", "galaxies")
    for entry in entries or ():
        try:
            add_image_file(viewer, entry.read(0))
        except (OSError, ValueError) as error:
            print(f"napari-cc: {error}", file=sys.stderr)
    if not viewer.layers:
        viewer.close()
        return 1
    viewer.layers.selection.active = viewer.layers[0]
    _, panel = viewer.window.add_plugin_dock_widget("napari-cc", "Analyze Objects")
    panel.layer.value = viewer.layers[0]
    viewer.window.resize(1280, 760)
    QTimer.singleShot(200, viewer.reset_view)  # once the panel has taken its room
    if recipe is None or panel.use_recipe(recipe):
        panel.run()
    napari.run()
    return 0
