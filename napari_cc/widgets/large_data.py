"""The Large Data panel."""

import math
from functools import partial
from pathlib import Path

import napari
import numpy as np
from dask.utils import format_bytes
from magicgui.widgets import ComboBox, PushButton
from napari.layers import Image, Labels, Layer

from napari_cc_kernels import Array, accept, to_host

from ..analysis.steps import one_step
from ..io.names import file_stem
from ..io.units import length_symbol
from ..io.zarr_writer import write_ome_zarr
from ..layers.geometry import pixel_size, stretched, to_world
from ..layers.results import Picture
from ..layers.source import is_time, read, snapshot
from .parts.axes import AxesControl
from .parts.dialogs import ask_for_file
from .parts.forms import Form, Message, row
from .parts.layer_choice import chosen, layer_box, on_new_layer
from .parts.panel import Job, Panel


class LargeDataPanel(Panel):
    """Save a layer as OME-Zarr, or take one level of it to work on."""

    def __init__(self, viewer: "napari.viewer.Viewer") -> None:
        super().__init__(viewer, "Save as OME-Zarr…")
        self.layer, self.about = layer_box(self.viewer, (Image, Labels), "Layer"), Message()
        self.axes = AxesControl(self.viewer, lambda: None)
        self.level = ComboBox(choices=self._levels, label="Level")
        self.level_button = PushButton(text="Add as a layer", tooltip="To work at this resolution")
        self.load_button = PushButton(
            text="Load into memory", tooltip="To paint on it, or for speed"
        )
        self._level_form = Form(self.level, row(self.level_button, self.load_button, label=""))
        self.extend([Form(self.layer, self.about, self.axes), self.runner, self._level_form])
        self.native.layout().addStretch()
        self.level_button.clicked.connect(lambda: self.start(partial(self._taking, load=False)))
        self.load_button.clicked.connect(lambda: self.start(partial(self._taking, load=True)))
        on_new_layer(self.layer, self._on_layer)
        self._on_layer()

    def run(self) -> None:
        self.runner.attempt(self._save)

    def _save(self) -> None:
        self.open_as_stored()
        layer, axes = chosen(self.layer), self.axes.checked()
        matrix, source = to_world(layer), snapshot(layer)
        steps = np.diag(matrix)[:-1]
        if not np.allclose(
            matrix[:-1, :-1], np.diag(np.abs(steps)), rtol=0, atol=1e-9 * np.abs(steps).min()
        ):
            raise ValueError("OME-Zarr cannot hold this layer's rotation, shear or flip.")
        others = [axis for axis in range(layer.ndim) if axis not in axes]
        channel = read(layer, self.viewer).channel_axis
        if channel is None and len(others) > 1:
            channel = next((a for a in others[::-1] if not is_time(layer, self.viewer, a)), None)
        origin, units = matrix[:-1, -1].copy(), list(map(str, layer.units))
        size, steps = pixel_size(layer, axes), steps.copy()
        if size.unit and not any(map(length_symbol, units)):  # only its file knows the pixel size
            for axis, step in zip(axes, size.spacing, strict=True):
                origin[axis] *= step / steps[axis]
                steps[axis], units[axis] = step, size.unit
        colour = [1.0] * source.rgb
        write = partial(
            write_ome_zarr,
            labels=source.segmented,
            scale=[*steps, *colour],
            translate=[*origin, *np.zeros(len(colour))],
            units=[*units, *[None] * source.rgb],
            axes=axes,
            channel_axis=-1 if source.rgb else channel if channel in others else None,
        )
        name = f"{file_stem(layer.name)}.ome.zarr"
        path: Path | None = ask_for_file(self.native, "Save as OME-Zarr", name, replaces=False)
        if path is not None:
            writing = one_step("Writing", partial(write, source.pixels, path))
            self.runner.worker.write(writing, lambda _: self.runner.message.say(f"Saved {path}"))

    def _taking(self, *, load: bool) -> Job:
        layer, level = chosen(self.layer), self.level.value
        pixels = layer.data[level] if layer.multiscale else layer.data
        factors = layer.downsample_factors[level][: layer.ndim]
        suffix = " ".join([f"level {level}"] * layer.multiscale + ["in memory"] * load)

        def take() -> Picture:
            array: Array = accept(pixels, "the layer")
            return Picture(
                to_host(array) if load else array, isinstance(layer, Labels), rgb=read(layer).rgb
            )

        def show(picture: Picture) -> None:
            self.add_result(layer, suffix, picture, stretched(layer, np.zeros(layer.ndim), factors))

        return Job([layer], one_step("Reading", take), show)

    def _levels(self, _: object) -> list[tuple[str, int]]:
        layer: Layer | None = self.layer.value
        shapes = () if layer is None else layer.level_shapes
        return [
            (f"{n}: {' × '.join(f'{side:,}' for side in shape)}", n)
            for n, shape in enumerate(shapes)
        ]

    def _on_layer(self) -> None:
        layer = self.layer.value
        source = None if layer is None else read(layer)
        self.axes.preset(layer)
        self.level.reset_choices()
        self._level_form.visible = source is not None and (source.is_lazy or layer.multiscale)
        self.level_button.enabled = layer is not None and layer.multiscale
        self.load_button.enabled = source is not None and source.is_lazy
        if source is None:
            self.about.say("")
        else:
            size = format_bytes(math.prod(source.pixels.shape) * source.pixels.dtype.itemsize)
            self.about.say(f"{size}, {'read on demand' if source.is_lazy else 'in memory'}.")
