"""A quick look at what a recipe would find, for previews."""

import math
from dataclasses import dataclass, field

import numpy as np

from napari_cc_kernels import accept, to_host

from .memo import Memo
from .pipeline import Analysis
from .pixel_grid import PixelGrid
from .recipe import SETTINGS, Recipe
from .source import Source
from .steps import Steps
from .threshold import Histogram

#: An image up to this size is previewed whole, which is exact and spares the run that work.
MOST_EXACT = 2**25
_SAMPLE = 2**22
#: Around a part of a larger image, for the objects that reach out of it.
_OBJECT_MARGIN = 16


@dataclass
class Memos:
    whole: Memo = field(default_factory=Memo)
    sample: Memo = field(default_factory=Memo)
    part: Memo = field(default_factory=Memo)


class RecipePreview:
    """A large image is previewed in parts, with a threshold from a sample of its middle."""

    def __init__(self, source: Source, recipe: Recipe, memos: Memos) -> None:
        self.source, self.memos = source._replace(pixels=accept(source.pixels, "source")), memos
        self.recipe = recipe.replace(properties=())
        self.grid = PixelGrid.of(source, recipe)
        self.is_exact = math.prod(self.grid.shape) <= MOST_EXACT

    def reach(self) -> dict[int, float]:
        """How much around the view a preview needs, on each of the source's axes."""
        recipe, grid, every = self.recipe, self.grid, range(len(self.source.shape))
        if self.is_exact:
            return dict.fromkeys(every, math.inf)
        own = grid.source_axes
        reach: dict[int, float] = {}
        for place, (axis, step) in enumerate(zip(grid.axes, grid.steps, strict=True)):
            acting = (each for each in SETTINGS.values() if len(grid.axes) - place <= each.ndim)
            pixels = _OBJECT_MARGIN + sum(each.reach(recipe) for each in acting)
            reach[own[axis]] = pixels / step + 1
        return reach if grid.channel_axis is None else reach | {grid.channel_axis: math.inf}

    def histogram(self) -> Steps[tuple[Histogram, float | None]]:
        """Of the pixels that are thresholded, with the threshold."""
        analysis = self._of_sample()
        return (yield from analysis.histogram()), (yield from analysis.level())

    def labels(self, part: Source) -> Steps[np.ndarray]:
        """With the axes of `part`."""
        if self.is_exact:
            analysis = Analysis(part, self.recipe, memo=self.memos.whole)
        else:
            level = yield from self._of_sample().level()
            fixed = level is not None and math.isfinite(level)
            recipe = self.recipe.replace(threshold=level) if fixed else self.recipe
            analysis = Analysis(part, recipe, memo=self.memos.part)
        labels = to_host((yield from analysis.labels()))
        return np.broadcast_to(self.grid.with_channel_axis(labels), part.shape)

    def _of_sample(self) -> Analysis:
        if self.is_exact and not self.source.is_lazy:
            return Analysis(self.source, self.recipe, memo=self.memos.whole)
        shape = np.array(self.source.shape)
        sides, shrinks = shape.copy(), np.arange(len(shape)) != self.grid.channel_axis
        chunk = np.array(getattr(self.source.pixels, "chunksize", shape))[: len(shape)]
        while sides[shrinks].prod(dtype=float) > (MOST_EXACT if self.is_exact else _SAMPLE):
            spans = np.ceil(sides / chunk) * shrinks  # so that few chunks are read
            sides[(spans if spans.max() > 1 else sides * shrinks).argmax()] //= 2
        starts = (shape - sides) // 2
        middle = self.source.pixels[tuple(map(slice, starts.tolist(), (starts + sides).tolist()))]
        sample = self.source._replace(pixels=to_host(middle))
        return Analysis(sample, self.recipe, memo=self.memos.sample)
