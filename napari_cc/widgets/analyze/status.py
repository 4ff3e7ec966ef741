"""The line that says what the panel's results are."""

from ...layers.outputs import Outputs


def status_of(shown: Outputs | None, settings_differ: bool) -> tuple[str, bool]:
    """The text, and whether it tells of a problem."""
    if shown is None:
        return "Choose an image and press Run.", False
    if shown.is_stale:
        changed = "the labels were edited" if shown.labels_edited else "the image has changed"
        return f"The figures are out of date: {changed}.", True
    result = shown.result
    kept, found = result.table.n_rows, result.found.table.n_rows
    text = f"{kept:,} object{'' if kept == 1 else 's'}"
    if kept < found:
        text += f" kept, {found - kept:,} removed"
    if shown.painted:
        text += " in the edited labels"
    elif result.threshold is not None:
        text += f", at a threshold of {result.threshold:.6g}"
    if settings_differ and not shown.painted:
        return f"{text}. Press Run to use the new settings.", True
    return f"{text}.", False
