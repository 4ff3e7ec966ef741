"""Analyse files without a window, into one table."""

import itertools
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import npe2
import pandas as pd
from napari.components import ViewerModel
from napari.errors import MultipleReaderError, ReaderPluginError
from napari.layers import Image, Labels, Layer
from tqdm import tqdm

from .analysis.files.bundle import Bundle, store_for, write_labels
from .analysis.files.export import file_stem, write_table
from .analysis.recipe import Recipe
from .analysis.result import Result
from .layers.analyze import analyze
from .layers.stored import is_grey_with_alpha, is_mistaken_for_colour, stored

#: Adds an image's layers to a viewer.
Opener = Callable[[ViewerModel], Sequence[Layer]]


def opener_for(path: Path) -> Opener:
    """napari picks the reader: the one that the user prefers, or the only one there is."""

    def open_file(viewer: ViewerModel) -> Sequence[Layer]:
        path.stat()  # the plainest message for a missing file
        try:
            return [_as_stored(viewer, layer) for layer in viewer.open(path, plugin=None)]
        except ReaderPluginError as error:
            raise ValueError(f"{error.reader_plugin} cannot read it: {error.__cause__}") from error
        except MultipleReaderError as error:
            readers = " and ".join(error.available_readers)
            raise ValueError(f"{readers} can read it: choose one in napari's Preferences") from None

    return open_file


def _as_stored(viewer: ViewerModel, layer: Layer) -> Layer:
    """Undo napari's wrong guesses at the last axis."""
    if is_grey_with_alpha(layer):
        viewer.layers.remove(layer)
        return viewer.add_image(layer.data[..., [0, 0, 0, 1]], name=layer.name, rgb=True)
    if is_mistaken_for_colour(layer):
        viewer.layers.remove(layer)
        return viewer.open(layer.source.path, plugin="napari", rgb=False)[0]
    return layer


def run_batch(images: Mapping[str, Opener], recipe: Recipe, folder: Path) -> int:
    """Return how many images failed. Those before an interruption are saved too."""
    npe2.PluginManager.instance().discover()  # napari finds its readers only for a window
    folder.mkdir(parents=True, exist_ok=True)
    stems = _distinct([file_stem(Path(name).stem) for name in images])
    paths, label_paths = _unused_paths(folder.resolve(), stems)
    recipe.save(paths.recipe)
    tables, summaries, failures = [], [], 0
    try:
        for (name, opener), labels in zip(
            tqdm(images.items(), unit="image"), label_paths, strict=True
        ):
            try:
                result = _analysed(opener, recipe)
                written = write_labels(result, labels)
                if recipe.segmented is None and result.recipe.segmented:
                    tqdm.write(f"{name}: napari reads it as labels, so it was not thresholded.")
            except Exception as error:  # a reader may raise anything
                failures += 1
                tqdm.write(f"{name}: {error or type(error).__name__}", file=sys.stderr)
                summaries.append(pd.DataFrame({"file": [name], "failed": [True]}))
                continue
            tables.append(_named(result.table.to_pandas(), name))
            summaries.append(_named(result.summary.to_pandas(), name))
    finally:
        if summaries:
            write_table(_joined(summaries), paths.summary)
        if tables:
            write_table(_joined(tables), paths.table)
            count = sum(map(len, tables))
            print(f"Found {count:,} objects in {len(tables)} of {len(images)} images.")
            print(f"Table:  {paths.table}")
            print(f"Labels: {written if len(images) == 1 else folder.resolve()}")
    return failures


def _analysed(opener: Opener, recipe: Recipe) -> Result:
    layers = {each.name: each for each in opener(ViewerModel()) if isinstance(each, Image | Labels)}
    others = {name: layers.pop(name) for name in recipe.intensity_layers if name in layers}
    if not layers:
        raise ValueError("it holds no image to analyse")
    layer = next(iter(layers.values()))
    if (count := stored(layer).images) > 1:
        raise ValueError(
            f"it holds {count} images, of which napari's own reader opens only the first: save "
            "them as separate files"
        )
    is_store = ".zarr" in (layer.source.path or "").lower()
    if (
        is_store
        and layer.source.reader_plugin == "napari"
        and None in (recipe.axes, recipe.segmented)
    ):
        raise ValueError(
            "napari's own reader ignores what an OME-Zarr store says of its axes and labels: "
            "install napari-ome-zarr, or pass a recipe saved from the panel"
        )
    return analyze(layer, recipe, intensity=others)


def _named(table: pd.DataFrame, name: str) -> pd.DataFrame:
    table.insert(0, "file", name)
    return table


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Whole numbers stay whole where another image lacks their column."""
    exact = (
        table.astype({name: "Int64" for name, dtype in table.dtypes.items() if dtype == "i8"})
        for table in tables
    )
    return pd.concat(exact, ignore_index=True)


def _distinct(stems: list[str]) -> list[str]:
    """Also where the file system ignores case."""
    used: dict[str, str] = {}
    for stem in stems:
        names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        name = next(name for name in names if name.casefold() not in used)
        used[name.casefold()] = name
    return list(used.values())


def _unused_paths(folder: Path, stems: list[str]) -> tuple[Bundle, list[Path]]:
    """Earlier results are never overwritten: all the files of a later run get its number."""
    for run in itertools.chain([""], (f"-{number}" for number in itertools.count(2))):
        paths = Bundle.around(folder / f"objects{run}.csv")
        labels = [folder / f"{stem}-labels{run}.tif" for stem in stems]
        if not any(
            path.exists()
            for path in (paths.table, paths.summary, paths.recipe, *labels, *map(store_for, labels))
        ):
            break
    return paths, labels
