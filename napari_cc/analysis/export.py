"""A result as files: its table, and beside that its summary, labels, recipe and perhaps crops."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from napari_cc_kernels import MEASUREMENTS, Stats, accept, is_lazy, to_host

from ..io.atomic import replacing_files
from ..io.reader import MOST_LOADED
from ..io.table_writer import write_table
from ..io.tiff_writer import write_tiff
from ..io.units import length_symbol
from ..io.zarr_writer import write_ome_zarr
from .recipe import Recipe
from .result import Result
from .source import Source
from .steps import Progress, Steps
from .tools import crops


class Bundle(NamedTuple):
    table: Path
    summary: Path
    labels: Path
    recipe: Path
    #: For painted labels, which no recipe can find again: the one that measures their file.
    labels_recipe: Path
    crops: Path  # a folder

    @classmethod
    def around(cls, table: Path) -> "Bundle":
        endings = ("summary.csv", "labels.tif", "recipe.json", "labels-recipe.json", "crops")
        return cls(table, *(table.with_name(f"{table.stem}-{ending}") for ending in endings))


def store_for(tiff: Path) -> Path:
    return tiff.with_suffix(".ome.zarr")


def write_labels(result: Result, path: Path) -> Path:
    """To the TIFF file `path`, or if they are lazy and large, to an OME-Zarr store beside it."""
    grid, labels = result.found.grid, result.labels
    if is_lazy(labels) and labels.nbytes > MOST_LOADED:
        steps = {
            a: grid.steps_by_letter[n]
            for a, n in enumerate(grid.letters)
            if n in grid.steps_by_letter
        }
        unit = length_symbol(result.recipe.unit)
        scale = [steps.get(axis, 1.0) for axis in range(labels.ndim)]
        frames = [axis for axis in range(labels.ndim) if axis not in grid.axes]
        channel = next((axis for axis in frames if grid.letters[axis] == "C"), None)
        # Planes that were analysed one by one still lie along z.
        axes = [axis for axis, letter in enumerate(grid.letters) if letter in "ZYX"]
        units = [unit if axis in steps else None for axis in range(labels.ndim)]
        options: dict[str, Any] = {"scale": scale, "axes": axes, "channel_axis": channel}
        write_ome_zarr(labels, store_for(path), units=units, **options)
        return store_for(path)
    write_tiff(
        to_host(labels), path, grid.letters, grid.steps_by_letter, result.recipe.unit, labels=True
    )
    return path


def exporting(
    result: Result, rows: Stats, image: Source | None, paths: Bundle, *, painted: bool = False
) -> Steps[str]:
    """`rows` is the table in the order to write. With an `image`, its objects' crops are saved.

    The table comes last, so that it never stands beside files that are missing.
    """
    recipe, grid = result.recipe, result.found.grid
    if image is not None and rows.n_rows:
        if grid.channel_axis is not None:
            image = image._replace(
                pixels=np.moveaxis(accept(image.pixels, "the layer"), grid.channel_axis, 0)
            )
        cropped = yield from crops.cropping_objects(
            image, result.labels, result.axes, crops.CropSettings()
        )
        with replacing_files(paths.crops, "crop-label-*.tif") as draft:
            files = crops.paths_for(cropped, draft, "crop")
            letters = "C" * (grid.channel_axis is not None) + grid.letters
            yield from crops.saving(cropped, files, letters, grid.steps_by_letter, recipe.unit)
    yield Progress(f"Saving {paths.table.name}", 0.5)
    write_labels(result, paths.labels)
    if painted:
        shapes = [name for name in recipe.properties if not MEASUREMENTS[name].needs_intensity]
        geometry: dict[str, Any] = {
            "axes": grid.axes,
            "spacing": grid.spacing,
            "unit": recipe.unit,
        }
        Recipe(segmented=True, properties=shapes, **geometry).save(paths.labels_recipe)
        recipe = recipe.replace(deleted=(), deleted_from=None)  # picked among the painted objects
    else:
        paths.labels_recipe.unlink(missing_ok=True)
    recipe.save(paths.recipe)
    write_table(result.summary.to_pandas(), paths.summary)
    write_table(rows.to_pandas(), paths.table)
    return f"Saved {rows.n_rows:,} rows to {paths.table}, with the labels and the recipe beside it."
