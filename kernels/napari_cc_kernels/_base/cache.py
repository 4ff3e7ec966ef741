"""One cache for plans and for packed GPU launches.

On a GPU or on many cores, planning a filter takes longer than running it on a megapixel. A plan
follows from shapes, dtypes and checked arguments, and never sees pixels, so it cannot go stale or
keep an image alive.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any


@lru_cache(maxsize=256)
def _result_of(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def cached_plan[Function: Callable[..., Any]](function: Function) -> Function:
    """Reuse `function`'s latest results. Its arguments are hashable, and given by position."""
    return partial(_result_of, function)  # type: ignore[return-value]


forget_plans = _result_of.cache_clear
