"""The steps from an image to labels and a table."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from napari_cc_kernels import (
    DEFAULTS,
    MEASUREMENTS,
    Array,
    accept,
    chosen_properties,
    connectivity_steps,
    fill_holes,
    is_lazy,
    label,
    like,
    measure,
    on_gpu,
    require_memory,
    to_gpu,
    to_host,
)

from .edited import with_removed_objects
from .fitting import is_segmented
from .memo import Memo, checksum
from .pixel_grid import PixelGrid
from .preparing import smoothed, without_background
from .recipe import Recipe, Step, settings_up_to
from .result import Found, Result, filtered
from .source import Source
from .splitting import splitting
from .steps import Progress, Steps
from .threshold import AUTOMATIC, LOCAL, Histogram, LocalRule, as_limit, automatic
from .tools.filters import Filter
from .tools.masks import compare

_BYTES_PER_PIXEL = 5  # a mask and int32 labels
#: The steps that make an image, each from the one before.
_IMAGES = (Step.SMOOTHED, Step.GREY, Step.MASK, Step.CLEANED, Step.LABELS)


def _step[Outcome](
    method: Callable[["Analysis", Any], Steps[Outcome]],
) -> Callable[["Analysis"], Steps[Outcome]]:
    """Lets the analysis's memo stand in for a step.

    The step gets only the settings that the memo compares, so it cannot depend on any other.
    """
    step = Step[method.__name__.upper()]

    @functools.wraps(method)
    def remembered(self: "Analysis") -> Steps[Outcome]:
        yield from self.read()
        settings = settings_up_to(self.recipe, step)
        run = functools.partial(method, self, SimpleNamespace(**settings))
        outcome = yield from self.memo.step(step, [self.inputs_key(step), settings], run)
        if step in _IMAGES and not self._shares_memo:  # no later step reads an earlier image
            for earlier in _IMAGES[: _IMAGES.index(step)]:
                self.memo.forget(earlier)
        return outcome

    return remembered


class Analysis:
    """Each step is a generator that runs the steps before it, and returns its own outcome.

    `others` are more images to measure, by name. Pass the same `memo` again to reuse earlier steps.
    """

    def __init__(
        self,
        source: Source,
        recipe: Recipe,
        others: Mapping[str, Source] | None = None,
        memo: Memo | None = None,
    ) -> None:
        source = source._replace(segmented=is_segmented(source, recipe))
        self.source, self.recipe, self.others = source, recipe, dict(others or {})
        self.memo, self._shares_memo = memo or Memo(), memo is not None
        self.grid: PixelGrid
        self._source_key: tuple[object, ...] = ()

    def read(self) -> Steps[None]:
        """Load the source and check the recipe against it, once."""
        if self._source_key:
            return
        yield Progress("Reading the image", 0)
        recipe = self.recipe
        self.source = self.source._replace(pixels=accept(self.source.pixels, "source"))
        self.grid = PixelGrid.of(self.source, recipe)
        connectivity_steps(recipe.connectivity, len(self.grid.axes))
        measures_intensity = bool(self.others) or self._has_intensities
        chosen_properties(recipe.properties, len(self.grid.axes), intensity=measures_intensity)
        if isinstance(self.source.pixels, np.ndarray):
            require_memory(
                math.prod(self.grid.shape) * _BYTES_PER_PIXEL, "Analysing", self.grid.shape
            )
        grid, content = self.grid, self._shares_memo and checksum(self.source)
        self._source_key = (content, grid.axes, grid.steps, grid.channel_axis, grid.letters)

    def _read_others(self) -> None:
        """Apart from `read`, since only measuring needs them."""
        self.others = {
            name: each._replace(pixels=accept(each.pixels, f"intensity {name!r}"))
            for name, each in self.others.items()
        }
        if self._measures_source:
            split = [accept(each, "a channel") for each in self.source.split]
            split = split if self.source.is_lazy else list(map(to_host, split))
            self.source = self.source._replace(split=tuple(split))

    def inputs_key(self, step: Step) -> object:
        """Load the images that `step` depends on, and return what stands for them in the memo."""
        if step != Step.FOUND:
            return self._source_key
        self._read_others()
        channels = map(Source, self.source.split * self._measures_source)
        images = [*self.others.items(), *enumerate(channels)]
        sums = [(name, self._shares_memo and checksum(each)) for name, each in images]
        return self._source_key, self.source.channels, sums

    @property
    def _has_intensities(self) -> bool:
        """A batch's recipe may ask for them, and then meet a file that is judged a mask."""
        return not self.source.segmented or (self.source.is_judged and not self.others)

    @property
    def _measures_source(self) -> bool:
        is_asked = any(MEASUREMENTS[name].needs_intensity for name in self.recipe.properties)
        return (is_asked or bool(self.others)) and self._has_intensities

    @property
    def is_thresholded(self) -> bool:
        return not self.source.segmented and self.source.pixels.dtype.kind != "b"

    def _where(self, recipe: Recipe) -> dict[str, Any]:
        return {"axes": self.grid.axes, "device": recipe.device}

    @_step
    def smoothed(self, recipe: Recipe) -> Steps[Array]:
        image = self.grid.segmented_channel(self.source, recipe.channel)
        sigma = recipe.smoothing if self.is_thresholded else 0
        return (yield from smoothed(image, sigma, self.grid))

    @_step
    def grey(self, recipe: Recipe) -> Steps[Array]:
        image = yield from self.smoothed()
        if recipe.device == "cuda" and isinstance(image, np.ndarray):
            image = to_gpu(image)  # where it stays until the labels are measured
        if not (recipe.background and self.is_thresholded):
            return image
        yield Progress("Removing the background", 0.2)
        return without_background(image, recipe.background, recipe.dark, self.grid, recipe.device)

    @_step
    def histogram(self, recipe: Recipe) -> Steps[Histogram]:
        image = yield from self.grey()
        yield Progress("Counting grey values", 0.25)
        return Histogram.of(image if self.is_thresholded else np.empty(0))

    @_step
    def level(self, recipe: Recipe) -> Steps[float | None]:
        """The one threshold for the whole image, if there is one."""
        method = recipe.threshold
        if not self.is_thresholded or method in LOCAL:
            return None
        if method not in AUTOMATIC:
            return method  # type: ignore[return-value]
        image, histogram = (yield from self.grey()), (yield from self.histogram())
        if len(histogram.counts) < 2 and _is_drawn_in_alpha(self.source):
            raise ValueError(
                "the image has one colour, and its objects are only in its transparency: save it "
                "on a background, or analyse its alpha channel"
            )
        return automatic(image, str(method), histogram, dark=_is_dark(recipe))

    @_step
    def mask(self, recipe: Recipe) -> Steps[Array]:
        """For a Labels source with several ids, those ids."""
        image, level = (yield from self.grey()), (yield from self.level())
        if not self.is_thresholded:
            image = _as_integers(image) if image.dtype.kind == "f" else image
            return image != 0 if self.source.segmented and _has_one_id(image) else image
        if level is not None:
            yield Progress("Thresholding", 0.3)
            level = as_limit(level, image.dtype) if recipe.threshold in AUTOMATIC else level
            return compare(image, "≤" if _is_dark(recipe) else ">", level)
        histogram = yield from self.histogram()
        yield Progress("Thresholding", 0.3)
        sides = [max(round(recipe.window / step), 1) for step in self.grid.steps]
        rule = LocalRule(str(recipe.threshold), sides, recipe.k, recipe.offset, _is_dark(recipe))
        return rule.mask(image, histogram, **self._where(recipe))

    @_step
    def cleaned(self, recipe: Recipe) -> Steps[Array]:
        mask = yield from self.mask()
        for operation, radius in (("open", recipe.opening), ("close", recipe.closing)):
            if radius:
                yield Progress("Cleaning up", 0.4)
                ball, axes = self.grid.ball(radius)
                anchor = tuple(side // 2 for side in ball.shape)
                rounding = Filter(operation, ball, anchor, axes, recipe.device, self.grid.steps)
                mask = rounding(Source(mask, segmented=mask.dtype.kind != "b"))
        if recipe.fill_holes:
            yield Progress("Filling holes", 0.45)
            mask = fill_holes(mask, **self._where(recipe))
        return mask

    @_step
    def labels(self, recipe: Recipe) -> Steps[Array]:
        labels = yield from self.cleaned()
        if labels.dtype.kind != "b" and not (recipe.relabel or recipe.split):
            return labels.astype(labels.dtype.newbyteorder("="))  # a copy
        yield Progress("Labelling", 0.5)
        labels = label(labels, connectivity=recipe.connectivity, **self._where(recipe))
        if recipe.split:
            steps = connectivity_steps(recipe.connectivity, len(self.grid.axes))
            parts = yield from splitting(labels, recipe.split, self.grid, steps)
            labels = label(
                like(labels, parts) if on_gpu(labels) else parts,
                connectivity=recipe.connectivity,
                **self._where(recipe),
            )
        return labels

    @_step
    def found(self, recipe: Recipe) -> Steps[Found]:
        labels, level = (yield from self.labels()), (yield from self.level())
        yield Progress("Measuring", 0.8)
        return self._measured(labels, level, recipe)

    def _measured(self, labels: Array, level: float | None, recipe: Recipe) -> Found:
        grid, sources = self.grid, self.others
        if self._measures_source:
            sources = {"": self.source} | sources
        table = measure(
            labels,
            grid.intensities(sources),
            properties=(*DEFAULTS, *recipe.properties),
            spacing=grid.spacing,
            unit=recipe.unit,
            **self._where(recipe),
        )
        is_visiting = on_gpu(labels) and not on_gpu(self.source.pixels)
        return Found(to_host(labels) if is_visiting else labels, table, level, grid)

    def result(self) -> Steps[Result]:
        found = yield from self.found()
        yield Progress("Filtering", 0.9)
        return filtered(found, self.recipe, copy=self._shares_memo)

    def of_edited(self, labels: Array, earlier: Result) -> Steps[Result]:
        """Measure and filter `earlier`'s labels, as they are after painting.

        The objects that its filters had removed are put back first, wherever there is room.
        """
        yield from self.read()
        yield Progress("Measuring", 0.5)
        self._read_others()
        everything, deleted = with_removed_objects(labels, earlier, self.recipe.deleted)
        found = self._measured(everything, None, self.recipe)
        recipe = self.recipe.replace(
            deleted=deleted, deleted_from=found.fingerprint if deleted else None
        )
        result = filtered(found, recipe, copy=False)
        return (
            replace(result, labels=labels)
            if np.array_equal(result.labels, labels)
            else replace(result, labels=result.labels.copy())
        )


def _is_dark(recipe: Recipe) -> bool:
    """Without their background, dark objects have become bright."""
    return recipe.dark and not recipe.background


def _is_drawn_in_alpha(source: Source) -> bool:
    has_alpha = source.rgb and source.pixels.shape[-1] == 4
    return has_alpha and len(Histogram.of(source.pixels[..., 3]).counts) > 1


def _as_integers(ids: Array) -> Array:
    """Fiji saves large ids as floats. NaN is background."""
    ids = np.where(ids == ids, ids, 0)
    if bool((ids % 1).any()):
        raise ValueError("the image is taken as labels, but its values are not whole numbers")
    return ids.astype(np.int32 if float(abs(ids).max() if ids.size else 0) < 2**31 else np.int64)


def _has_one_id(labels: Array) -> bool:
    if is_lazy(labels):
        ids = measure(labels, properties=(), axes=range(labels.ndim)[-3:])["label"]
        return bool((ids == ids[:1]).all())
    return labels.size == 0 or not np.any((labels != 0) & (labels != labels.max()))
