"""The kernel layer's public names, gathered for the lazy `napari_cc` namespace."""

from napari_cc_kernels.common.errors import GpuError, GpuFallbackWarning, TooLargeError
from napari_cc_kernels.common.threads import get_threads, set_threads
from napari_cc_kernels.label import label, label_with_stats
from napari_cc_kernels.measure import measure
from napari_cc_kernels.stats import Stats

__all__ = [
    "GpuError",
    "GpuFallbackWarning",
    "Stats",
    "TooLargeError",
    "get_threads",
    "label",
    "label_with_stats",
    "measure",
    "set_threads",
]
