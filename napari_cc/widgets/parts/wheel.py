"""The mouse wheel scrolls a panel, and never changes the setting that it passes over."""

from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtWidgets import QAbstractSpinBox, QComboBox, QTabBar, QWidget

_TURNED_BY_THE_WHEEL = (QAbstractSpinBox, QComboBox, QTabBar)


class WheelGuard(QObject):
    """Covers the controls that the panel has whenever it is shown, or the pointer enters it."""

    def __init__(self, panel: QWidget) -> None:
        super().__init__(panel)
        panel.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(watched, _TURNED_BY_THE_WHEEL):
            if event.type() == QEvent.Type.Wheel:
                event.ignore()  # so that it goes on to the scroll area
                return True
        elif event.type() in (QEvent.Type.Show, QEvent.Type.Enter):
            for control in watched.findChildren(QWidget):
                if isinstance(control, _TURNED_BY_THE_WHEEL):
                    control.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
                    control.installEventFilter(self)
        return False
