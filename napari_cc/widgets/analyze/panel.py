"""The Analyze Objects panel."""

from functools import partial
from pathlib import Path

import napari
import numpy as np
from magicgui.widgets import PushButton
from napari.layers import Layer

from napari_cc_kernels.stats import Stats

from ...analysis.export import write_table
from ...analysis.pipeline import Result, analysis, remeasurement
from ...analysis.recipe import Recipe
from ...analysis.source import Source
from ...analysis.steps import Progress, Steps, finish
from ...layers import outputs
from ...layers.source import read
from ..parts.dialogs import ask_for_file
from ..parts.forms import row
from ..parts.layer_choice import chosen
from ..parts.panel import Job, Panel
from ..parts.table_view import TableView
from .recipe_form import RecipeForm


class AnalyzePanel(Panel):
    """Threshold, label and measure a layer; show labels, boxes and a table."""

    def __init__(self, viewer: "napari.viewer.Viewer") -> None:
        super().__init__(viewer, "Run")
        self._outputs: outputs.Outputs | None = None
        self.form = RecipeForm(self.viewer)
        self.remeasure_button = PushButton(text="Measure the edited labels")
        self.copy_button = PushButton(text="Copy", tooltip="Copy the selected rows, or all rows")
        self.export_button = PushButton(text="Export CSV…", tooltip="Save every row")
        exports = row(self.copy_button, self.export_button)
        self.extend([self.form, self.runner, self.remeasure_button, exports])
        self.table = TableView()
        self.native.layout().insertWidget(len(self) - 1, self.table, stretch=1)

        self.remeasure_button.clicked.connect(self.remeasure)
        self.copy_button.clicked.connect(self._copy)
        self.export_button.clicked.connect(self._export)
        self.form.layer.changed.connect(self._on_layer)
        self._on_layer()
        self.runner.worker.prepare(lambda: finish(analysis(Source(np.eye(2)), Recipe())))

    def job(self) -> Job:
        layer = chosen(self.form.layer)
        steps = analysis(read(layer), self.form.recipe())
        return Job([layer], steps, partial(self._show_result, layer))

    def remeasure(self) -> None:
        """Refresh the figures of labels that were painted on."""
        shown = self._outputs
        if shown is not None and shown.labels is not None:
            steps = remeasurement(shown.labels.data, shown.result)
            self.start(partial(Job, [shown.labels], steps, shown.show_figures))

    def _show_result(self, layer: Layer, result: Result) -> None:
        shown = outputs.show(self.viewer, layer, result)
        if layer is self.form.layer.value:
            self._follow(shown)
        else:
            self.runner.message.say(f"Finished {layer.name}. Choose it again to see its table.")

    def _on_layer(self) -> None:
        layer = self.form.layer.value
        shown = None
        if layer is not None:
            shown = outputs.outputs_for(self.viewer, layer) or outputs.outputs_holding(layer)
        if shown is None or shown is not self._outputs:
            self._follow(shown)

    def _follow(self, shown: outputs.Outputs | None) -> None:
        if self._outputs is not None:
            self._outputs.changed.disconnect(self._refresh)
        self._outputs = shown
        if shown is not None:
            shown.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        shown = self._outputs
        stale = shown is not None and (shown.labels_edited or shown.source_edited)
        self.table.show_table(None if shown is None else shown.result.table)
        self.table.setEnabled(not stale)
        self.copy_button.enabled = self.export_button.enabled = shown is not None and not stale
        self.remeasure_button.visible = bool(shown and shown.labels_edited and shown.labels)
        if shown is None:
            self.runner.message.say("Choose an image and press Run.")
        elif stale:
            changed = "the labels were edited" if shown.labels_edited else "the image has changed"
            self.runner.complain(f"The figures are out of date: {changed}.")
        else:
            self.form.show_threshold(shown.result.threshold)
            self.runner.message.say(_summary(shown))

    def _copy(self) -> None:
        self.table.copy()

    def _export(self) -> None:
        path = ask_for_file(self.native, "Export the table", "objects.csv")
        if path is not None:
            self.runner.worker.start(
                _saving(self.table.table.rows(), path), self.runner.message.say
            )


def _summary(shown: outputs.Outputs) -> str:
    result = shown.result
    count = result.table.n_rows
    found = f"{count:,} object{'' if count == 1 else 's'}"
    if shown.painted:
        return f"{found} in the edited labels."
    return f"{found}." if result.threshold is None else f"{found} above {result.threshold:.6g}."


def _saving(table: Stats, path: Path) -> Steps[str]:
    yield Progress(f"Saving {path.name}", 0)
    write_table(table, path)
    return f"Saved {table.n_rows:,} rows to {path}"
