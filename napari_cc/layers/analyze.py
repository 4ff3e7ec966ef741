"""The whole analysis in one call. napari is loaded only for a layer or a viewer."""

import sys
from typing import TYPE_CHECKING, Any

from ..analysis.pipeline import Result, analysis
from ..analysis.recipe import Recipe
from ..analysis.source import Source
from ..analysis.steps import finish

if TYPE_CHECKING:
    from napari.components import ViewerModel


def analyze(
    source: Any, recipe: Recipe | None = None, *, viewer: "ViewerModel | None" = None
) -> Result:
    """Threshold an image, label its objects and measure them.

    Parameters
    ----------
    source : array, or napari Image or Labels layer
        A bool array or a Labels layer is not thresholded, and objects that a Labels layer tells
        apart stay apart. An RGB layer is analysed by its luminance, and a multiscale layer at full
        resolution. The source is never changed.
    recipe : Recipe, optional
        By default, Otsu's threshold and full connectivity.
    viewer : napari.Viewer or ViewerModel, optional
        Gets a Labels layer and a Shapes layer of boxes. A later run on the same source updates
        them, unless the labels have been edited. The Labels layer shares its array with the result.

    Returns
    -------
    Result
        With ``labels``, ``table``, ``threshold`` and ``axes``.

    Examples
    --------
    >>> result = analyze([[9, 0, 8, 8], [0, 0, 1, 7]], Recipe(threshold=5))
    >>> result.table["area"]
    array([1, 3])
    """
    if not isinstance(recipe, Recipe | None):
        raise TypeError(f"recipe must be a Recipe or None, got {recipe!r}")
    is_layer = "napari.layers" in sys.modules and isinstance(
        source, sys.modules["napari.layers"].Layer
    )
    if viewer is None and not is_layer:
        return finish(analysis(Source(source), recipe or Recipe()))

    from napari.components import ViewerModel

    from .outputs import show
    from .source import read, unwrapped

    if not isinstance(viewer, ViewerModel | None):
        raise TypeError(f"viewer must be a napari Viewer or ViewerModel, got {viewer!r}")
    layer = unwrapped(source) if is_layer else None
    pixels = read(layer, viewer) if is_layer else Source(source)
    result = finish(analysis(pixels, recipe or Recipe()))
    if viewer is not None:
        if result.labels.ndim < 2 or 0 in result.labels.shape:
            raise ValueError(f"napari cannot show an array of shape {result.labels.shape}")
        show(unwrapped(viewer), layer, result)
    return result
