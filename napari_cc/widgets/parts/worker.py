"""Run one job at a time off the GUI thread."""

import logging
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

from qtpy.QtCore import QObject, Qt, QTimer, Signal

from napari_cc_kernels import GpuError, watching

from ...analysis.steps import Progress, Steps
from .closing import finish_before_closing

#: Errors whose text is written for users. Any other is a fault, and its traceback is logged.
EXPLAINED = (ValueError, TypeError, MemoryError, OverflowError, OSError, GpuError)
_log = logging.getLogger("napari_cc")


@dataclass(eq=False)
class _Task:
    steps: Steps[Any]
    on_done: Callable[[Any], object]
    is_write: bool = False
    is_cancelled: bool = False

    def cancel(self) -> None:
        self.is_cancelled = True


class Worker(QObject):
    """Starting a job cancels the one before, unless that writes files: it then waits its turn.

    Nothing is heard again from a cancelled job.
    """

    progressed = Signal(Progress)
    failed = Signal(str)
    #: For a failed write, if a job that waits for it is about to say something else.
    failed_unseen = Signal(str)
    busy_changed = Signal(bool)
    _posted = Signal(object, object)

    def __init__(self, parent: QObject | None = None, *, beside: "Worker | None" = None) -> None:
        """A worker `beside` another shares its thread, so that their jobs take turns."""
        super().__init__(parent)
        self._tasks: list[_Task] = []
        self._thread: ThreadPoolExecutor = (
            beside._thread if beside else ThreadPoolExecutor(1, "napari-cc-widget")
        )
        self._next: Callable[[], None] | None = None
        self._posted.connect(self._receive, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return bool(self._tasks)

    def start(self, steps: Steps[Any], on_done: Callable[[Any], object]) -> None:
        """Run `steps` in the background, then `on_done(result)` on the GUI thread."""
        task = _Task(steps, on_done)
        self._keep([each for each in self._tasks if each.is_write] + [task])
        self._thread.submit(self._run, task)

    def write(self, steps: Steps[Any], on_done: Callable[[Any], object]) -> None:
        """As `start`, for a job that only the user may cancel. It outlives its panel."""
        task = _Task(steps, on_done, is_write=True)
        self._keep([*self._tasks, task])
        finish_before_closing(self.parent(), self._thread.submit(self._run, task), task.cancel)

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
        """The job stops after its current step, or chunk. Writes go on."""
        self._keep([each for each in self._tasks if each.is_write])

    def cancel_first(self) -> None:
        """Stop whichever job is running, as the user asks. Those that wait for it then start."""
        self._keep(self._tasks[1:])

    def _keep(self, tasks: list[_Task]) -> None:
        """Cancel all others."""
        for task in {*self._tasks} - {*tasks}:
            task.cancel()
        self._tasks = tasks
        self.busy_changed.emit(self.busy)

    def _run(self, task: _Task) -> None:
        def post(action: Callable[..., None], *arguments: object) -> bool:
            try:
                self._posted.emit(task, partial(action, *arguments))
            except RuntimeError:  # Qt has deleted us: the panel is closed
                task.is_cancelled |= not task.is_write
                return False
            return True

        progress = Progress("", 0)

        def watch(done: float) -> None:
            """Dask's passes are steps within a step."""
            nonlocal progress
            if task.is_cancelled:
                raise CancelledError
            if round(done, 2) != progress.done:
                progress = progress._replace(done=round(done, 2))
                post(self._report, progress)

        try:
            with watching(watch):
                while not task.is_cancelled:
                    progress = next(task.steps)
                    post(self._report, progress)
            raise CancelledError
        except CancelledError:
            task.steps.close()  # which removes any draft
            post(self._finish, task, lambda: None)
        except StopIteration as stop:
            post(self._finish, task, partial(task.on_done, stop.value))
        except Exception as error:
            if not post(self._fail, task, explain(error)) and task.is_write:
                _log.error("Could not save: %s", error)

    def _receive(self, task: _Task, action: Callable[[], None]) -> None:
        if task in self._tasks:
            action()

    def _report(self, progress: Progress) -> None:
        self.progressed.emit(progress)

    def _finish(self, task: _Task, then: Callable[[], object]) -> None:
        self._keep([each for each in self._tasks if each is not task])
        then()  # which may start the next job
        self.when_idle(self._next or _nothing)

    def _fail(self, task: _Task, message: str) -> None:
        if task.is_write and len(self._tasks) > 1:
            self.failed_unseen.emit(message)
        self._finish(task, lambda: self.failed.emit(message))


def _nothing() -> None:
    pass


def explain(error: Exception) -> str:
    """An error as a plain message."""
    if isinstance(error, EXPLAINED) and str(error):
        return str(error)
    _log.error("A job failed", exc_info=error)
    return f"Unexpected {type(error).__name__}: {error}"
