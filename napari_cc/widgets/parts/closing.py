"""Keep the window from closing, and napari from quitting, while a file is being written."""

from collections.abc import Callable
from concurrent.futures import Future, wait

from qtpy.QtCore import QEvent, QObject, QTimer
from qtpy.QtWidgets import QApplication, QProgressDialog, QWidget


def finish_before_closing(widget: QWidget, write: Future[None], cancel: Callable[[], None]) -> None:
    """Once Python is exiting, Dask and Zarr can start no more work, so waiting then is too late."""
    root = widget
    while root.parentWidget() is not None:
        root = root.parentWidget()
    root.installEventFilter(_Guard(write, cancel))


class _Guard(QObject):
    """It belongs to the application, and so outlives the panel. It goes when the write is over."""

    def __init__(self, write: Future[None], cancel: Callable[[], None]) -> None:
        super().__init__(QApplication.instance())
        self._write, self._cancel = write, cancel
        self._dialog: QProgressDialog | None = None
        timer = QTimer(self)
        timer.timeout.connect(self._check)
        timer.start(50)
        QApplication.instance().aboutToQuit.connect(self._wait)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.Close or self._dialog is not None or self._write.done():
            return False
        # If code closes the window, napari has begun to take it down, and must get no more events.
        if event.spontaneous():
            self._dialog = QProgressDialog("Finishing the save first…", "Cancel the save", 0, 0)
            self._dialog.exec()
            if self._dialog.wasCanceled():
                self._cancel()
        self._wait()
        self._dialog = None
        return False

    def _wait(self) -> None:
        wait([self._write])

    def _check(self) -> None:
        if self._write.done() and self._dialog is not None:
            self._dialog.accept()
        elif self._write.done():
            self.deleteLater()
