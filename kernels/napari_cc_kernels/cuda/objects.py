"""Runs grouped into objects: what labelling and measuring produce, and painting and tallies use."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from ..common.types import Array
from .runs import Runs


@dataclass
class Objects:
    runs: Runs
    owner: Array  # the object of each run, from 0
    count: Callable[[], int]  # may wait for the GPU, which painting need not

    @cached_property
    def total(self) -> int:
        return self.count()
