"""All that is used of napari's private interface. pyproject.toml bounds its version for this."""

import numba
import numpy as np
from napari.layers import Labels, Layer
from napari.utils.colormaps import _accelerated_cmap


def was_painted(layer: Layer) -> bool:
    """Only its history shows that a layer was painted on before we began to listen."""
    return isinstance(layer, Labels) and len(layer._undo_history) > 0


def undone_steps(layer: Layer) -> int:
    """napari has no event for undo and redo: they only move a step in the history, and redraw."""
    return len(layer._redo_history) if isinstance(layer, Labels) else 0


def compile_label_colours() -> None:
    """napari would compile this on the GUI thread, for the first layer of 32-bit labels.

    It is only compiled here. Running it beside the GUI thread's own call could abort the process.
    """
    colouring = _accelerated_cmap._zero_preserving_modulo_inner_loop
    for shape in [(2,), (2, 2)]:
        arguments = (np.zeros(shape, np.int32), 1, 0, np.zeros(shape, np.uint8))
        colouring.compile(tuple(map(numba.typeof, arguments)))
