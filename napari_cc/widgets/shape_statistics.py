"""A live table of the sum, mean and standard deviation inside each shape."""

from magicgui.widgets import ComboBox, Container
from napari.components import ViewerModel
from napari.layers import Shapes

from napari_cc_kernels import Stats

from ..analysis.source import Source
from ..analysis.steps import Progress, Steps
from ..analysis.tools.patches import Patch, as_table, statistics
from ..layers.drawn import patches_of
from ..layers.edits import EditWatcher
from ..layers.geometry import PLACEMENT
from ..layers.source import read
from .parts.forms import Form, Message
from .parts.layer_choice import LayerEvents, layer_box, on_new_layer
from .parts.table_view import TableView
from .parts.worker import Worker


class ShapeStatistics(Container):
    def __init__(self, viewer: ViewerModel, image: ComboBox) -> None:
        self.shapes = layer_box(viewer, (Shapes,), "Measure in", none="No shapes")
        self.note, self.table = Message(), TableView()
        super().__init__(widgets=[Form(self.shapes), self.note], labels=False)
        self.margins = (0, 0, 0, 0)
        self.native.layout().addWidget(self.table, stretch=1)
        self.worker = Worker(self.native)
        self._viewer, self._image = viewer, image
        self._known: dict[str, list] = {}
        self._asked: object = None
        self._watcher: EditWatcher | None = None
        # A drag gives no event of its own, only redraws.
        self._events = [
            LayerEvents(self.shapes, ("set_data", "data", *PLACEMENT), self._refresh),
            LayerEvents(image, PLACEMENT, self._refresh),
        ]
        viewer.dims.events.point.connect(self._refresh)
        self.worker.failed.connect(self._fail)
        on_new_layer(self.shapes, self._forget)
        on_new_layer(image, self._on_image)
        self._on_image()

    def _on_image(self) -> None:
        if self._watcher is not None:
            self._watcher.close()
        self._watcher = self._image.value and EditWatcher(self._image.value, self._forget)
        self._forget()

    def _forget(self) -> None:
        self.worker.cancel()
        self._known, self._asked = {}, None
        self.table.show_table(None)
        self.note.say("Choose a Shapes layer to see the figures inside its shapes, live.")
        self._refresh()

    def _refresh(self) -> None:
        self.worker.when_idle(self._measure)

    def _measure(self) -> None:
        image, shapes, layers = self._image.value, self.shapes.value, self._viewer.layers
        if image not in layers or shapes not in layers:
            return
        patches = patches_of(self._viewer, shapes, image, through=False)
        if patches != self._asked:
            self._asked = patches
            self.worker.start(_measuring(read(image), patches, self._known), self._show)

    def _show(self, outcome: tuple[Stats, dict]) -> None:
        table, self._known = outcome
        self.note.say("" if self._asked else "Draw a rectangle.")
        self.table.show_table(table)

    def _fail(self, message: str) -> None:
        self.table.show_table(None)
        self.note.say(message, problem=True)


def _measuring(source: Source, patches: list[Patch], known: dict) -> Steps[tuple[Stats, dict]]:
    rows = {}
    for patch in patches:
        key = repr(patch)  # slices cannot be hashed before Python 3.12
        if key not in known:
            yield Progress("Measuring", 0)
        rows[key] = known.get(key) or statistics(source, patch)
    return as_table(patches, list(rows.values()), source.rgb), rows
