"""Bounding boxes over all of an image's axes."""

from typing import NamedTuple

import numpy as np

from napari_cc_kernels import Region, Stats


class Boxes(NamedTuple):
    """Half-open boxes over all of a layer's axes. On a frame axis, a box is one step long."""

    ids: np.ndarray
    starts: np.ndarray
    stops: np.ndarray

    @classmethod
    def of(cls, table: Stats, axes: tuple[int, ...], ndim: int) -> "Boxes":
        starts, stops = np.empty((2, table.n_rows, ndim), np.int64)
        for place, axis in enumerate(axes):
            starts[:, axis] = table[f"bbox-{place}"]
            stops[:, axis] = table[f"bbox-{place + len(axes)}"]
        for place, axis in enumerate(axis for axis in range(ndim) if axis not in axes):
            starts[:, axis] = table[f"frame-{place}"]
            stops[:, axis] = starts[:, axis] + 1
        return cls(table["label"], starts, stops)

    def take(self, rows: np.ndarray) -> "Boxes":
        return Boxes(self.ids[rows], self.starts[rows], self.stops[rows])

    def sizes(self, axes: list[int]) -> np.ndarray:
        return (self.stops - self.starts)[:, axes].prod(axis=1)

    def in_slice(self, hidden: list[int], position: np.ndarray) -> "Boxes":
        """The boxes that reach `position` on the `hidden` axes, cut down to that slice."""
        reaches = ((self.starts <= position) & (position < self.stops))[:, hidden].all(axis=1)
        cut = self.take(np.flatnonzero(reaches))
        cut.starts[:, hidden], cut.stops[:, hidden] = position[hidden], position[hidden] + 1
        return cut

    def in_every_slice(self, hidden: list[int]) -> "Boxes":
        """One copy of each box for each slice that it spans: napari shows a shape in only one."""
        boxes = self
        for axis in hidden:
            lengths = boxes.sizes([axis])
            boxes = boxes.take(np.repeat(np.arange(len(lengths)), lengths))
            boxes.starts[:, axis] += np.arange(len(boxes.ids)) - (
                lengths.cumsum() - lengths
            ).repeat(lengths)
            boxes.stops[:, axis] = boxes.starts[:, axis] + 1
        return boxes

    def with_axis(self, axis: int | None) -> "Boxes":
        """With one more axis, of length 1."""
        if axis is None:
            return self
        return Boxes(
            self.ids, np.insert(self.starts, axis, 0, 1), np.insert(self.stops, axis, 1, 1)
        )

    def region(self, row: int) -> Region:
        return tuple(map(slice, self.starts[row].tolist(), self.stops[row].tolist()))
