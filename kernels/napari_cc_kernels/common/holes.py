"""Filling a label image's holes, pixel by pixel. `holes` numbers them from 1, with 0 elsewhere."""

from .jitable import jitable
from .types import Array


@jitable
def check_walls(
    at: int, holes: Array, image: Array, strides: tuple[int, int, int], fills: tuple[Array, Array]
) -> None:
    """Mark a hole as shared if it borders on an id other than the one proposed for it.

    No hole reaches the image's edge, so its pixels have all their neighbours.
    """
    hole = holes[at]
    if hole:
        proposed, shared = fills
        for stride in strides:
            for other in (at - stride, at + stride):
                if holes[other] != hole and image[other] != proposed[hole]:
                    shared[hole] = True


@jitable
def fill_pixel(
    at: int, holes: Array, image: Array, fills: tuple[Array, Array], result: Array
) -> None:
    hole, (proposed, shared) = holes[at], fills
    result[at] = proposed[hole] if hole and not shared[hole] else image[at]
