"""The `napari-cc` command."""

import argparse
import itertools
import os
import sys
from collections.abc import Sequence
from pathlib import Path


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="napari-cc",
        description="Open napari on a sample image, already analysed. Without a display, write "
        "its labels and table to files instead.",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="write the files here; no window")
    out = parser.parse_args(arguments).out
    if out is None and has_display():
        _open_window()
        return 0
    try:
        _write_results(out or Path("napari-cc-results"))
    except OSError as error:
        print(f"napari-cc: {error}", file=sys.stderr)
        return 1
    return 0


def has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ["DISPLAY", "WAYLAND_DISPLAY"]))


def _open_window() -> None:
    import napari

    viewer = napari.Viewer()
    viewer.open_sample("napari-cc", "galaxies")
    _, panel = viewer.window.add_plugin_dock_widget("napari-cc", "Analyze Objects")
    panel.run()
    napari.run()


def _write_results(folder: Path) -> None:
    from napari.layers import Image

    from .analysis.export import write_image, write_table
    from .analysis.source import Source
    from .layers.analyze import analyze
    from .layers.samples import galaxies

    [(pixels, options, _)] = galaxies()
    result = analyze(Image(pixels, **options))
    folder.mkdir(parents=True, exist_ok=True)
    labels_path, table_path = _unused_paths(folder.resolve(), options["name"])
    write_image(Source(result.labels, segmented=True), labels_path)
    write_table(result.table, table_path)
    print(f"Found {result.table.n_rows:,} objects above {result.threshold}.")
    print(f"Labels: {labels_path}\nTable:  {table_path}")


def _unused_paths(folder: Path, name: str) -> tuple[Path, Path]:
    """Earlier results are never overwritten."""
    stems = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    pairs = ((folder / f"{stem}-labels.tif", folder / f"{stem}-table.csv") for stem in stems)
    return next(pair for pair in pairs if not any(path.exists() for path in pair))
