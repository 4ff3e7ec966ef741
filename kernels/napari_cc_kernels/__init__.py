"""Array operations on the CPU, on NVIDIA GPUs and on Dask. napari_cc imports only these names."""

from typing import TYPE_CHECKING, Any

from .calling.arguments import (
    as_tuple,
    choice,
    count,
    finite,
    flag,
    held_by,
    is_integer,
    is_number,
    per_axis,
    sizes,
)
from .calling.arrays import accept, all_to_host, like, on_gpu, to_backend, to_host
from .calling.axes import Axes, axis_numbers, spatial_axes
from .calling.demand import Demand
from .calling.devices import DEVICES, dispatch, release_memory, to_gpu
from .calling.lazy import as_dask, is_lazy
from .cleanup import clear_border, fill_holes, keep_labels, paint_rows
from .common.compile_cache import location as cache_location
from .common.errors import GpuError, GpuFallbackWarning, TooLargeError
from .common.memory import require as require_memory
from .common.regions import Region, Surroundings
from .common.threads import get_threads, run_all, set_threads, split
from .common.types import Array
from .crop import crop, crop_objects, objects_in
from .cuda.device import description as gpu_description
from .footprints import footprint
from .histogram import FLOAT_BINS, bin_counts, bin_width, finite_range
from .integral import box_sum, integral_image
from .label import connectivity_steps, label, label_with_stats
from .label_morphology import dilate_labels, erode_labels
from .local import METHODS as LOCAL_METHODS
from .local import box_mean, threshold_local
from .measure import measure
from .morphology import black_tophat, closing, dilate, erode, gradient, opening, white_tophat
from .plans.cutting import cut, sampling_for
from .quantized import Quantized
from .tables.properties import (
    DEFAULTS,
    NEED_INTENSITY,
    PROPERTIES,
    SHAPES,
    chosen_properties,
    property_names,
    unit_name,
)
from .tables.stats import Stats, at_border

if TYPE_CHECKING:
    from .chunked.exported import (
        compute_first_chunk,
        gather_chunks,
        in_chunks,
        lazily,
        map_chunks,
        sum_chunks,
        watching,
    )

__all__ = [
    "DEFAULTS",
    "DEVICES",
    "FLOAT_BINS",
    "LOCAL_METHODS",
    "NEED_INTENSITY",
    "PROPERTIES",
    "SHAPES",
    "Array",
    "Axes",
    "Demand",
    "GpuError",
    "GpuFallbackWarning",
    "Quantized",
    "Region",
    "Stats",
    "Surroundings",
    "TooLargeError",
    "accept",
    "all_to_host",
    "as_dask",
    "as_tuple",
    "at_border",
    "axis_numbers",
    "bin_counts",
    "bin_width",
    "black_tophat",
    "box_mean",
    "box_sum",
    "cache_location",
    "choice",
    "chosen_properties",
    "clear_border",
    "closing",
    "compute_first_chunk",
    "connectivity_steps",
    "count",
    "crop",
    "crop_objects",
    "cut",
    "dilate",
    "dilate_labels",
    "dispatch",
    "erode",
    "erode_labels",
    "fill_holes",
    "finite",
    "finite_range",
    "flag",
    "footprint",
    "gather_chunks",
    "get_threads",
    "gpu_description",
    "gradient",
    "held_by",
    "in_chunks",
    "integral_image",
    "is_integer",
    "is_lazy",
    "is_number",
    "keep_labels",
    "label",
    "label_with_stats",
    "lazily",
    "like",
    "map_chunks",
    "measure",
    "objects_in",
    "on_gpu",
    "opening",
    "paint_rows",
    "per_axis",
    "property_names",
    "release_memory",
    "require_memory",
    "run_all",
    "sampling_for",
    "set_threads",
    "sizes",
    "spatial_axes",
    "split",
    "sum_chunks",
    "threshold_local",
    "to_backend",
    "to_gpu",
    "to_host",
    "unit_name",
    "watching",
    "white_tophat",
]


def __getattr__(name: str) -> Any:
    """The names that need Dask are loaded on first use."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .chunked import exported

    return getattr(exported, name)
