"""Open a file or one of its scenes, with all that it says about itself."""

from collections.abc import Callable
from pathlib import Path

from magicgui.widgets import ComboBox, Container, PushButton
from napari.components import ViewerModel
from qtpy.QtWidgets import QFileDialog

from ...io.formats.ome_zarr import MARKERS
from ...io.reader import read_scene
from ...layers.opening import add_image_file
from ...layers.origin import Origin, origin_of
from ..parts.forms import Form, row


class FileRow(Container):
    """The choice of a layer, an Open button, and a choice of scene if its file has several."""

    def __init__(
        self, viewer: ViewerModel, layer: ComboBox, attempt: Callable[[Callable[[], None]], None]
    ) -> None:
        self._viewer, self._layer = viewer, layer
        self.open_button = PushButton(text="Open…", tooltip="For an OME-Zarr store, its zarr.json")
        self.open_button.max_width = 64
        self.scene = ComboBox(choices=self._scenes, label="Scene")
        self.scene.tooltip = (
            "The file holds several images. The napari-cc command analyses them all."
        )
        self._form = Form(row(layer, self.open_button, label=layer.label), self.scene)
        super().__init__(widgets=[self._form], labels=False)
        self.margins = (0, 0, 0, 0)
        self.open_button.clicked.connect(lambda: attempt(self._ask))
        self.scene.changed.connect(lambda: attempt(self._open_scene))

    def fit_to_layer(self) -> None:
        origin = self._origin()
        with self.scene.changed.blocked():
            self.scene.reset_choices()
            self.scene.value = origin.image.scene if origin else 0
        self._form.hide_only(*[self.scene] * (len(self.scene.choices) < 2))

    def open(self, path: Path, scene: int = 0) -> None:
        image = read_scene(path.parent if path.name in MARKERS else path, scene)
        self._layer.value = add_image_file(self._viewer, image)

    def _origin(self) -> Origin | None:
        return self._layer.value and origin_of(self._layer.value)

    def _scenes(self, _: object) -> list[tuple[str, int]]:
        names = origin.image.scenes if (origin := self._origin()) else ("",)
        return [
            (f"{number + 1} of {len(names)}: {name}", number) for number, name in enumerate(names)
        ]

    def _ask(self) -> None:
        if name := QFileDialog.getOpenFileName(self.native, "Open an image")[0]:
            self.open(Path(name))

    def _open_scene(self) -> None:
        if (origin := self._origin()) and self.scene.value != origin.image.scene:
            self.open(origin.image.path, self.scene.value)
