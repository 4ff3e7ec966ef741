"""Run one of `common`'s per-pixel functions over a whole image."""

from collections.abc import Callable
from functools import cache
from typing import Any

from .runtime import Kernel, share_of


def for_each(
    function: Callable[..., None], count: int, arguments: tuple[Any, ...], nanoseconds: float
) -> None:
    """Call `function(at, *arguments)` for each `at` below `count`."""
    kernel_over(function)[count](count, arguments)


@cache
def kernel_over(function: Callable[..., None]) -> Kernel:
    def loop(count: int, arguments: tuple[Any, ...]) -> None:
        for at in share_of(count):
            function(at, *arguments)

    loop.__qualname__ = f"each_{function.__name__}"  # its name in the compile cache
    return Kernel(loop)
