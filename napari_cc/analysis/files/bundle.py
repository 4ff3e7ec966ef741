"""A result as files: its table, and beside that its summary, labels, recipe and perhaps crops."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_cc_kernels import Stats, accept, is_lazy, to_host

from ..recipe import Recipe
from ..result import Result
from ..source import Source
from ..steps import Progress, Steps
from ..tools import crops
from .export import in_centimetres, replacing_files, write_image, write_table
from .ome_zarr import write_ome_zarr

_MOST_LOADED = 2**29  # bytes of lazy labels


class Bundle(NamedTuple):
    table: Path
    summary: Path
    labels: Path
    recipe: Path
    crops: Path  # a folder

    @classmethod
    def around(cls, table: Path) -> "Bundle":
        endings = ("summary.csv", "labels.tif", "recipe.json", "crops")
        return cls(table, *(table.with_name(f"{table.stem}-{ending}") for ending in endings))


def store_for(tiff: Path) -> Path:
    return tiff.with_suffix(".ome.zarr")


def write_labels(result: Result, path: Path) -> Path:
    """To the TIFF file `path`, or if they are lazy and large, to an OME-Zarr store beside it."""
    space, labels = result.found.space, result.labels
    if is_lazy(labels) and labels.nbytes > _MOST_LOADED:
        steps = dict(zip(space.axes, space.spacing or (), strict=False))
        unit = result.recipe.unit if in_centimetres(result.recipe.unit) else None
        scale = [steps.get(axis, 1.0) for axis in range(labels.ndim)]
        write_ome_zarr(labels, store_for(path), scale=scale, units=unit, axes=space.axes)
        return store_for(path)
    in_plane = space.axes[-2:] == tuple(range(len(space.shape)))[-2:]
    spacing = space.spacing if in_plane and space.spacing else ()
    write_image(Source(to_host(result.labels), segmented=True), path, spacing, result.recipe.unit)
    return path


def exporting(
    result: Result, rows: Stats, recipe: Recipe, image: Source | None, paths: Bundle
) -> Steps[str]:
    """`rows` is the table in the order to write. With an `image`, its objects' crops are saved.

    The table comes last, so that it never stands beside files that are missing.
    """
    if image is not None and rows.n_rows:
        space = result.found.space
        if space.channel_axis is not None:
            image = image._replace(
                pixels=np.moveaxis(accept(image.pixels, "the layer"), space.channel_axis, 0)
            )
        cutouts = yield from crops.cutting_objects(
            image, result.labels, result.axes, crops.Cutting()
        )
        with replacing_files(paths.crops, "crop-label-*.tif") as draft:
            files = crops.paths_for(cutouts, draft, "crop")
            yield from crops.saving(cutouts, files, (space.spacing or ())[-2:], recipe.unit)
    yield Progress(f"Saving {paths.table.name}", 0.5)
    write_labels(result, paths.labels)
    recipe.save(paths.recipe)
    write_table(result.summary.to_pandas(), paths.summary)
    write_table(rows.to_pandas(), paths.table)
    return f"Saved {rows.n_rows:,} rows to {paths.table}, with the labels and the recipe beside it."
