"""The kernel layer's public names, gathered for the lazy `napari_cc` namespace."""

from napari_cc_kernels.calling.devices import release_memory
from napari_cc_kernels.cleanup import clear_border, fill_holes, keep_labels
from napari_cc_kernels.common.errors import GpuError, GpuFallbackWarning, TooLargeError
from napari_cc_kernels.common.threads import get_threads, set_threads
from napari_cc_kernels.crop import crop, crop_objects
from napari_cc_kernels.footprints import footprint
from napari_cc_kernels.integral import box_sum, integral_image
from napari_cc_kernels.label import label, label_with_stats
from napari_cc_kernels.label_morphology import dilate_labels, erode_labels
from napari_cc_kernels.local import box_mean, threshold_local
from napari_cc_kernels.measure import measure
from napari_cc_kernels.morphology import (
    black_tophat,
    closing,
    dilate,
    erode,
    gradient,
    opening,
    white_tophat,
)
from napari_cc_kernels.quantized import Quantized
from napari_cc_kernels.tables.stats import Stats

__all__ = [
    "GpuError",
    "GpuFallbackWarning",
    "Quantized",
    "Stats",
    "TooLargeError",
    "black_tophat",
    "box_mean",
    "box_sum",
    "clear_border",
    "closing",
    "crop",
    "crop_objects",
    "dilate",
    "dilate_labels",
    "erode",
    "erode_labels",
    "fill_holes",
    "footprint",
    "get_threads",
    "gradient",
    "integral_image",
    "keep_labels",
    "label",
    "label_with_stats",
    "measure",
    "opening",
    "release_memory",
    "set_threads",
    "threshold_local",
    "white_tophat",
]
