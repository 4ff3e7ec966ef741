"""The Run button, with its progress and messages."""

from collections.abc import Callable

from magicgui.widgets import Container, ProgressBar, PushButton

from ...analysis.steps import Progress
from .forms import Message, row
from .worker import EXPLAINED, Worker


class RunControl(Container):
    """A Run button that becomes a progress bar with Cancel, and a line for messages."""

    def __init__(self, text: str, on_run: Callable[[], None]) -> None:
        self.run_button = PushButton(text=text)
        self.progress = ProgressBar(min=0, max=100)
        self.cancel_button = PushButton(text="Cancel")
        self.message, self.alert = Message(), Message()
        buttons = row(self.run_button, self.progress, self.cancel_button)
        super().__init__(widgets=[buttons, self.alert, self.message], labels=False)
        self.margins = (0, 0, 0, 0)
        self.worker = Worker(self.native)
        self.worker.busy_changed.connect(self._show_busy)
        self.worker.progressed.connect(self._show_progress)
        self.worker.failed.connect(self.complain)
        self.worker.failed_unseen.connect(self._show_alert)
        self.run_button.clicked.connect(lambda: on_run())
        self.cancel_button.clicked.connect(self.cancel)
        self._show_busy(False)
        self.alert.visible = False

    def attempt(self, action: Callable[[], None]) -> None:
        """Do `action`, or show the error that says why it cannot be done."""
        try:
            action()
        except EXPLAINED as error:
            self.complain(str(error))

    def complain(self, text: str) -> None:
        self.message.say(text, problem=True)

    def cancel(self) -> None:
        self.worker.cancel_first()
        self.message.say("Cancelled.")

    def _show_alert(self, text: str) -> None:
        self.alert.say(text, problem=True)
        self.alert.visible = True

    def _show_busy(self, busy: bool) -> None:
        if busy and self.progress.native.isHidden():  # the user has gone on to something new
            self.alert.visible = False
        self.run_button.visible = not busy
        self.progress.visible = self.cancel_button.visible = busy
        self.progress.value = 0

    def _show_progress(self, progress: Progress) -> None:
        self.progress.value = round(100 * progress.done)
        self.message.say(f"{progress.step}…")
