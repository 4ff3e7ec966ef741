"""Questions about files."""

from collections.abc import Sequence
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QMessageBox, QWidget


def ask_for_file(parent: QWidget, title: str, name: str, *, replaces: bool = True) -> Path | None:
    """A file to write. The dialog adds the suffix before it asks about replacing."""
    suffix = Path(name).suffix[1:]
    dialog = QFileDialog(parent, title, filter=f"{suffix.upper()} (*.{suffix})")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setOption(QFileDialog.Option.DontConfirmOverwrite, not replaces)
    dialog.setDefaultSuffix(suffix)
    dialog.selectFile(name)
    path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    return path


def ask_for_folder(parent: QWidget, title: str) -> Path | None:
    folder = QFileDialog.getExistingDirectory(parent, title)
    return Path(folder) if folder else None


def may_write(parent: QWidget, paths: Sequence[Path]) -> bool:
    """Whether none of `paths` exists, or the user agrees to replace them."""
    existing = [path for path in paths if path.exists()]
    if not existing:
        return True
    more = f" and {len(existing) - 1:,} more" if len(existing) > 1 else ""
    buttons = QMessageBox.StandardButton
    question = QMessageBox(parent)
    question.setTextFormat(Qt.TextFormat.PlainText)
    question.setText(f"Replace {existing[0].name}{more}?")
    question.setStandardButtons(buttons.Yes | buttons.No)
    question.setDefaultButton(buttons.No)
    agreed = question.exec() == buttons.Yes
    question.deleteLater()
    return agreed
