"""Long jobs as generators, so that a caller can report progress or stop between steps."""

from collections.abc import Callable, Generator
from typing import NamedTuple, TypeVar

Outcome = TypeVar("Outcome")


class Progress(NamedTuple):
    step: str
    done: float  # from 0 to 1


Steps = Generator[Progress, None, Outcome]


def one_step(name: str, work: Callable[[], Outcome]) -> Steps[Outcome]:
    yield Progress(name, 0)
    return work()


def finish(steps: Steps[Outcome]) -> Outcome:
    """Run all the steps."""
    while True:
        try:
            next(steps)
        except StopIteration as stop:
            return stop.value
