"""Analyse an image file, and say how it was taken."""

from collections.abc import Mapping

from napari_cc_kernels import MEASUREMENTS

from ..io.image_file import ImageFile
from ..io.scene import UNNAMED
from ..io.units import length_symbol
from .fitting import Calibration, fitted
from .pipeline import Analysis
from .recipe import Recipe
from .source import Source


def analysis_of(image: ImageFile, recipe: Recipe, others: Mapping[str, Source]) -> Analysis:
    source = Source.of(image)
    return Analysis(source, fitted(recipe, source, Calibration.of(image, image.axes)), others)


def with_own_channels(recipe: Recipe, image: ImageFile) -> Recipe:
    """For `intensity_layers` that are the file's channels, which were layers when it was saved."""
    names, listed = image.channels or (), recipe.intensity_layers
    rest = [name for name in names if name not in listed]
    if not (rest and {*listed} & {*names}):
        return recipe
    statistics = [name for name in MEASUREMENTS if name.startswith("intensity_")]
    is_asked = not {*statistics}.isdisjoint(recipe.properties)
    return recipe.replace(
        channel=rest[0] if recipe.channel is None else recipe.channel,
        intensity_layers=[name for name in listed if name not in names],
        properties=[*recipe.properties, *([] if is_asked else statistics)],
    )


def how_taken(image: ImageFile, analysis: Analysis) -> dict[str, str]:
    """In words, for the summary of a batch."""
    recipe, grid = analysis.recipe, analysis.grid
    kind = "labels" if image.kind == "intensity" else image.kind
    taken = f"{len(grid.axes)}D"
    if frames := [letter for axis, letter in enumerate(grid.letters) if axis not in grid.axes]:
        taken += f", separately for each {' and '.join(frames)}"
    if recipe.channel is not None:
        taken += f", in channel {recipe.channel}"
    if UNNAMED in image.stated_axes:
        taken += " (the file does not name its axes)"
    size = "none for z in the file" if image.steps and not image.spacing else "none"
    if grid.spacing:
        stated = Calibration.of(image, image.axes)
        own = stated and stated.on(sorted(recipe.axes))  # type: ignore[arg-type]
        origin = "file" if own and own.spacing == grid.spacing else "recipe"
        steps = " × ".join(f"{step:.6g}" for step in grid.spacing)
        size = f"{steps} {length_symbol(recipe.unit) or recipe.unit or 'units'}, from the {origin}"
    return {
        "kind": "intensity" if analysis.is_thresholded else kind,
        "axes": image.axes,
        "analysed_as": taken,
        "pixel_size": size,
    }
