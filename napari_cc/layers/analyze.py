"""The whole analysis in one call. napari is loaded only for a layer or a viewer."""

import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..analysis.files import analysis_of, with_own_channels
from ..analysis.pipeline import Analysis
from ..analysis.recipe import Recipe
from ..analysis.result import Result
from ..analysis.source import Source, as_source
from ..analysis.steps import finish
from ..io.image_file import ImageFile

if TYPE_CHECKING:
    from napari.components import ViewerModel


def analyze(
    source: Any,
    recipe: Recipe | None = None,
    *,
    viewer: "ViewerModel | None" = None,
    intensity: Mapping[str, Any] | None = None,
) -> Result:
    """Find an image's objects, measure them and filter them.

    Parameters
    ----------
    source : path, what `read` returns, array, or napari Image or Labels layer
        Masks and labels are not thresholded, and objects that labels tell apart stay apart. Those
        are a bool array, a Labels layer, and a file that `read` takes for one of the two. RGB is
        analysed by its luminance, and a multiscale layer at full resolution. The source is never
        changed.
    recipe : Recipe, optional
        By default, Otsu's threshold and full connectivity.
    viewer : napari.Viewer or ViewerModel, optional
        Gets a Labels layer and a Shapes layer of boxes. A later run on the same source updates
        them, unless the labels have been edited. The Labels layer shares its array with the result.
    intensity : mapping of names to what `source` takes, optional
        More images to measure. The recipe's `intensity_layers` are looked for here, and then in
        the viewer.

    Returns
    -------
    Result
        With ``labels``, ``table``, ``summary``, ``threshold``, ``axes`` and ``recipe``.

    Examples
    --------
    >>> result = analyze([[9, 0, 8, 8], [0, 0, 1, 7]], Recipe(threshold=5))
    >>> result.table["area"]
    array([1, 3])
    """
    if not isinstance(recipe, Recipe | None):
        raise TypeError(f"recipe must be a Recipe or None, got {recipe!r}")
    if not isinstance(intensity, Mapping | None):
        raise TypeError(f"intensity must map names to images, got {type(intensity).__name__}")
    recipe, others = recipe or Recipe(), dict(intensity or {})
    if viewer is not None:
        from napari.components import ViewerModel

        if not isinstance(viewer, ViewerModel):
            raise TypeError(f"viewer must be a napari Viewer or ViewerModel, got {viewer!r}")
    source, others = _opened(source), {name: _opened(each) for name, each in others.items()}
    if isinstance(source, ImageFile):
        recipe = with_own_channels(recipe, source)
    for name in recipe.intensity_layers:
        if name not in others:
            if viewer is None or name not in viewer.layers:
                raise ValueError(f"intensity_layers has {name!r}, and there is no such layer")
            others[name] = viewer.layers[name]
    recipe = recipe.replace(intensity_layers=tuple(others))
    if viewer is None and not any(map(_is_layer, [source, *others.values()])):
        sources = {name: as_source(image) for name, image in others.items()}
        if isinstance(source, ImageFile):
            return finish(analysis_of(source, recipe, sources).result())
        recipe = recipe.replace(source_axes=recipe.source_axes or "")  # an array names none
        return finish(Analysis(Source(source), recipe, sources).result())

    from .inputs import Inputs
    from .opening import add_image_file, layer_of, well_read
    from .outputs import show
    from .source import forget_cached_chunks, unwrapped

    viewer = unwrapped(viewer)
    if isinstance(source, ImageFile):
        source = layer_of(source) if viewer is None else add_image_file(viewer, source)
    others = {name: well_read(unwrapped(each), None) for name, each in others.items()}
    inputs = Inputs.of(well_read(unwrapped(source), viewer), others, recipe, viewer)
    forget_cached_chunks(inputs.layers if viewer is not None else ())
    result = finish(inputs.analysis(recipe, viewer).result())
    if viewer is not None:
        if result.labels.ndim < 2 or 0 in result.labels.shape:
            raise ValueError(f"napari cannot show an array of shape {result.labels.shape}")
        show(viewer, inputs, result)
    return result


def _opened(image: Any) -> Any:
    if not isinstance(image, str | os.PathLike):
        return image
    from ..io.reader import read  # which loads the libraries of the formats

    return read(image)


def _is_layer(value: object) -> bool:
    return "napari.layers" in sys.modules and isinstance(value, sys.modules["napari.layers"].Layer)
