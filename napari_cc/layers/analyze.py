"""The whole analysis in one call. napari is loaded only for a layer or a viewer."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..analysis.pipeline import Analysis
from ..analysis.recipe import Recipe
from ..analysis.result import Result
from ..analysis.source import Source
from ..analysis.steps import finish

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
    source : array, or napari Image or Labels layer
        A bool array or a Labels layer is not thresholded, and objects that a Labels layer tells
        apart stay apart. An RGB layer is analysed by its luminance, and a multiscale layer at full
        resolution. The source is never changed.
    recipe : Recipe, optional
        By default, Otsu's threshold and full connectivity.
    viewer : napari.Viewer or ViewerModel, optional
        Gets a Labels layer and a Shapes layer of boxes. A later run on the same source updates
        them, unless the labels have been edited. The Labels layer shares its array with the result.
    intensity : mapping of names to arrays or layers, optional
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
    for name in recipe.intensity_layers:
        if name not in others:
            if viewer is None or name not in viewer.layers:
                raise ValueError(f"intensity_layers has {name!r}, and there is no such layer")
            others[name] = viewer.layers[name]
    recipe = recipe.replace(intensity_layers=tuple(others))
    if viewer is None and not any(map(_is_layer, [source, *others.values()])):
        sources = {name: Source(image) for name, image in others.items()}
        return finish(Analysis(Source(source), recipe, sources).result())

    from .inputs import Inputs
    from .outputs import show
    from .source import unwrapped

    inputs = Inputs(unwrapped(source), {name: unwrapped(each) for name, each in others.items()})
    result = finish(inputs.analysis(recipe, viewer).result())
    if viewer is not None:
        if result.labels.ndim < 2 or 0 in result.labels.shape:
            raise ValueError(f"napari cannot show an array of shape {result.labels.shape}")
        show(unwrapped(viewer), inputs, result)
    return result


def _is_layer(value: object) -> bool:
    return "napari.layers" in sys.modules and isinstance(value, sys.modules["napari.layers"].Layer)
