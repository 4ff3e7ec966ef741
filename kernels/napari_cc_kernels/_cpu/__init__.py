"""The CPU back end: its thread pool and its vectors. `_cuda` has the same three names."""

from collections.abc import Callable
from functools import cache
from typing import Any

from .pool import get_threads, parallel_kernel, part_of, pool_for, threads_of

ON_GPU = False
#: What a plan for this back end depends on, beside the call's arguments.
plan_key = get_threads


def for_each(
    function: Callable[..., None], count: int, arguments: tuple[Any, ...], nanoseconds: float
) -> None:
    """Call the jitable `function(at, *arguments)` for each `at` below `count`.

    One call takes about `nanoseconds`.
    """
    pool = pool_for(count * nanoseconds)
    parts = 8 * threads_of(pool)  # several each, since the cost varies from place to place
    _loop_over(function)(pool, parts, parts, count, arguments)


@cache
def _loop_over(function: Callable[..., None]) -> Callable[..., None]:
    def loop(part: int, parts: int, count: int, arguments: tuple[Any, ...]) -> None:
        start, stop = part_of(count, part, parts)
        for at in range(max(start, 0), stop):  # known not to be negative, which saves a check
            function(at, *arguments)

    loop.__qualname__ = f"each_{function.__name__}"  # its name in the compile cache
    return parallel_kernel(loop)
