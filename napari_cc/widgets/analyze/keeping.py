"""The buttons that keep a result, or the way to repeat it."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from magicgui.widgets import CheckBox, Container, PushButton
from qtpy.QtWidgets import QApplication, QFileDialog, QMenu

from napari_cc_kernels import SHAPES

from ...analysis.files.bundle import Bundle, exporting
from ...analysis.files.export import file_stem
from ...analysis.recipe import Recipe
from ...analysis.source import Source
from ...layers.outputs import Outputs
from ...layers.script import script_for
from ...layers.source import read
from ..parts.dialogs import ask_for_file, may_write
from ..parts.panel import Job

if TYPE_CHECKING:
    from .panel import AnalyzePanel


class Keeping(Container):
    def __init__(self, panel: "AnalyzePanel") -> None:
        self._panel = panel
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
            "Copy rows": panel.explorer.table.copy,
            "Copy as Python": self._copy_script,
            "Save recipe…": self._save_recipe,
            "Load recipe…": self._load_recipe,
        }
        self.actions = {text: self.menu.addAction(text) for text in actions}
        for text, action in actions.items():
            self.actions[text].triggered.connect(
                lambda _=False, action=action: panel.attempt(action)
            )
        self.export_button.clicked.connect(lambda: panel.attempt(self._export))

    def allow_results(self, allowed: bool) -> None:
        self.export_button.enabled = allowed
        for text in ("Copy rows", "Copy as Python"):
            self.actions[text].setEnabled(allowed)

    def _outputs(self) -> Outputs:
        outputs = self._panel.outputs
        if outputs is None or not outputs.is_intact():
            raise ValueError("The figures are out of date: the labels were edited.")
        return outputs

    def _export(self) -> None:
        outputs, panel = self._outputs(), self._panel
        name = f"{file_stem(outputs.source.name if outputs.source else 'objects')}.csv"
        path = ask_for_file(self.native, "Export the table", name)
        if path is None or not may_write(
            self.native, Bundle.around(path)[1 : 4 + self.with_crops.value]
        ):
            return
        result, rows = outputs.result, panel.explorer.table.table.rows()
        recipe = result.recipe
        if outputs.painted:  # no recipe repeats painting, so this one measures the exported labels
            space, shapes = result.found.space, SHAPES.keys() & recipe.properties
            geometry: dict[str, Any] = {
                "axes": space.axes,
                "spacing": space.spacing,
                "unit": recipe.unit,
            }
            recipe = Recipe(segmented=True, properties=[*shapes], **geometry)
        image = None
        if self.with_crops.value:
            source = outputs.inputs.source
            image = read(source) if outputs.source else Source(np.asarray(source))
        steps = exporting(result, rows, recipe, image, Bundle.around(path))
        watched = [each for each in (outputs.labels, outputs.source) if each in panel.viewer.layers]
        panel.start(lambda: Job(watched, steps, panel.runner.message.say))

    def _copy_script(self) -> None:
        outputs = self._outputs()
        if outputs.source is None:
            raise ValueError("These objects came from a script, and not from a layer.")
        if outputs.painted:
            raise ValueError(
                "No script can repeat painting. Choose these labels under Image, and run that."
            )
        QApplication.clipboard().setText(script_for(outputs.viewer, outputs.inputs, outputs.result))
        self._panel.runner.message.say("Copied a script that repeats this analysis.")

    def _save_recipe(self) -> None:
        """For other images, so without deletions, and giving way to their own pixel size."""
        typed = self._panel.recipe().spacing is not None
        recipe = self._panel.resolved_recipe()
        own = recipe.spacing is not None and not typed
        recipe = recipe.replace(deleted=(), deleted_from=None, prefer_own_spacing=own)
        if path := ask_for_file(self.native, "Save the recipe", "recipe.json"):
            recipe.save(path)
            self._panel.runner.message.say(f"Saved {path}")

    def _load_recipe(self) -> None:
        name, _ = QFileDialog.getOpenFileName(self.native, "Load a recipe", filter="JSON (*.json)")
        if name and self._panel.use_recipe(Recipe.load(name)):
            self._panel.runner.message.say(f"Loaded {Path(name).name}. Press Run.")
