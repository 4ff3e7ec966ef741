"""Run one of `common`'s per-pixel functions over a whole image."""

from collections.abc import Callable
from functools import cache
from typing import Any

from ..common.threads import part_of
from .crew import crew_for, shared, threads_of

_PARTS_PER_THREAD = 8  # the cost of a pixel varies from place to place


def for_each(
    function: Callable[..., None], count: int, arguments: tuple[Any, ...], nanoseconds: float
) -> None:
    """Call `function(at, *arguments)` for each `at` below `count`, at about `nanoseconds` each."""
    crew = crew_for(count * nanoseconds)
    parts = threads_of(crew) * _PARTS_PER_THREAD
    _loop_over(function)(crew, parts, parts, count, arguments)


@cache
def _loop_over(function: Callable[..., None]) -> Callable[..., None]:
    def loop(part: int, parts: int, count: int, arguments: tuple[Any, ...]) -> None:
        start, stop = part_of(count, part, parts)
        for at in range(max(start, 0), stop):  # known not to be negative, which saves a check
            function(at, *arguments)

    loop.__qualname__ = f"each_{function.__name__}"  # its name in the compile cache
    return shared(loop)
