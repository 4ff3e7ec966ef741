"""Type names shared by the operations and both back ends."""

from typing import Any, NamedTuple

#: A NumPy or CuPy array, or Numba's view of one inside a kernel.
type Array = Any

#: 64 pixels of one row as a uint64, with the leftmost pixel in the lowest bit.
type Word = Any


class Grid(NamedTuple):
    """Any array as the kernels see it: a stack of 3D frames, stored row after row."""

    frames: int
    depth: int
    height: int
    width: int

    @property
    def shape(self) -> tuple[int, ...]:
        """For messages: without its leading axes of length 1."""
        return self[next((axis for axis in range(3) if self[axis] != 1), 3) :]

    @property
    def rows(self) -> int:
        return self.frames * self.depth * self.height

    @property
    def words(self) -> int:
        """Words in one packed row."""
        return (self.width + 63) >> 6

    @property
    def size(self) -> int:
        return self.frames * self.depth * self.height * self.width
