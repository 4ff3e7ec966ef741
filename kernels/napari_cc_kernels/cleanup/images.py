"""An image in memory, as the rules in `__init__.py` see it. `dask.ChunkedImage` is its twin."""

from types import ModuleType
from typing import NamedTuple

from .._arrays.axes import Layout
from .._base.pixels import as_pixels
from .._base.types import Array
from ..label.objects import Adjacency, Objects, components, label_kernels
from ..measure.by_id import LabelledObjects, measure_kernels, objects_by_id
from ..measure.reductions import Reduction
from .kernels import add_walls


class ImageInMemory(NamedTuple):
    image: Array
    flat: Array  # on the back end
    layout: Layout
    backend: ModuleType

    def components(self, adjacency: Adjacency) -> Objects:
        return components(self.image, self.layout, adjacency, self.backend, self.flat)

    def objects_by_id(self) -> LabelledObjects:
        return objects_by_id(self.image, self.layout, self.backend, self.flat)

    def mask_value(self) -> int | None:
        """The bits of the foreground's one value, or None if it may have several."""
        return label_kernels(self.backend).mask_value(as_pixels(self.flat), self.layout.grid)

    def walls(self, gaps: Objects, is_hole: Array) -> Array:
        """A row for each gap, with the minima of `add_walls` if it is a hole."""
        arguments = (as_pixels(self.flat), self.layout.grid, is_hole)
        return measure_kernels(self.backend).reduce_runs(
            gaps.runs, Reduction(add_walls, 0, 4), *arguments
        )
