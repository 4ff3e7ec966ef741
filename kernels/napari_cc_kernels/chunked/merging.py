"""Each chunk's figures, and how those of one object's parts add up."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..calling.axes import Layout
from ..common import memory
from ..common.regions import Region
from ..tables.columns import full_table
from ..tables.figures import Figures, whole_sums
from ..tables.request import Request
from ..tables.stats import Stats, numbered

#: Arrays whose last axis has a place for each object of a chunk, or of all chunks.
Part = dict[Any, np.ndarray]


def part_of(figures: Figures, request: Request, region: Region, whole: Layout) -> Part:
    """What `Merged` needs of a block's figures, in the coordinates of the `whole` array."""
    basics, area, wanted = figures.basics, figures.area, request.properties
    corner = np.array([part.start for part in region])[:, None]
    first = np.unravel_index(figures.first, figures.layout.lengths(_order(whole)))
    first = first + corner[list(_order(whole))]
    offset = corner[list(whole.spatial)]
    centres = np.array([basics[f"centroid-{axis}"] for axis in range(figures.ndim)])
    part: Part = {
        "label": basics["label"].astype(np.uint64),
        "first": np.ravel_multi_index(first, whole.lengths(_order(whole))),
        "area": area,
        "positions": np.rint(centres * area).astype(np.int64) + offset * area,
        "bounds": figures.bounds + offset,
    }
    if wanted & {"axis_major_length", "axis_minor_length", "eccentricity", "orientation"}:
        part["firsts"], part["seconds"] = figures.moments
    if wanted & {"perimeter", "circularity"}:
        part["sixths"] = figures.outline_sixths
    if wanted & {"surface_area", "sphericity"}:
        part["surfaces"] = figures.surfaces
    for suffix, image in request.images.items():
        for channel, columns in enumerate(figures.intensities(suffix, image)):
            columns["weighted"] = columns["weighted"] + offset * columns["intensity_sum"].astype(
                float
            )
            part |= {(suffix, channel, name): column for name, column in columns.items()}
    return part


def _order(layout: Layout) -> tuple[int, ...]:
    return layout.framing + layout.spatial


def joined(parts: Sequence[Part], layout: Layout) -> Part:
    """All chunks' parts as one, if there is room to merge them."""
    count = sum(len(part["area"]) for part in parts)
    size = 4 * sum(column.nbytes for part in parts for column in part.values())
    memory.require(size, f"Merging the {count:,} objects of", layout.shape, chunked=True)
    return {name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]}


def frames_of(part: Part, layout: Layout) -> np.ndarray:
    return part["first"] // (layout.grid.size // layout.grid.frames)


class Merged(Figures):
    """The figures of whole objects. `rows` says which object each of the `parts` belongs to."""

    def __init__(self, parts: Part, rows: np.ndarray, ids: np.ndarray, layout: Layout) -> None:
        self.layout, self._parts, self._rows = layout, parts, rows
        self._order = rows.argsort(kind="stable")
        self._starts = np.searchsorted(rows[self._order], np.arange(len(ids)))
        area, (starts, stops) = self._total(parts["area"]), parts["bounds"]
        columns = {"label": ids}
        if layout.framing:
            frames = self._total(frames_of(parts, layout), np.minimum)
            columns |= numbered("frame", np.unravel_index(frames, layout.lengths(layout.framing)))
        columns["area"] = area
        bounds = [*self._total(starts, np.minimum), *self._total(stops, np.maximum)]
        centres = self._total(parts["positions"]) / area
        self.basics = Stats(columns | numbered("bbox", bounds) | numbered("centroid", centres))

    def table(self, request: Request) -> Stats:
        return full_table(self, request.properties, request.images, request.calibration)

    def _total(self, values: np.ndarray, how: np.ufunc = np.add) -> np.ndarray:
        return how.reduceat(values[..., self._order], self._starts, axis=-1)

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each part's are about its own corner, and move to that of its object."""
        parts = self._parts
        shift, area = (
            parts["bounds"][0] - self.bounds[0][:, self._rows],
            parts["area"].astype(float),
        )
        firsts = parts["firsts"] + area * shift
        seconds = parts["seconds"] + firsts * shift[:, None] + shift * parts["firsts"][:, None]
        return self._total(firsts), self._total(seconds)

    @cached_property
    def outline_sixths(self) -> np.ndarray:
        return self._total(self._parts["sixths"])

    @cached_property
    def surfaces(self) -> np.ndarray:
        return self._total(self._parts["surfaces"])

    def intensities(self, suffix: str, image: Any) -> list[dict[str, Any]]:
        channels: dict[int, dict[str, np.ndarray]] = {}
        for key, column in self._parts.items():
            if isinstance(key, tuple) and key[0] == suffix:
                channels.setdefault(key[1], {})[key[2]] = column
        return [self._channel_of(each) for each in channels.values()]

    @np.errstate(all="ignore")
    def _channel_of(self, parts: Mapping[str, np.ndarray]) -> dict[str, Any]:
        """The variance is that within the parts, plus that between their means."""
        sizes, sums = self._parts["area"], parts["intensity_sum"]
        least = self._total(parts["intensity_min"], np.minimum)
        total = self._total(sums)
        if sums.dtype.kind != "f" and np.abs(sums.astype(float)).sum() > 2**62:
            total = whole_sums(self._total(sums.astype(object)), sums.dtype)
        above = (parts["intensity_min"] - least[self._rows]) + parts["above_least"]
        between = above - (self._total(sizes * above) / self.area)[self._rows]
        variance = self._total(sizes * (parts["intensity_std"] ** 2 + between**2)) / self.area
        return {
            "intensity_mean": total / self.area,
            "intensity_min": least,
            "intensity_max": self._total(parts["intensity_max"], np.maximum),
            "intensity_sum": total,
            "intensity_std": np.sqrt(variance),
            "weighted": self._total(parts["weighted"]),
        }
