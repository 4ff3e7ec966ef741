"""The layers that an analysis reads, and the settings that they supply."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from napari.components import ViewerModel
from napari.layers import Layer

from ..analysis.fitting import fitted
from ..analysis.memo import Memo
from ..analysis.pipeline import Analysis
from ..analysis.pixel_grid import channel_number
from ..analysis.recipe import Recipe
from ..analysis.source import Source, as_source
from .channels import Channels, channels_beside
from .geometry import calibration_of, pixel_size
from .grids import require_same_grid
from .origin import require_sound
from .source import read


class Inputs(NamedTuple):
    """Each is a layer or an array."""

    source: Any
    others: Mapping[str, Any]
    #: The source and its fellow channels, if napari has split them into layers.
    channels: Channels | None = None

    @classmethod
    def of(
        cls, source: Any, others: Mapping[str, Any], recipe: Recipe, viewer: ViewerModel | None
    ) -> "Inputs":
        is_whole = not isinstance(source, Layer) or recipe.channel is None
        if is_whole or read(source, viewer).channel_axis is not None:
            return cls(source, others)
        if recipe.channel_axis is not None and _has_axes_for(source, recipe):
            return cls(source, others)
        return cls(source, others, channels_beside(source, viewer, recipe.channel))  # type: ignore[arg-type]

    @property
    def layer(self) -> Layer | None:
        return self.source if isinstance(self.source, Layer) else None

    @property
    def layers(self) -> list[Layer]:
        images = (self.source, *self.others.values(), *(self.channels or [()])[0])
        return list(dict.fromkeys(each for each in images if isinstance(each, Layer)))

    def analysis(
        self, recipe: Recipe, viewer: ViewerModel | None, memo: Memo | None = None
    ) -> Analysis:
        """Its recipe holds all that the layer says of itself, and so works without it."""
        layer, source = self.layer, _read(self.source, viewer)
        if self.channels is not None:
            split = tuple(_read(each, viewer).pixels for each in self.channels.images)
            source = source._replace(split=split, channels=self.channels.names)
            number = channel_number(source, recipe.channel, None) or 0
            source = source._replace(pixels=split[number])
        if layer is not None:
            if "Z" in source.letters:
                size = pixel_size(layer, [source.letters.index("Z")])
                source = source._replace(z_step=(size.spacing[0], size.unit) if size.unit else None)
            recipe = fitted(recipe, source, calibration_of(layer), partial(pixel_size, layer))
            for other in self.layers[1:]:
                require_same_grid(layer, other, any_channels=True)
        others = {name: _read(each, viewer) for name, each in self.others.items()}
        return Analysis(source, recipe, others, memo)


def _has_axes_for(layer: Layer, recipe: Recipe) -> bool:
    """Whether the layer has the recipe's channel axis besides its spatial ones."""
    return layer.ndim > len(recipe.axes or (0, 1))  # type: ignore[arg-type]


def _read(image: Any, viewer: ViewerModel | None) -> Source:
    if not isinstance(image, Layer):
        return as_source(image)
    require_sound(image)
    return read(image, viewer)
