"""Ties the settings, the jobs and the results of the Analyze Objects panel together."""

import contextlib
from collections.abc import Iterator
from functools import partial

import napari
import numpy as np
from magicgui.widgets import PushButton
from napari.layers import Image, Labels
from numpy.typing import DTypeLike
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QSplitter, QTabWidget

from napari_cc_kernels import connectivity_steps

from ...analysis.pipeline import Analysis
from ...analysis.pixel_grid import PixelGrid, channel_number, chosen_axes
from ...analysis.preview import Memos, RecipePreview
from ...analysis.recipe import Recipe, Step, settings_up_to
from ...analysis.result import Result, size_column
from ...analysis.source import Source
from ...analysis.steps import Steps, finish
from ...layers import outputs
from ...layers.box_layer import compile_shapes
from ...layers.geometry import PLACEMENT
from ...layers.inputs import Inputs
from ...layers.results import Picture
from ...layers.source import shown_axis_names
from ..parts.forms import column, scrolling
from ..parts.layer_choice import LayerEvents, chosen, layer_box, on_new_layer
from ..parts.live_preview import LivePreview, Preview
from ..parts.panel import Job, Panel
from ..parts.worker import EXPLAINED, Worker
from .explorer import Explorer
from .export_buttons import ExportButtons
from .file_row import FileRow
from .filtering import Filtering
from .measure_tab import MeasureTab
from .segment_tab import SegmentTab
from .status import status_of


class AnalyzePanel(Panel):
    """Find, measure, filter and explore the objects of a layer."""

    def __init__(self, viewer: "napari.viewer.Viewer") -> None:
        super().__init__(viewer, "Run")
        self.outputs: outputs.Outputs | None = None
        self._memos, self._quiet = Memos(), True

        self.layer = layer_box(self.viewer, (Image, Labels), "Image", prefer=Image)
        self.file = FileRow(self.viewer, self.layer, self.runner.attempt)
        self.segment = SegmentTab(self.viewer, self._on_segmenting)
        self.measure = MeasureTab(self.viewer, self._on_measuring)
        self.filtering = Filtering(self.runner.complain)
        self.filter = self.filtering.tab
        self.explorer = Explorer(self.viewer, self.filtering.delete)
        self.saving = ExportButtons(self.runner, self.explorer.table, self)
        self.remeasure_button = PushButton(text="Measure the edited labels")
        # They share the memos, and so one thread.
        self.preview = LivePreview(self.viewer, self._preview, beside=self.runner.worker)
        self.counting = Worker(self.native, beside=self.runner.worker)
        self._lay_out()

        self.explorer.worker.failed.connect(self.runner.complain)
        self.remeasure_button.clicked.connect(self.remeasure)
        self.explorer.undo_button.clicked.connect(self.filtering.undo)
        self._layer_events = LayerEvents(self.layer, ("data", *PLACEMENT), self._on_layer_changed)
        on_new_layer(self.layer, self._on_layer)
        self._quiet = False
        self._on_layer()
        likely = self.layer.value.dtype if isinstance(self.layer.value, Image) else np.uint16
        self.runner.worker.prepare(compile_shapes)
        self.runner.worker.prepare(partial(_compile, likely))

    def _lay_out(self) -> None:
        self.tabs, splitter = QTabWidget(), QSplitter(Qt.Orientation.Vertical)
        for title, tab in [
            ("Segment", self.segment),
            ("Measure", self.measure),
            ("Filter", self.filter),
        ]:
            self.tabs.addTab(scrolling(tab), title)
        self._lower = column(
            self.preview, self.runner, self.remeasure_button, self.explorer, self.saving
        )
        self._lower.native.layout().setStretch(3, 1)
        splitter.addWidget(self.tabs)
        splitter.addWidget(self._lower.native)
        splitter.setChildrenCollapsible(False)
        splitter.setSizes([460, 540])
        self.append(self.file)
        self.native.layout().addWidget(splitter, stretch=1)
        self.native.setMinimumWidth(370)

    def recipe(self) -> Recipe:
        """Raises ValueError, with a message for the user, if the controls make none."""
        chosen(self.layer)
        return Recipe(
            **self.segment.settings(), **self.measure.settings(), **self.filtering.settings()
        )

    def resolved_recipe(self) -> Recipe:
        """With what the layer supplies: its kind and its pixel size."""
        return self._analysis(self.recipe()).recipe

    def recipe_to_save(self) -> Recipe:
        """For other images, so without deletions, and giving way to their own pixel size."""
        recipe = self.resolved_recipe()
        is_own = recipe.spacing is not None and self.recipe().spacing is None
        return recipe.replace(deleted=(), deleted_from=None, prefer_own_spacing=is_own)

    def _analysis(self, recipe: Recipe) -> Analysis:
        inputs = Inputs.of(chosen(self.layer), {}, recipe, self.viewer)
        return inputs.analysis(recipe, self.viewer)

    def use_recipe(self, recipe: Recipe) -> bool:
        """Set the controls, or else say why that cannot be done."""
        try:
            self.open_as_stored()
            self._choose_channel_layer(recipe)
            self._set_controls(recipe)
        except EXPLAINED as error:
            self.runner.complain(f"Cannot use this recipe here. {error}")
            return False
        self._on_segmenting()
        return True

    def _choose_channel_layer(self, recipe: Recipe) -> None:
        """Where napari has split the channels, the one to segment is chosen as the image."""
        if channels := Inputs.of(chosen(self.layer), {}, recipe, self.viewer).channels:
            number = channel_number(self._analysis(recipe).source, recipe.channel, None) or 0
            if not isinstance(channels.images[number], Image):
                raise ValueError(f"Its channel {recipe.channel} is not among the layers.")
            self.layer.value = channels.images[number]

    def _set_controls(self, recipe: Recipe) -> None:
        analysis = self._analysis(recipe)
        source, recipe = analysis.source, analysis.recipe
        grid, axes = PixelGrid.of(source, recipe), chosen_axes(source, recipe)
        with self._quietly():
            self.segment.load(recipe, axes, connectivity_steps(recipe.connectivity, len(axes)))
            self._fit_tabs()
            self._load_filters(recipe)
            self.measure.load(recipe, grid.spacing)

    def job(self) -> Job:
        recipe = self.recipe()
        inputs = Inputs.of(self.layer.value, self.measure.chosen_layers(), recipe, self.viewer)
        analysis = inputs.analysis(recipe, self.viewer, self._memos.whole)
        self.preview.clear()
        return Job(inputs.layers, _running(analysis), partial(self._show_result, inputs))

    def _show_result(self, inputs: Inputs, result: Result) -> None:
        self.preview.clear()
        shown = outputs.show(self.viewer, inputs, result, self.runner.worker.post)
        if inputs.source is not self.layer.value:
            self.runner.message.say(f"Finished {inputs.source.name}. Choose it to see its table.")
            return
        lost = self.filtering.move_to(result)
        self._follow(shown)
        if lost:
            self.runner.message.say(
                f"{self.runner.message.value} New objects, so deletions were undone."
            )
        self.filtering.apply()  # in case a filter moved during the run

    def remeasure(self) -> None:
        """Refresh the figures of labels that were painted on."""
        self.start(self._remeasuring)

    def _remeasuring(self) -> Job:
        shown = self.outputs
        assert shown is not None
        inputs, settings = shown.inputs, {"spacing": None, "unit": None} | self.measure.settings()
        if shown.source is self.layer.value:
            inputs = inputs._replace(others=self.measure.chosen_layers())
        else:  # the tab is about the labels themselves, which have no intensities
            del settings["properties"], settings["intensity_layers"]
        recipe = shown.result.recipe.replace(**settings, **self.filtering.settings())
        steps = inputs.analysis(recipe, self.viewer).of_edited(shown.current_labels(), shown.result)

        def show(result: Result) -> None:
            self.filtering.follow_edit(result)
            shown.show_edited(inputs, result)

        return Job([shown.labels], steps, show)

    def _load_filters(self, recipe: Recipe) -> None:
        self.filtering.load(recipe, max(len(self.segment.axes.boxes), 1))

    def _recipe_preview(self) -> RecipePreview:
        settings = self.segment.settings() | self.measure.settings()
        analysis = self._analysis(Recipe(**settings))
        source, recipe = analysis.source, analysis.recipe
        recipe = recipe.replace(segmented=source.segmented)
        if source.split:  # the chosen layer is the channel
            source, recipe = source._replace(split=()), recipe.replace(channel=None)
        return RecipePreview(source, recipe, self._memos)

    def _preview(self) -> Preview:
        recipe_preview = self._recipe_preview()

        def compute(part: Source) -> Steps[Picture]:
            return Picture((yield from recipe_preview.labels(part)), True, False)

        note = (
            "" if recipe_preview.is_exact else "This image is large, so its preview is an estimate."
        )
        return Preview(self.layer.value, compute, recipe_preview.reach(), note=note)

    def _count_grey_values(self) -> None:
        self.counting.cancel()
        if self.segment.is_thresholded:
            with contextlib.suppress(*EXPLAINED):  # the preview and Run say what is wrong
                self.counting.start(self._recipe_preview().histogram(), self.segment.show_histogram)

    @contextlib.contextmanager
    def _quietly(self) -> Iterator[None]:
        """Controls that change now were not moved by the user."""
        before, self._quiet = self._quiet, True
        try:
            yield
        finally:
            self._quiet = before

    def _fit_tabs(self) -> None:
        layer, axes = self.layer.value, self.segment.axes.axes
        self.measure.fit_to(layer, axes, self.segment.has_intensities)
        self.filter.fit_to(axes, shown_axis_names(layer, self.viewer) if layer else ())

    def _on_segmenting(self) -> None:
        if not self._quiet:
            self._fit_tabs()
            self._count_grey_values()
            self.preview.refresh()
            self._refresh()

    def _on_measuring(self) -> None:
        if not self._quiet:
            self.preview.keep_up()
            self._refresh()

    def _on_layer_changed(self) -> None:
        with self._quietly():
            self.segment.follow_data()
        self._fit_tabs()
        self._count_grey_values()

    def _on_layer(self) -> None:
        layer, self._memos = self.layer.value, Memos()
        self.preview.clear()
        with self._quietly():
            self.file.fit_to_layer()
            self.segment.fit_to(layer)
            self._fit_tabs()
        shown = layer and (
            outputs.outputs_for(self.viewer, layer) or outputs.outputs_holding(layer)
        )
        if shown is None:
            self.filtering.deletions.clear()
        elif shown.source is not layer:
            self._load_filters(shown.result.recipe)
        else:
            with contextlib.suppress(*EXPLAINED):  # the status line then says that they differ
                self._set_controls(
                    shown.result.recipe.replace(prefer_own_spacing=shown.source_edited)
                )
        self._count_grey_values()
        self._follow(shown)

    def _follow(self, shown: outputs.Outputs | None) -> None:
        if self.outputs not in (None, shown):
            self.outputs.changed.disconnect(self._refresh)
        if shown is not None and shown is not self.outputs:
            shown.changed.connect(self._refresh)
        self.outputs = self.filtering.outputs = shown
        self._refresh()

    def _refresh(self) -> None:
        shown = self.outputs
        if shown is not None and shown.closed:
            self.filtering.deletions.clear()
            self._follow(None)
            return
        usable = shown is not None and not shown.is_stale
        self.explorer.show_outputs(shown)
        self.explorer.undo_button.enabled = usable and bool(self.filtering.deletions)
        self.saving.show_outputs(shown)
        self.remeasure_button.visible = bool(shown and shown.labels_edited and shown.labels)
        table = shown.result.found.table if shown else None
        self.filter.show_table(table, size_column(table) if table else "area")
        if not self.runner.worker.busy or usable:
            text, problem = status_of(shown, self._settings_differ())
            self.runner.message.say(text, problem=problem)

    def _settings_differ(self) -> bool:
        shown = self.outputs
        if shown is None or shown.source is not self.layer.value:
            return False
        try:
            recipe = self.resolved_recipe()
        except EXPLAINED:
            return True
        return settings_up_to(recipe, Step.FOUND) != settings_up_to(shown.result.recipe, Step.FOUND)


def _running(analysis: Analysis) -> Steps[Result]:
    """Deletions last only while the objects stay the same."""
    found = yield from analysis.found()
    if analysis.recipe.deleted_from not in (None, found.fingerprint):
        analysis.recipe = analysis.recipe.replace(deleted=(), deleted_from=None)
    for name in analysis.recipe.ranges.keys() - found.table.keys():
        raise ValueError(f"There is no column {name} now. Remove its range under Filter.")
    return (yield from analysis.result()).ready_to_show()


def _compile(dtype: DTypeLike) -> None:
    recipe = Recipe(
        smoothing=0.3,
        fill_holes=True,
        properties=["intensity_mean", "circularity"],
        ranges={"area": (2, 2)},
    )
    ring = np.pad([[1, 1, 1], [1, 0, 1], [1, 1, 1]], 1)
    finish(Analysis(Source(ring.astype(dtype)), recipe).result())
