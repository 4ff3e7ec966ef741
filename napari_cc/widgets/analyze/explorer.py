"""The table and the summary, linked both ways to the objects in the viewer."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from magicgui.widgets import Container, PushButton
from napari.components import ViewerModel
from qtpy.QtWidgets import QTabWidget

from ...analysis.result import Result, key_columns
from ...analysis.steps import one_step
from ...layers import picking
from ...layers.colouring import ValueLayer, ValueMap
from ...layers.geometry import place
from ...layers.outputs import Outputs
from ..parts.forms import OptionalChoice, row
from ..parts.table_view import TableView
from ..parts.worker import Worker
from .legend import Legend

#: A press and release within this many screen pixels is a click, and not a pan.
_CLICK = 4


class Explorer(Container):
    def __init__(self, viewer: ViewerModel, on_delete: Callable[[list[Any]], None]) -> None:
        self._viewer = viewer
        self._outputs: Outputs | None = None
        self._shown: Result | None = None
        self.table, self.summary, self.tabs = TableView(), TableView(), QTabWidget()
        self.tabs.addTab(self.table, "Objects")
        self.tabs.addTab(self.summary, "Summary")
        self.colour = OptionalChoice(
            choices=self._columns, tooltip="Colour the objects by a column"
        )
        self.delete_button = PushButton(text="Delete", tooltip="Remove the selected objects")
        self.undo_button = PushButton(text="Undo", tooltip="Bring back the last that were deleted")
        super().__init__(
            widgets=[row(self.colour, self.delete_button, self.undo_button)], labels=False
        )
        self.margins = (0, 0, 0, 0)
        self.native.layout().insertWidget(0, self.tabs, stretch=1)
        self[0].native.layout().setStretch(0, 1)
        self.legend = Legend()
        self.native.layout().addWidget(self.legend)
        self.values, self.worker = ValueLayer(viewer), Worker(self.native)

        self.table.selected.connect(self._on_selection)
        self.table.row_chosen.connect(self._go_to)
        self.table.delete_pressed.connect(self.delete_button.native.click)
        self.delete_button.clicked.connect(lambda: on_delete(self._selected_objects()))
        self.colour.changed.connect(self._recolour)
        viewer.layers.events.removed.connect(self._on_removed)
        viewer.mouse_drag_callbacks.append(self._on_mouse)
        callbacks, ours = viewer.mouse_drag_callbacks, self._on_mouse
        self.native.destroyed.connect(lambda: ours in callbacks and callbacks.remove(ours))

    def show_outputs(self, outputs: Outputs | None) -> None:
        result, self._outputs = outputs.result if outputs else None, outputs
        usable = outputs is not None and not outputs.is_stale
        self.tabs.setEnabled(usable)
        self.colour.enabled = usable and outputs.labels is not None  # type: ignore[union-attr]
        if result is not self._shown:
            self._shown = result
            self.table.show_table(result.table if result else None)
            self.summary.show_table(result.summary if result else None)
            with self.colour.changed.blocked():
                self.colour.reset_choices()
            self._recolour()
        elif not self.colour.enabled:
            self._recolour()
        elif outputs is not None and self.values.layer is not None:
            place(self.values.layer, outputs.placement)
        self.delete_button.enabled = usable and len(self.table.selected_rows()) > 0

    def _selected_objects(self) -> list[Any]:
        """As `Recipe.deleted` names them: by id, and also by frame if an id is in several."""
        if self._shown is None or not self.tabs.isEnabled():
            return []
        table, ids = (
            self._shown.table.take(self.table.selected_rows()),
            self._shown.found.table["label"],
        )
        if (np.diff(ids) > 0).all():
            return table["label"].tolist()
        return list(zip(*(table[name].tolist() for name in key_columns(table)), strict=True))

    def _on_selection(self) -> None:
        rows = self.table.selected_rows()
        self.delete_button.enabled = len(rows) > 0
        if self._outputs is not None:
            picking.select(self._outputs, rows)

    def _go_to(self, row: int) -> None:
        if self._outputs is not None:
            picking.go_to(self._outputs, row)

    def _on_mouse(self, viewer: ViewerModel, event: Any) -> Iterator[None]:
        active, pressed = viewer.layers.selection.active, np.array(event.pos)
        yield
        while event.type == "mouse_move":
            yield
        is_click = event.button == 1 and np.abs(event.pos - pressed).max() <= _CLICK
        if self._outputs and is_click and getattr(active, "mode", "pick") in ("pan_zoom", "pick"):
            row = picking.row_under(self._outputs, event)
            self.table.select_row(row, add=row is not None and "Control" in event.modifiers)
            if row is not None:
                self.tabs.setCurrentWidget(self.table)

    def _columns(self, _: object) -> list[tuple[str, str | None]]:
        names = list(self._shown.table)[1:] if self._shown else []
        return [("Colour by id", None), *((f"Colour by {name}", name) for name in names)]

    def _recolour(self) -> None:
        outputs, column = self._outputs, self.colour.value
        if outputs is None or column is None or not self.colour.enabled:
            self.worker.cancel()
            self.values.remove()
            self.legend.follow(None)
        else:
            steps = one_step("Colouring", partial(ValueMap.of, outputs.result, column))
            self.worker.start(steps, partial(self._show_values, outputs))

    def _show_values(self, outputs: Outputs, values: ValueMap) -> None:
        self.values.show(outputs, values)
        self.legend.follow(self.values.layer)

    def _on_removed(self, event: Any) -> None:
        if event.value is self.values.layer:
            self.colour.value = None
