"""Join labels that the user has painted on with the objects that filters had taken out of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_cc_kernels import Stats, measure, paint_rows, to_host

from .result import Result, kept_rows, key_columns


def with_removed_objects(
    labels: np.ndarray, earlier: Result, deleted: Sequence[Any]
) -> tuple[np.ndarray, list[Any]]:
    """A copy of `labels` with those objects back wherever there is room, and `deleted` to match.

    A removed object whose id has since been painted with gets a new one, so that neither is lost.
    """
    before, axes = earlier.found, earlier.axes
    is_removed = ~kept_rows(before, earlier.recipe)
    if not is_removed.any():
        return labels.copy(), list(deleted)
    painted = measure(labels, properties=(), axes=axes, device="cpu")
    painted_keys = {*_keys(painted)}
    new_ids = {*painted["label"].tolist()} - {*earlier.table["label"].tolist()}
    unused = max(painted.max_label, before.table.max_label) + 1
    ids = before.table["label"] * is_removed
    renamed: dict[Any, Any] = {}
    fresh: dict[int, int] = {}
    for row, key in zip(
        np.flatnonzero(is_removed), _keys(before.table.take(is_removed)), strict=True
    ):
        if key in painted_keys or key[0] in new_ids:
            ids[row] = fresh.setdefault(key[0], unused + len(fresh))
            renamed |= {key[0]: fresh[key[0]], key: (fresh[key[0]], *key[1:])}
    fits = unused + len(fresh) - 1 <= np.iinfo(labels.dtype).max
    dtype = labels.dtype if fits else np.dtype(np.int64)
    removed = paint_rows(to_host(before.labels), ids.astype(dtype), axes, "cpu")
    everything = np.where(labels, labels.astype(dtype, copy=False), removed)
    return everything, [renamed.get(each, each) for each in deleted]


def _keys(table: Stats) -> list[tuple[int, ...]]:
    return list(zip(*(table[name].tolist() for name in key_columns(table)), strict=True))
