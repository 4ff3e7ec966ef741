"""The layers that an analysis reads, and the settings that they supply."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from napari.components import ViewerModel
from napari.layers import Layer

from ..analysis.memo import Memo
from ..analysis.pipeline import Analysis
from ..analysis.recipe import Recipe
from ..analysis.source import Source
from ..analysis.space import chosen_axes
from .geometry import pixel_size
from .grids import require_same_grid
from .source import read
from .stored import require_well_read


class Inputs(NamedTuple):
    """Each is a layer or an array."""

    source: Any
    others: Mapping[str, Any]

    @property
    def layer(self) -> Layer | None:
        return self.source if isinstance(self.source, Layer) else None

    @property
    def layers(self) -> list[Layer]:
        return [each for each in (self.source, *self.others.values()) if isinstance(each, Layer)]

    def analysis(
        self, recipe: Recipe, viewer: ViewerModel | None, memo: Memo | None = None
    ) -> Analysis:
        """Its recipe holds all that the layer says of itself, and so works without it."""
        layer, source = self.layer, _read(self.source, viewer)
        if layer is not None:
            axes = chosen_axes(source, recipe)
            recipe = recipe.replace(axes=[axis - layer.ndim for axis in axes])
            if recipe.segmented is None:
                recipe = recipe.replace(segmented=source.segmented)
            size = pixel_size(layer, axes)
            wanted = recipe.spacing is None or recipe.prefer_own_spacing
            if wanted and size.is_square and not size.is_trivial:
                recipe = recipe.replace(spacing=size.spacing, unit=size.unit)
            recipe = recipe.replace(prefer_own_spacing=False)
            for other in self.layers[1:]:
                require_same_grid(layer, other)
        others = {name: _read(each, viewer) for name, each in self.others.items()}
        return Analysis(source, recipe, others, memo)


def _read(image: Any, viewer: ViewerModel | None) -> Source:
    if not isinstance(image, Layer):
        return Source(image)
    require_well_read(image)
    return read(image, viewer)
