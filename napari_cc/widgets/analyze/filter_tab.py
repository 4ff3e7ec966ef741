"""The settings of which objects stay: ranges of any column, and borders."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox, ComboBox, Container, Label, LineEdit, PushButton

from napari_cc_kernels import Stats

from ...analysis.checks import Range
from ...analysis.recipe import Recipe
from ..parts.forms import Form, Message, clear, column, number_in, row
from ..parts.histogram import HistogramView


class RangeControl(Container):
    def __init__(self, name: str, on_change: Callable[[], None]) -> None:
        self.column, self._on_change = name, on_change
        self.ends = [LineEdit(), LineEdit()]
        self.remove_button = PushButton(text="×", tooltip="Remove this range")
        self.remove_button.max_width = 24
        title = Message()
        title.say(name)
        super().__init__(
            widgets=[row(title, self.ends[0], Label(value="to"), self.ends[1], self.remove_button)],
            labels=False,
        )
        self.margins = (0, 0, 0, 0)
        title.native.parent().layout().setStretch(0, 1)
        self.histogram = HistogramView(52)
        self.native.layout().addWidget(self.histogram)
        self.histogram.dragged.connect(self._on_drag)
        for end in self.ends:
            end.max_width = 64
            end.native.setPlaceholderText("any")
            end.native.editingFinished.connect(self._on_change)

    def limits(self) -> Range:
        low, high = (
            number_in(end.value, f"A limit of {self.column}") if end.value.strip() else None
            for end in self.ends
        )
        self.histogram.show_limits(low, high)
        if low is not None and high is not None and low > high:
            raise ValueError(f"The lower limit of {self.column} is above the upper one.")
        return low, high

    def set_limits(self, limits: Range) -> None:
        for end, limit in zip(self.ends, limits, strict=True):
            end.value = "" if limit is None else repr(limit)
        self.histogram.show_limits(*limits)

    def _on_drag(self, which: int, value: float | None) -> None:
        self.ends[which].value = "" if value is None else repr(value)
        self._on_change()


class FilterTab(Container):
    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._table: Stats | None = None
        self._size = "area"
        self.ranges: dict[str, RangeControl] = {}
        self.borders: dict[int, CheckBox] = {}
        self._border_row = row(label="Drop at edges of")
        self._border_row.tooltip = "Remove the objects that touch either end of these axes"
        self._range_box = column()
        self.add = ComboBox(choices=self._columns, label="Add a range on")
        self.note = Message()
        super().__init__(
            widgets=[Form(self._border_row, self.add), self.note, self._range_box], labels=False
        )
        self.native.layout().addStretch()
        self.add.changed.connect(self._on_add)
        self.show_table(None)

    def settings(self) -> dict[str, Any]:
        limits = {name: control.limits() for name, control in self.ranges.items()}
        return {
            "ranges": {name: ends for name, ends in limits.items() if ends != (None, None)},
            "exclude_borders": [axis for axis, box in self.borders.items() if box.value],
        }

    def load(self, recipe: Recipe, ndim: int) -> None:
        """Without telling of a change."""
        for axis, box in self.borders.items():
            with box.changed.blocked():
                box.value = axis % ndim in [each % ndim for each in recipe.exclude_borders]
        for name in {**self.ranges, **recipe.ranges}:
            self._control_for(name).set_limits(recipe.ranges.get(name, (None, None)))

    def fit_to(self, axes: Sequence[int], names: Sequence[str]) -> None:
        """Only spatial axes have borders, so the first and the last time point never count."""
        wanted = {axis - len(names): names[axis].replace("&", "&&") for axis in axes}
        if wanted != {axis: box.text for axis, box in self.borders.items()}:
            ticked = [axis for axis, box in self.borders.items() if box.value]
            self.borders = {
                axis: CheckBox(text=name, value=axis in ticked) for axis, name in wanted.items()
            }
            clear(self._border_row)
            self._border_row.extend(self.borders.values())
            for box in self.borders.values():
                box.changed.connect(lambda: self._on_change())

    def show_table(self, table: Stats | None, size_column: str = "area") -> None:
        """`table` has all objects, kept or not. A range on their size is always on offer."""
        if table is not None and table is self._table:
            return
        self._table = table
        for name, control in list(self.ranges.items()):
            is_outdated = name not in (table or self.ranges) or name == self._size != size_column
            if table is not None and is_outdated and not any(end.value for end in control.ends):
                self._remove(name)
        if table is not None and (not self.ranges or size_column != self._size):
            self._size = size_column
            self._control_for(size_column)
        for control in self.ranges.values():
            self._show_values(control)
        self.add.reset_choices()
        self.note.say("Press Run, and then set ranges over the objects' histograms.")
        self.note.visible = table is None

    def _columns(self, _: object) -> list[tuple[str, str | None]]:
        free = [name for name in self._table or () if name not in self.ranges]
        return [("a column…", None), *((name, name) for name in free)]

    def _on_add(self) -> None:
        if self.add.value is not None:
            self._control_for(self.add.value)

    def _control_for(self, name: str) -> RangeControl:
        if name not in self.ranges:
            control = self.ranges[name] = RangeControl(name, self._on_change)
            control.remove_button.clicked.connect(lambda: self._remove(name))
            control.remove_button.clicked.connect(lambda: self._on_change())
            self._range_box.append(control)
            self._show_values(control)
            with self.add.changed.blocked():
                self.add.value = None
                self.add.reset_choices()
        return self.ranges[name]

    def _show_values(self, control: RangeControl) -> None:
        columns = dict(self._table or ())
        control.histogram.show_values(columns.get(control.column, np.zeros(0)))

    def _remove(self, name: str) -> None:
        control = self.ranges.pop(name)
        self._range_box.remove(control)
        control.native.deleteLater()
        self.add.reset_choices()
