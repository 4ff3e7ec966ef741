"""A tick box that keeps a preview of the visible slice up to date."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from magicgui.widgets import CheckBox, Container
from napari.components import ViewerModel
from napari.layers import Layer
from napari.utils.events import Event
from qtpy.QtCore import QEvent, QObject

from napari_cc_kernels import Region, Surroundings

from ...analysis.source import Source
from ...analysis.steps import Progress, Steps, one_step
from ...layers.edits import EditWatcher
from ...layers.preview import PreviewLayer, visible_region
from ...layers.results import Picture
from ...layers.source import read
from .forms import Message
from .worker import EXPLAINED, Worker

_MOST_PIXELS = 2**27


class Preview(NamedTuple):
    layer: Layer
    #: Runs in the background, on a part of the layer.
    compute: Callable[[Source], Steps[Picture]]
    #: How far along each axis a pixel can affect the result.
    reach: Mapping[int, float]
    wraps: bool = False
    note: str = ""


def at_once(compute: Callable[[Source], Picture]) -> Callable[[Source], Steps[Picture]]:
    return lambda part: one_step("Previewing", partial(compute, part))


class LivePreview(Container):
    """The preview appears at the first `refresh`, and goes at `clear` or when the panel closes."""

    def __init__(
        self, viewer: ViewerModel, describe: Callable[[], Preview], beside: Worker | None = None
    ) -> None:
        self.box = CheckBox(value=True, text="Preview the visible slice as I change settings")
        self.note = Message()
        super().__init__(widgets=[self.box, self.note], labels=False)
        self.margins = (0, 0, 0, 0)
        self.output = PreviewLayer(viewer)
        self.worker = Worker(self.native, beside=beside)
        self._viewer, self._describe = viewer, describe
        self._following: tuple[Layer, Region | None, EditWatcher] | None = None
        self.native.installEventFilter(_OnHide(self.native, self.clear))
        self.worker.failed.connect(self._give_up)
        self.box.changed.connect(self.refresh)
        for name in ("point", "order", "ndisplay"):
            getattr(viewer.dims.events, name).connect(self._on_view)
        viewer.scene.camera.events.center.connect(self._on_view)
        viewer.layers.events.removed.connect(self._on_removed)
        self.note.visible = False

    def refresh(self) -> None:
        if not (self.box.value and self.native.isVisible()):
            self.clear()
            return
        try:
            preview = self._describe()
        except EXPLAINED as error:
            self._give_up(str(error))
            return
        if preview.layer not in self._viewer.layers:  # its removal is under way
            return
        source, region = read(preview.layer), visible_region(self._viewer, preview.layer)
        self._follow(preview.layer, region)
        if region is None:
            self.worker.cancel()
            return
        around = Surroundings.of(region, source.shape, preview.reach, preview.wraps)
        if around.size > _MOST_PIXELS:
            self._give_up("this slice depends on too much of the image.")
            return
        steps = _computing(preview.compute, source, around)
        self.worker.start(steps, partial(self._show, preview, region))

    def keep_up(self) -> None:
        """Refresh the preview if there is one."""
        if self._following is not None:
            self.refresh()

    def clear(self) -> None:
        self.worker.cancel()
        self._follow(None, None)
        self.output.remove()
        self.note.visible = False

    def _show(self, preview: Preview, region: Region, picture: Picture) -> None:
        self.note.say(preview.note)
        self.note.visible = bool(preview.note)
        self.output.show(preview.layer, region, picture)

    def _give_up(self, reason: str) -> None:
        self.clear()
        self.note.say(f"No preview: {reason}", problem=True)
        self.note.visible = True

    def _follow(self, layer: Layer | None, region: Region | None) -> None:
        if self._following is not None:
            self._following[2].close()
        self._following = layer and (layer, region, EditWatcher(layer, self.refresh))

    def _on_view(self) -> None:
        if self._following is not None:
            layer, region, _ = self._following
            if layer in self._viewer.layers and visible_region(self._viewer, layer) != region:
                self.refresh()

    def _on_removed(self, event: Event) -> None:
        if event.value is self.output.layer:
            self.box.value = False
        elif self._following is not None and event.value is self._following[0]:
            self.clear()


def _computing(
    compute: Callable[[Source], Steps[Picture]], source: Source, around: Surroundings
) -> Steps[Picture]:
    yield Progress("Reading", 0)
    part = source.part(around.outer)
    picture = yield from compute(part)
    return picture._replace(data=picture.data[around.inner].copy())


class _OnHide(QObject):
    def __init__(self, parent: QObject, action: Callable[[], None]) -> None:
        super().__init__(parent)
        self._action = action

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Hide and not event.spontaneous():
            self._action()
        return False
