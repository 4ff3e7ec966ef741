"""The Analyze Objects panel."""

from functools import partial
from pathlib import Path

import napari
import numpy as np
from magicgui.widgets import Container, PushButton
from napari.layers import Layer

from napari_cc_kernels.stats import Stats

from ..analysis.export import write_table
from ..analysis.pipeline import Progress, Result, Source, Steps, analysis, finish, remeasurement
from ..analysis.recipe import Recipe
from ..layers import outputs
from ..layers.edits import EditWatcher
from ..layers.source import read, unwrapped
from .controls import RunControl, row
from .recipe_form import RecipeForm
from .table_view import TableView


class AnalyzePanel(Container):
    """Threshold, label and measure a layer; show labels, boxes and a table."""

    def __init__(self, viewer: "napari.viewer.Viewer") -> None:
        self._viewer = unwrapped(viewer)
        self._outputs: outputs.Outputs | None = None
        self._watcher: EditWatcher | None = None
        self.form = RecipeForm(self._viewer)
        self.runner = RunControl("Run", self.run)
        self.remeasure_button = PushButton(text="Measure the edited labels")
        self.copy_button = PushButton(text="Copy", tooltip="Copy the selected rows, or all rows")
        self.export_button = PushButton(text="Export CSV…", tooltip="Save every row")
        exports = row(self.copy_button, self.export_button)
        super().__init__(
            widgets=[self.form, self.runner, self.remeasure_button, exports], labels=False
        )
        self.table = TableView()
        self.native.layout().insertWidget(len(self) - 1, self.table, stretch=1)

        self.remeasure_button.clicked.connect(self.remeasure)
        self.copy_button.clicked.connect(self._copy)
        self.export_button.clicked.connect(self._export)
        self.form.layer.changed.connect(self._on_layer)
        self.runner.worker.busy_changed.connect(self._on_busy)
        self._on_layer()
        self.runner.worker.prepare(lambda: finish(analysis(Source(np.eye(2)), Recipe())))

    def run(self) -> None:
        """Analyse the chosen layer in the background."""
        layer = self.form.layer.value
        if layer is None:
            self.runner.complain("Open an image first, or try File > Open Sample > napari-cc.")
            return
        try:
            steps = analysis(read(layer), self.form.recipe())
        except ValueError as error:
            self.runner.complain(str(error))
            return
        self.runner.worker.start(steps, partial(self._show_result, layer))
        self._abandon_if_edited(layer)

    def remeasure(self) -> None:
        """Refresh the figures of labels that were painted on."""
        shown = self._outputs
        if shown is not None and shown.labels is not None:
            steps = remeasurement(shown.labels.data, shown.result)
            self.runner.worker.start(steps, shown.show_figures)
            self._abandon_if_edited(shown.labels)

    def _abandon_if_edited(self, layer: Layer) -> None:
        """A job reads its layer's own array, so an edit would make the result wrong."""

        def abandon() -> None:
            self.runner.worker.cancel()
            self.runner.complain(f"{layer.name} changed during the run. Please run again.")

        self._watcher = EditWatcher(layer, abandon)

    def _on_busy(self) -> None:
        if self._watcher is not None:
            self._watcher.close()
            self._watcher = None

    def _show_result(self, layer: Layer, result: Result) -> None:
        if layer not in self._viewer.layers:
            self.runner.complain(f"{layer.name} was removed during the run.")
            return
        shown = outputs.show(self._viewer, layer, result)
        if layer is self.form.layer.value:
            self._follow(shown)
        else:
            self.runner.message.say(f"Finished {layer.name}. Choose it again to see its table.")

    def _on_layer(self) -> None:
        layer = self.form.layer.value
        shown = None
        if layer is not None:
            shown = outputs.outputs_for(self._viewer, layer) or outputs.outputs_holding(layer)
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
        path = self.table.ask_for_csv_path()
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
