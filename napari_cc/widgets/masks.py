"""The Masks panel."""

from collections.abc import Callable
from functools import partial

import napari
import numpy as np
from magicgui.widgets import ComboBox, LineEdit
from napari.layers import Image, Labels, Layer, Points

from napari_cc_kernels import Array

from ..analysis.steps import one_step
from ..analysis.tools import masks
from ..layers.geometry import placement_of
from ..layers.grids import require_same_grid
from ..layers.results import Picture
from ..layers.source import read, shown_axis_names
from .parts.forms import Form, Message, device_box, number_in, row
from .parts.layer_choice import chosen, layer_box, on_new_layer
from .parts.panel import Job, Panel

#: For each operation, what it does and how many layers it takes.
_OPERATIONS = {
    "not": ("True where A is 0.", 1),
    "and": ("True where both A and B are.", 2),
    "or": ("True where A or B is.", 2),
    "xor": ("True where only one of A and B is.", 2),
    "subtract": ("True where A is and B is not.", 2),
    "equal": ("True where A and B hold the same value.", 2),
    "compare with a value": ("True where A's value passes the test.", 1),
    "fill under a mask": ("A, with the value wherever B is true.", 2),
    "replace under a mask": ("A, with C's pixels wherever B is true.", 3),
    "flip": ("A, reversed along an axis.", 1),
    "mask to points": ("A point on each true pixel of A.", 1),
}
_KEEPING_VALUES = ("fill", "replace", "flip")


class MasksPanel(Panel):
    """Combine masks, compare with a value, fill under a mask, flip, and make points."""

    def __init__(self, viewer: "napari.viewer.Viewer") -> None:
        super().__init__(viewer, "Add as a layer")
        choices = [(name.capitalize(), name.split()[0]) for name in _OPERATIONS]
        self.operation, self.hint = ComboBox(choices=choices, label="Operation"), Message()
        self.layers = [layer_box(self.viewer, (Image, Labels), f"Layer {name}") for name in "ABC"]
        self.relation = ComboBox(choices=list(masks.COMPARISONS))
        self.number = LineEdit(value="0")
        self.axis = ComboBox(choices=self._axes, label="Along")
        self.device = device_box()
        self._number_row = row(self.relation, self.number, label="Value")
        self.form = Form(
            self.operation, self.hint, *self.layers, self._number_row, self.axis, self.device
        )
        self.extend([self.form, self.runner])
        self.native.layout().addStretch()
        self.operation.changed.connect(self._show_settings)
        on_new_layer(self.layers[0], self.axis.reset_choices)
        self._show_settings()

    def job(self) -> Job:
        name = self.operation.value
        layers = [chosen(box) for box in self.layers[: self._described()[1]]]
        widest = max(layers, key=lambda layer: layer.ndim)
        for layer in layers:
            require_same_grid(widest, layer)
        work = partial(masks.compute, self._function(), list(map(read, layers)), self.device.value)
        suffix = {"compare": f"{self.relation.value} {self.number.value}"}
        words = [suffix.get(name, name), *(layer.name for layer in layers[1:2])]
        first, title = layers[0], " ".join(words)
        if name == "mask":
            return Job(layers, one_step("Computing", work), partial(self._show_points, first))
        keeps, rgb = name in _KEEPING_VALUES, read(first).rgb

        def picture() -> Picture:
            return Picture(work(), isinstance(first, Labels) or not keeps, keeps, keeps and rgb)

        show = partial(self.add_result, first, title, placement=placement_of(widest))
        return Job(layers, one_step("Computing", picture), show)

    def _function(self) -> Callable[..., Array]:
        name = self.operation.value
        if name in masks.LOGIC:
            return partial(masks.combine, name)
        if name == "compare":
            value = number_in(self.number.value, "The value")
            return partial(masks.compare_layer, self.relation.value, value)
        if name == "fill":
            return partial(masks.fill, number_in(self.number.value, "The value"))
        if name == "flip":
            return partial(masks.flip, (self.axis.value,))
        plain = {"not": masks.invert, "equal": masks.equal, "replace": masks.replace}
        return plain.get(name, masks.points)  # type: ignore[return-value]

    def _show_points(self, mask: Layer, points: np.ndarray) -> None:
        options = placement_of(mask) | {"name": f"{mask.name} points", "size": 1}
        self.results.show(mask, Points(points, ndim=mask.ndim, border_width=0, **options))
        self.runner.message.say(f"Added {len(points):,} points.")

    def _described(self) -> tuple[str, int]:
        return _OPERATIONS[self.operation.current_choice.lower()]

    def _axes(self, _: object) -> list[tuple[str, int]]:
        layer = self.layers[0].value
        if layer is None:
            return []
        return [(name, axis) for axis, name in enumerate(shown_axis_names(layer, self.viewer))][
            ::-1
        ]

    def _show_settings(self) -> None:
        name, (hint, count) = self.operation.value, self._described()
        unused = [self._number_row] * (name not in ("compare", "fill")) + [self.axis] * (
            name != "flip"
        )
        self.form.hide_only(*self.layers[count:], *unused)
        self.relation.visible = name == "compare"
        self.hint.say(hint)
