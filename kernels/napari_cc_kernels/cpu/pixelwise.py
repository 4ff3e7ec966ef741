"""Run one of `common`'s per-pixel functions over a whole image."""

from collections.abc import Callable
from functools import cache
from typing import Any

from ..common.threads import run_all, split, threads_for
from .jit import kernel

_PARTS_PER_THREAD = 8  # the cost of a pixel varies from place to place


def for_each(
    function: Callable[..., None], count: int, arguments: tuple[Any, ...], nanoseconds: float
) -> None:
    """Call `function(at, *arguments)` for each `at` below `count`, at about `nanoseconds` each."""
    loop, cost = _loop_over(function), count * nanoseconds
    threads = threads_for(cost)
    parts = split(count, threads * _PARTS_PER_THREAD if threads > 1 else 1)
    run_all(lambda part: loop(part[0], part[1], arguments), parts, cost)


@cache
def _loop_over(function: Callable[..., None]) -> Callable[..., None]:
    def loop(start: int, stop: int, arguments: tuple[Any, ...]) -> None:
        for at in range(max(start, 0), stop):  # known not to be negative, which saves a check
            function(at, *arguments)

    loop.__qualname__ = f"each_{function.__name__}"  # its name in the compile cache
    return kernel(loop)
