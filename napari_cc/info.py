"""What `napari-cc --info` prints: enough for a bug report, or to see why a GPU is idle."""

import contextlib
import platform
from importlib import metadata

import psutil
from llvmlite import binding

from napari_cc_kernels import (
    GpuError,
    TooLargeError,
    cache_location,
    get_threads,
    gpu_description,
    label,
)

_PACKAGES = ("napari-cc", "napari", "numpy", "numba", "dask", "scikit-image", "PyQt6", "PySide6")
_GPU_PACKAGES = ("numba-cuda", "cupy", "cupy-cuda12x", "cupy-cuda13x")


def report() -> str:
    lines = {"Python": platform.python_version(), "System": platform.platform()}
    for name in _PACKAGES + _GPU_PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            lines[name] = metadata.version(name)
    lines["CPU"] = f"{binding.get_host_cpu_name()}, {psutil.cpu_count()} logical cores"
    lines["Threads"] = f"{get_threads()} (the job's cores, NUMBA_NUM_THREADS or cc.set_threads)"
    lines["Kernel cache"] = cache_location()
    lines["GPU"] = _gpu()
    return "\n".join(f"{name + ':':<14}{text}" for name, text in lines.items())


def _gpu() -> str:
    """Only running a kernel shows that driver, compiler and libraries all fit together."""
    try:
        label([1], device="cuda")
    except (GpuError, TooLargeError) as error:
        return f"not in use. {error}"
    return gpu_description()
