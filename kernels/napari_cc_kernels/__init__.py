"""Array operations on the CPU, on NVIDIA GPUs and on Dask. napari_cc imports only these names."""

# ruff: noqa: F401

from typing import TYPE_CHECKING, Any

from ._arrays.arguments import (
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
from ._arrays.axes import Axes, axis_numbers, spatial_axes
from ._arrays.devices import DEVICES, Cost, dispatch, release_memory, to_gpu
from ._arrays.kinds import accept, all_to_host, as_dask, is_lazy, like, on_gpu, to_backend, to_host
from ._base.errors import GpuError, GpuFallbackWarning, TooLargeError
from ._base.jit import cache_location
from ._base.memory import require as require_memory
from ._base.regions import Region, Surroundings
from ._base.types import Array
from ._cpu.pool import get_threads, run_all, set_threads, split
from ._cuda.device import gpu_description
from .cleanup import clear_border, fill_holes, keep_labels, paint_rows
from .crop import crop, crop_objects, extract, objects_in
from .crop.extraction import sampling_for
from .integral import box_sum, integral_image
from .label import label
from .label.plan import connectivity_steps
from .measure import label_with_stats, measure
from .measure.properties import MEASUREMENTS, Measurement
from .measure.stats import Stats, at_border
from .measure.table import DEFAULTS, chosen_properties, property_names, unit_name
from .morphology import (
    black_tophat,
    closing,
    dilate,
    dilate_labels,
    erode,
    erode_labels,
    gradient,
    opening,
    white_tophat,
)
from .morphology.footprints import footprint
from .morphology.quantized import Quantized
from .threshold import (
    FLOAT_BINS,
    LOCAL_METHODS,
    bin_counts,
    bin_width,
    box_mean,
    finite_range,
    threshold_local,
)

if TYPE_CHECKING:
    from ._dask.blocks import gather_chunks, in_chunks, lazily, map_chunks, sum_chunks
    from ._dask.scheduler import compute_first_chunk, watching

_NEED_DASK = {"gather_chunks", "in_chunks", "lazily", "map_chunks", "sum_chunks"}
_NEED_DASK |= {"compute_first_chunk", "watching"}


def __getattr__(name: str) -> Any:
    """The names that need Dask are loaded on first use."""
    if name not in _NEED_DASK:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ._dask import blocks, scheduler

    return getattr(blocks, name, None) or getattr(scheduler, name)
