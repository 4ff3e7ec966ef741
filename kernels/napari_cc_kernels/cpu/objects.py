"""Runs grouped into objects: what labelling and measuring produce, and painting and tallies use."""

from typing import NamedTuple

from ..common.types import Array
from .runs import Band, Runs


class Objects(NamedTuple):
    """Each band groups its own runs into pieces, and each piece belongs to one object.

    A band numbers its pieces from the number of its first run, so `owner` has unused gaps.
    """

    runs: Runs
    bands: list[Band]
    piece: Array  # of each run
    piece_ranges: Array  # (start, stop) for each band
    owner: Array  # the object of each piece, from 0
    total: int
