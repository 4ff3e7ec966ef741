"""Long jobs as generators, so that a caller can report progress or stop between steps."""

from collections.abc import Callable, Generator
from typing import NamedTuple


class Progress(NamedTuple):
    step: str
    done: float  # from 0 to 1


type Steps[Outcome] = Generator[Progress, None, Outcome]


def one_step[Outcome](name: str, work: Callable[[], Outcome]) -> Steps[Outcome]:
    yield Progress(name, 0)
    return work()


def finish[Outcome](steps: Steps[Outcome], between: Callable[[], None] | None = None) -> Outcome:
    """Run all the steps. `between` may raise, to stop them."""
    while True:
        if between is not None:
            between()
        try:
            next(steps)
        except StopIteration as stop:
            return stop.value
