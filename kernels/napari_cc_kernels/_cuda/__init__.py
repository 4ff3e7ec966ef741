"""The CUDA back end: the device, transfers and launches. `_cpu` has the same three names.

Only `runtime` loads numba-cuda, so it and a feature's `cuda` module are imported when needed.
"""

from collections.abc import Callable
from typing import Any

from .device import current_gpu

ON_GPU = True
#: What a plan for this back end depends on, beside the call's arguments.
plan_key = current_gpu


def for_each(
    function: Callable[..., None], count: int, arguments: tuple[Any, ...], nanoseconds: float
) -> None:
    """Call the jitable `function(at, *arguments)` for each `at` below `count`."""
    from .runtime import kernel_over

    kernel_over(function)[count](count, arguments)
