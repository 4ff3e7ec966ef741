"""All that is used of napari's private interface. pyproject.toml bounds its version for this."""

from napari.layers import Labels, Layer


def was_painted(layer: Layer) -> bool:
    """Only its history shows that a layer was painted on before we began to listen."""
    return isinstance(layer, Labels) and len(layer._undo_history) > 0


def undone_steps(layer: Layer) -> int:
    """napari has no event for undo and redo: they only move a step in the history, and redraw."""
    return len(layer._redo_history) if isinstance(layer, Labels) else 0
