"""What all panels share: a job on some layers runs in the background, or fails with a message."""

import contextlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from magicgui.widgets import Container
from napari.components import ViewerModel
from napari.layers import Layer
from qtpy.QtWidgets import QOpenGLWidget

from ...analysis.steps import Steps
from ...analysis.viewing import viewable
from ...layers.edits import EditWatcher
from ...layers.geometry import placement_of
from ...layers.napari_internals import compile_label_colours
from ...layers.opening import well_read
from ...layers.results import Picture, ResultLayers, looks_like
from ...layers.source import forget_cached_chunks, unwrapped
from .layer_choice import layer_boxes_in
from .run import RunControl
from .wheel import WheelGuard


class Job(NamedTuple):
    inputs: Sequence[Layer]
    steps: Steps[Any]
    #: Gets the steps' outcome, on the GUI thread.
    on_done: Callable[[Any], object]


class Panel(Container):
    def __init__(self, viewer: ViewerModel, run_text: str) -> None:
        super().__init__(labels=False)
        self.viewer = unwrapped(viewer)
        self.results = ResultLayers(self.viewer)
        self.runner = RunControl(run_text, self.run)
        self.runner.worker.busy_changed.connect(self._on_busy)
        self._watchers: list[EditWatcher] = []
        self.runner.worker.prepare(compile_label_colours)
        WheelGuard(self.native)
        self.viewer.layers.events.removing.connect(self._make_canvas_current)

    def job(self) -> Job:
        """What the main button does. Raises ValueError if the controls do not say."""
        raise NotImplementedError

    def run(self) -> None:
        """Do what the main button does, in the background."""
        self.start(self.job)

    def start(self, make_job: Callable[[], Job]) -> None:
        self.runner.attempt(lambda: self._start(make_job))

    def open_as_stored(self) -> None:
        """Wherever napari has misread the file of a chosen layer, choose a layer that is right."""
        for box in layer_boxes_in(self):
            if (
                box.value is not None
                and (layer := well_read(box.value, self.viewer)) is not box.value
            ):
                box.value = layer

    def _start(self, make_job: Callable[[], Job]) -> None:
        self.open_as_stored()
        job = make_job()
        self._stop_watching()
        forget_cached_chunks(job.inputs)
        self.runner.worker.start(_with_pictures_ready(job.steps), partial(self._finish, job))
        self._watchers = [
            EditWatcher(each, partial(self._abandon, each), moves=True) for each in job.inputs
        ]

    def add_result(
        self, source: Layer, suffix: str, picture: Picture, placement: dict[str, Any] | None = None
    ) -> Layer:
        """Show `picture` as a layer, by default lying on `source`."""
        options = (placement or placement_of(source)) | {"name": f"{source.name} {suffix}"}
        layer = self.results.show(source, looks_like(source, picture, options))
        self.runner.message.say(f"Added {layer.name}.")
        return layer

    def _finish(self, job: Job, outcome: object) -> None:
        self._stop_watching()
        gone = [layer.name for layer in job.inputs if layer not in self.viewer.layers]
        if gone:
            self.runner.complain(f"{gone[0]} was removed during the run.")
        else:
            job.on_done(outcome)

    def _abandon(self, layer: Layer) -> None:
        """A job reads its layers' own arrays and geometry, so a change would make it wrong."""
        self._stop_watching()
        self.runner.worker.cancel()
        self.runner.complain(f"{layer.name} changed during the run. Please run again.")

    def _make_canvas_current(self) -> None:
        """napari 0.10 frees a removed layer's OpenGL objects in whichever context is current.

        In the wrong one that can crash the next draw, and panels remove layers all the time.
        """
        with contextlib.suppress(RuntimeError):  # Qt has deleted the panel
            root = self.native
            while root.parentWidget() is not None:
                root = root.parentWidget()
            for canvas in root.findChildren(QOpenGLWidget):
                canvas.makeCurrent()

    def _on_busy(self, busy: bool) -> None:
        if not busy:
            self._stop_watching()

    def _stop_watching(self) -> None:
        while self._watchers:
            self._watchers.pop().close()


def _with_pictures_ready(steps: Steps[Any]) -> Steps[Any]:
    outcome = yield from steps
    if not isinstance(outcome, Picture):
        return outcome
    return outcome._replace(data=viewable(outcome.data, outcome.rgb))
