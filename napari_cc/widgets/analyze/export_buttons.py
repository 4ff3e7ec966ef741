"""The buttons that export a result, and that save and load recipes."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np
from magicgui.widgets import CheckBox, Container, PushButton
from qtpy.QtWidgets import QApplication, QFileDialog, QMenu

from ...analysis.export import Bundle, exporting
from ...analysis.recipe import Recipe
from ...analysis.source import Source
from ...io.names import file_stem
from ...layers.outputs import Outputs
from ...layers.script import script_for
from ...layers.source import snapshot
from ..parts.dialogs import ask_for_file, may_write
from ..parts.run import RunControl
from ..parts.table_view import TableView


class RecipeControls(Protocol):
    def recipe_to_save(self) -> Recipe: ...

    def use_recipe(self, recipe: Recipe) -> bool: ...


class ExportButtons(Container):
    def __init__(self, runner: RunControl, table: TableView, controls: RecipeControls) -> None:
        self._runner, self._table, self._controls = runner, table, controls
        self._shown: Outputs | None = None
        self.export_button = PushButton(text="Export…")
        self.export_button.tooltip = (
            "Save the table as CSV, with the labels and the recipe beside it"
        )
        self.with_crops = CheckBox(
            text="with crops", tooltip="Also save each object as a TIFF file"
        )
        self.more_button = PushButton(text="More")
        widgets = [self.export_button, self.with_crops, self.more_button]
        super().__init__(widgets=widgets, layout="horizontal", labels=False)
        self.margins = (0, 0, 0, 0)
        self.menu = QMenu(self.native)
        self.more_button.native.setMenu(self.menu)
        actions: dict[str, Callable[[], None]] = {
            "Copy rows": table.copy,
            "Copy as Python": self._copy_script,
            "Save recipe…": self._save_recipe,
            "Load recipe…": self._load_recipe,
        }
        self.actions = {text: self.menu.addAction(text) for text in actions}
        for text, action in actions.items():
            self.actions[text].triggered.connect(
                lambda _=False, action=action: runner.attempt(action)
            )
        self.export_button.clicked.connect(lambda: runner.attempt(self._export))

    def show_outputs(self, outputs: Outputs | None) -> None:
        self._shown = outputs
        self.export_button.enabled = usable = outputs is not None and not outputs.is_stale
        for text in ("Copy rows", "Copy as Python"):
            self.actions[text].setEnabled(usable)

    def _outputs(self) -> Outputs:
        if self._shown is None or not self._shown.is_intact():
            raise ValueError("The figures are out of date: the labels were edited.")
        return self._shown

    def _export(self) -> None:
        outputs, with_crops = self._outputs(), self.with_crops.value
        name = f"{file_stem(outputs.source.name if outputs.source else 'objects')}.csv"
        path = ask_for_file(self.native, "Export the table", name)
        if path is None or not may_write(self.native, Bundle.around(path)[1 : 5 + with_crops]):
            return
        image = None
        if with_crops:
            source = outputs.inputs.source
            image = snapshot(source) if outputs.source else Source(np.asarray(source))
        # A copy, since the user may go on painting while this is written.
        result = replace(outputs.result, labels=outputs.result.labels.copy())
        rows, paths = self._table.table.rows(), Bundle.around(path)
        steps = exporting(result, rows, image, paths, painted=outputs.painted)
        self._runner.worker.write(steps, self._runner.message.say)

    def _copy_script(self) -> None:
        outputs = self._outputs()
        if outputs.source is None:
            raise ValueError("These objects came from a script, and not from a layer.")
        if outputs.painted:
            raise ValueError(
                "No script can repeat painting. Choose these labels under Image, and run that."
            )
        QApplication.clipboard().setText(script_for(outputs.viewer, outputs.inputs, outputs.result))
        self._runner.message.say("Copied a script that repeats this analysis.")

    def _save_recipe(self) -> None:
        recipe = self._controls.recipe_to_save()
        if path := ask_for_file(self.native, "Save the recipe", "recipe.json"):
            recipe.save(path)
            self._runner.message.say(f"Saved {path}")

    def _load_recipe(self) -> None:
        name, _ = QFileDialog.getOpenFileName(self.native, "Load a recipe", filter="JSON (*.json)")
        if name and self._controls.use_recipe(Recipe.load(name)):
            self._runner.message.say(f"Loaded {Path(name).name}. Press Run.")
