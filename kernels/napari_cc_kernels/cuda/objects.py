"""Runs grouped into objects: what labelling and measuring produce, and painting and tallies use."""

from typing import NamedTuple

from ..common.types import Array
from .runs import Runs


class Objects(NamedTuple):
    runs: Runs
    owner: Array  # the object of each run, from 0
    total: int
