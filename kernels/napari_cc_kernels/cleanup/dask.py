"""A chunked image, as the rules in `__init__.py` see it. Finding anything takes a pass."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import dask.array as da
import numpy as np

from .._arrays.axes import Layout
from .._arrays.kinds import library_of, to_host
from .._base.regions import Surroundings
from .._base.types import Array
from .._dask.blocks import gather_chunks
from .._dask.two_pass import SecondPass, in_two_passes
from ..label.dask import ChunkedObjects, Finder, chunked_components
from ..label.objects import Adjacency, Objects
from ..measure.dask import ChunkedLabels, chunked_objects_by_id
from .images import ImageInMemory


class ChunkedImage(NamedTuple):
    image: da.Array
    layout: Layout
    device: str

    def components(self, adjacency: Adjacency) -> ChunkedObjects:
        return chunked_components(self.image, self.layout, adjacency, self.device)

    def objects_by_id(self) -> ChunkedLabels:
        return chunked_objects_by_id(self.image, self.layout, self.device)

    def mask_value(self) -> None:
        """Finding out would take a pass, as `walls` does."""

    def walls(self, gaps: ChunkedObjects, is_hole: np.ndarray) -> np.ndarray:
        reach = dict.fromkeys(self.layout.spatial, 1)
        shares = gather_chunks(partial(_walls, gaps.finder), self.image, reach=reach)
        if sum(map(len, shares)) != len(gaps.owners):
            raise ValueError("the image has changed since its objects were found")
        walls = gaps.merged(np.concatenate(shares).T, np.minimum)
        return np.ascontiguousarray(np.where(is_hole, walls, np.inf).T)

    def apply(self, rule: Callable[["ChunkedImage"], SecondPass], dtype: np.dtype) -> da.Array:
        return in_two_passes(self.image, partial(rule, self), dtype)


def _walls(finder: Finder, around: Surroundings, block: Array) -> np.ndarray:
    """With the halo as foreground, the gaps are the chunk's own. Walls may lie in the halo."""

    def work(gaps: Objects) -> np.ndarray:
        layout, backend = gaps.layout, gaps.backend
        image = ImageInMemory(block, layout.flatten(block, backend), layout, backend)
        return to_host(image.walls(gaps, library_of(backend).ones(gaps.total, bool)))

    return finder.on_pieces(work, around.without_halo(block, 1))
