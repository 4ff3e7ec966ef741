"""The Crop panel."""

from functools import partial

import napari
import numpy as np
from magicgui.widgets import CheckBox, ComboBox, PushButton, SpinBox
from napari.layers import Image, Labels, Layer, Shapes

from ..analysis.pixel_grid import letters_for
from ..analysis.source import Source
from ..analysis.steps import Progress, Steps
from ..analysis.tools import crops
from ..analysis.tools.crops import Crops, CropSettings
from ..analysis.tools.gallery import Gallery, gallery_of
from ..io.names import file_stem
from ..layers import crop_layers
from ..layers.drawn import patches_of
from ..layers.geometry import pixel_size, pixels_to_pixels, stretched
from ..layers.grids import grid_difference
from ..layers.results import Picture
from ..layers.source import read
from .parts.axes import AxesControl
from .parts.dialogs import ask_for_folder, may_write
from .parts.forms import Form, Message, device_box, row
from .parts.layer_choice import chosen, layer_box, on_new_layer
from .parts.panel import Job, Panel

_NO_REGIONS = "Add a Shapes layer and draw rectangles, or open a Labels layer."


class CropPanel(Panel):
    """Crop a layer to drawn shapes, or to every object of a Labels layer."""

    def __init__(self, viewer: "napari.viewer.Viewer") -> None:
        super().__init__(viewer, "Crop")
        self.layer = layer_box(self.viewer, (Image, Labels), "Layer", prefer=Image)
        self.regions = layer_box(self.viewer, (Shapes, Labels), "Crop to")
        self.hint = Message()
        self.pad = SpinBox(max=10_000, label="Padding", tooltip="Pixels to add on every side")
        self.one_slice = CheckBox(text="Only the slice it is drawn on")
        self.mask = CheckBox(
            text="Blank the outside", tooltip="Set all but the shape or object to 0"
        )
        self.resize = CheckBox(text="to")
        self.size = SpinBox(value=64, min=1, max=16_384, tooltip="Pixels on each side")
        self.interpolation = ComboBox(choices=["linear", "nearest"])
        self.per_page = ComboBox(choices=[("A montage", 100), ("A stack", 1)], label="Several as")
        self.axes = AxesControl(self.viewer, lambda: None)
        self.device = device_box()
        self.save_button = PushButton(text="Save as TIFF files…", tooltip="One for each crop")
        self._one_slice_row = row(self.one_slice, label="")
        self.form = Form(
            self.layer,
            self.regions,
            self.hint,
            self.pad,
            self._one_slice_row,
            row(self.mask, label=""),
            row(self.resize, self.size, self.interpolation, label="Resize"),
            self.per_page,
            self.axes,
            self.device,
        )
        self.extend([self.form, self.save_button, self.runner])
        self.native.layout().addStretch()

        self.save_button.clicked.connect(self._save)
        self.resize.changed.connect(self._show_settings)
        on_new_layer(self.layer, self._show_settings)
        on_new_layer(self.regions, self._on_regions)
        self._on_regions()
        self.runner.worker.prepare(
            lambda: [
                *crops.cropping_objects(
                    Source(np.eye(2, dtype="u1")), np.eye(2, dtype="i4"), (0, 1), CropSettings()
                )
            ]
        )

    def job(self) -> Job:
        layer, steps = chosen(self.layer), self._cropping()
        show = partial(self._show, layer, self.resize.value)
        return Job([layer, self.regions.value], _laying_out(steps, self.per_page.value), show)

    def _cropping(self) -> Steps[Crops]:
        layer, regions = chosen(self.layer), self.regions.value
        size = self.size.value if self.resize.value else None
        settings = CropSettings(
            self.pad.value, self.mask.value, size, self.interpolation.value, self.device.value
        )
        if regions is None:
            raise ValueError(_NO_REGIONS)
        if isinstance(regions, Shapes):
            patches = patches_of(self.viewer, regions, layer, through=not self.one_slice.value)
            return crops.cropping_patches(read(layer), patches, settings)
        if regions.ndim > layer.ndim:
            raise ValueError(f"{regions.name} has more axes than {layer.name}.")
        matrix = pixels_to_pixels(layer, regions) if grid_difference(layer, regions) else None
        return _cropping_objects(read(layer), read(regions), matrix, self.axes.checked(), settings)

    def _show(self, source: Layer, resized: bool, outcome: tuple[Crops, Gallery | None]) -> None:
        cropped, gallery = outcome
        if gallery is None:
            picture = Picture(cropped.pixels[0], cropped.segmented, rgb=cropped.rgb)
            placement = stretched(source, cropped.boxes.starts[0], cropped.stretch(0))
            self.add_result(source, "crop", picture, placement)
            return
        placement = crop_layers.beside(source, resized=resized)
        layer = self.add_result(
            source, "crops", Picture(gallery.pages, cropped.segmented, rgb=cropped.rgb), placement
        )
        options = placement | {"name": f"{source.name} crop names"}
        self.results.show(
            source, crop_layers.names_layer(gallery, cropped.names, layer.ndim, options)
        )
        crop_layers.show_first_page(self.viewer, layer)
        self.runner.message.say(f"Added {layer.name}, with {len(cropped.names):,} crops.")

    def _save(self) -> None:
        def job() -> Job:
            layer = chosen(self.layer)
            return Job([layer, self.regions.value], self._cropping(), partial(self._write, layer))

        self.start(job)

    def _write(self, layer: Layer, cropped: Crops) -> None:
        self.runner.message.say("")
        if folder := ask_for_folder(self.native, "Save the crops in"):
            paths = crops.paths_for(cropped, folder, file_stem(layer.name))
            if may_write(self.native, paths):
                source = read(layer, self.viewer)
                axes = (source.axes or ())[-3:] or (layer.ndim - 1,)
                size, letters = pixel_size(layer, axes), letters_for(source, axes, None)
                if size.unit is None:  # a plane may have a pixel size although its stack has none
                    axes, size = axes[-2:], pixel_size(layer, axes[-2:])
                steps = {letters[a]: step for a, step in zip(axes, size.spacing, strict=True)}
                saving = crops.saving(cropped, paths, letters, steps, size.unit)
                self.runner.worker.write(saving, self.runner.message.say)

    def _on_regions(self) -> None:
        self.axes.preset(self.regions.value if isinstance(self.regions.value, Labels) else None)
        self._show_settings()

    def _show_settings(self) -> None:
        layer, regions = self.layer.value, self.regions.value
        unused = [self._one_slice_row] if isinstance(regions, Labels) else [self.pad, self.axes]
        flat = layer is None or layer.ndim == 2
        self.form.hide_only(*unused, *[self._one_slice_row] * flat)
        each = "object" if isinstance(regions, Labels) else "shape"
        self.hint.say(_NO_REGIONS if regions is None else f"One crop for each {each}.")
        self.size.enabled = self.interpolation.enabled = self.resize.value
        self.interpolation.visible = not isinstance(layer, Labels)


def _cropping_objects(
    source: Source,
    labels: Source,
    matrix: np.ndarray | None,
    axes: tuple[int, ...],
    settings: CropSettings,
) -> Steps[Crops]:
    ids = labels.pixels
    if matrix is not None:
        yield Progress("Matching the labels to the image", 0)
        ids = crops.regridded(ids, matrix, source.shape[-ids.ndim :])
    return (yield from crops.cropping_objects(source, ids, axes, settings))


def _laying_out(steps: Steps[Crops], per_page: int) -> Steps[tuple[Crops, Gallery | None]]:
    cropped = yield from steps
    yield Progress("Laying out", 0.9)
    return cropped, gallery_of(cropped, per_page) if len(cropped.pixels) > 1 else None
