"""Run one job at a time off the GUI thread."""

import logging
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from typing import Any

from qtpy.QtCore import QObject, Qt, QTimer, Signal

from napari_cc_kernels import GpuError, watching

from ...analysis.steps import Progress, Steps

#: Errors whose text is written for users. Any other is a fault, and its traceback is logged.
EXPLAINED = (ValueError, TypeError, MemoryError, OverflowError, OSError, GpuError)


class Worker(QObject):
    """Starting a job cancels the one before. Nothing is heard again from a cancelled job."""

    progressed = Signal(Progress)
    failed = Signal(str)
    busy_changed = Signal(bool)
    _posted = Signal(int, object)

    def __init__(self, parent: QObject | None = None, *, beside: "Worker | None" = None) -> None:
        """A worker `beside` another shares its thread, so that their jobs take turns."""
        super().__init__(parent)
        self.busy = False
        self._generation = 0
        self._thread: ThreadPoolExecutor = (
            beside._thread if beside else ThreadPoolExecutor(1, "napari-cc-widget")
        )
        self._next: Callable[[], None] | None = None
        self._posted.connect(self._receive, Qt.ConnectionType.QueuedConnection)

    def start(self, steps: Steps[Any], on_done: Callable[[Any], None]) -> None:
        """Run `steps` in the background, then `on_done(result)` on the GUI thread."""
        self._generation += 1
        self._set_busy(True)
        self._thread.submit(self._run, self._generation, steps, on_done)

    def when_idle(self, action: Callable[[], None]) -> None:
        """Call `action` now, or after the current job. Of several that wait, only the last counts.

        Jobs started this way keep finishing during a drag, where each would cancel the one before.
        """
        self._next = action if self.busy else None
        if not self.busy:
            action()

    def post(self, action: Callable[[], None]) -> None:
        """Call `action` after the events that are waiting, unless the panel has gone by then."""
        timer = QTimer(self, singleShot=True)
        timer.timeout.connect(action)
        timer.timeout.connect(timer.deleteLater)
        timer.start(0)

    def prepare(self, work: Callable[[], object]) -> None:
        """Do `work`, such as compiling kernels, ahead of the first job."""
        self._thread.submit(work)

    def cancel(self) -> None:
        """The job stops after its current step, or chunk."""
        self._generation += 1
        self._set_busy(False)

    def _run(self, generation: int, steps: Steps[Any], on_done: Callable[[Any], None]) -> None:
        def post(action: Callable[..., None], *arguments: object) -> None:
            try:
                self._posted.emit(generation, partial(action, *arguments))
            except RuntimeError:  # Qt has deleted us: the window is closed
                self._generation += 1

        progress = Progress("", 0)

        def watch(done: float) -> None:
            """Dask's passes are steps within a step."""
            nonlocal progress
            if generation != self._generation:
                raise CancelledError
            if round(done, 2) != progress.done:
                progress = progress._replace(done=round(done, 2))
                post(self._report, progress)

        try:
            with watching(watch):
                while generation == self._generation:
                    progress = next(steps)
                    post(self._report, progress)
        except CancelledError:
            pass
        except StopIteration as stop:
            post(self._finish, on_done, stop.value)
        except Exception as error:
            post(self._fail, explain(error))

    def _receive(self, generation: int, action: Callable[[], None]) -> None:
        if generation == self._generation:
            action()

    def _report(self, progress: Progress) -> None:
        self.progressed.emit(progress)

    def _finish(self, on_done: Callable[[Any], None], result: object) -> None:
        self._set_busy(False)  # first, since `on_done` may start the next job
        on_done(result)
        self.when_idle(self._next or _nothing)

    def _fail(self, message: str) -> None:
        self._set_busy(False)
        self.failed.emit(message)
        self.when_idle(self._next or _nothing)

    def _set_busy(self, busy: bool) -> None:
        self.busy = busy
        self.busy_changed.emit(busy)


def _nothing() -> None:
    pass


def explain(error: Exception) -> str:
    """An error as a plain message."""
    if isinstance(error, EXPLAINED) and str(error):
        return str(error)
    logging.getLogger("napari_cc").error("A job failed", exc_info=error)
    return f"Unexpected {type(error).__name__}: {error}"
