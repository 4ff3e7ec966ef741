"""Integral images: sums of tiles, three small scans, then one write of the table.

A block has a thread for each column of its tile. It works down the tile in slabs, which it turns
through shared memory so that a thread can also take a row.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype

from ..common.bits import divide, unsigned
from ..common.numbers import cast, term
from ..common.types import Array
from .device import SIMULATED, arrays
from .runtime import Blocks, Kernel, cuda, device_function, share_of

_SLAB, _HEIGHT, _WIDTH = (2, 4, 4) if SIMULATED else (32, 128, 128)
#: The spare column puts the pixels of each column in different banks.
_SHARED = (_SLAB, _WIDTH + 1)


class _Edges(NamedTuple):
    """The sums of each tile's columns and rows, and once scanned, of all up to that tile."""

    columns: Array  # plane, x, tile row
    rows: Array  # plane, tile column, y


def integrate(stack: Array, kind: int, table: Array) -> None:
    """Fill `table` from `stack`, both (frames, depth, height, width). Integers wrap around.

    Where the table is longer on an axis, its first place there is left alone.
    """
    xp, dtype = arrays(), table.dtype
    frames, depth, height, width = stack.shape
    planes, down, across = frames * depth, -(-height // _HEIGHT), -(-width // _WIDTH)
    edges = _Edges(
        xp.empty((planes, width, down), dtype), xp.empty((planes, across, height), dtype)
    )
    sum_tiles, write_tiles = kernels_for(dtype)
    blocks = Blocks(planes * down * across, _WIDTH)
    if down > 1 or across > 1:
        sum_tiles[blocks](stack, kind, edges)
        left = edges.rows.cumsum(2, dtype).cumsum(1, dtype)
        edges = _Edges(edges.columns.cumsum(2, dtype), xp.ascontiguousarray(left))
    write_tiles[blocks](stack, kind, edges, table)
    if depth > 1:
        lines = table.reshape(frames, table.shape[1], -1)
        _add_planes[frames * lines.shape[2]](lines, table.shape[1] - depth)


@device_function
def _tiles(edges: _Edges) -> range:
    count = edges.rows.shape[0] * edges.rows.shape[1] * edges.columns.shape[2]
    return range(cuda.blockIdx.x, count, cuda.gridDim.x)


@device_function
def _place(edges: _Edges, tile: int) -> tuple[int, int, int]:
    rest, across = divide(tile, edges.rows.shape[1])
    plane, down = divide(rest, edges.columns.shape[2])
    return plane, down, across


@device_function
def _read_slab(stack: Array, kind: int, corner: tuple[int, int, int, int], slab: Array) -> None:
    """Each thread reads its column, with zeros outside the image."""
    frame, z, top, x = corner
    column = stack[unsigned(frame), unsigned(z), top:, unsigned(min(x, stack.shape[3] - 1))]
    count = len(column) if x < stack.shape[3] else 0
    lane = unsigned(cuda.threadIdx.x)
    if count >= _SLAB:  # without a test for each, the reads overlap
        for y in range(_SLAB):
            slab[y, lane] = term(slab, column[y], kind)
    else:
        for y in range(_SLAB):
            slab[y, lane] = term(slab, column[y], kind) if y < count else cast(slab, 0)


@cache
def kernels_for(dtype: np.dtype) -> tuple[Kernel, Kernel]:
    """Shared memory needs its type at compile time."""
    item: Any = dtype if SIMULATED else from_dtype(dtype)

    def sum_tiles(stack: Array, kind: int, edges: _Edges) -> None:
        slab = cuda.shared.array(_SHARED, item)
        lane, (_, depth, height, width) = unsigned(cuda.threadIdx.x), stack.shape
        for tile in _tiles(edges):
            plane, down, across = _place(edges, tile)
            (frame, z), x = divide(plane, depth), across * _WIDTH + cuda.threadIdx.x
            column = cast(slab, 0)
            for top in range(down * _HEIGHT, min((down + 1) * _HEIGHT, height), _SLAB):
                _read_slab(stack, kind, (frame, z, top, x), slab)
                for y in range(_SLAB):
                    column = cast(slab, column + slab[y, lane])
                cuda.syncthreads()
                if cuda.threadIdx.x < min(_SLAB, height - top):
                    row = cast(slab, 0)
                    for each in range(_WIDTH):
                        row = cast(slab, row + slab[lane, each])
                    edges.rows[plane, across, top + cuda.threadIdx.x] = row
                cuda.syncthreads()
            if x < width:
                edges.columns[plane, x, down] = column

    def write_tiles(stack: Array, kind: int, edges: _Edges, table: Array) -> None:
        slab = cuda.shared.array(_SHARED, item)
        lane, (_, depth, height, width) = unsigned(cuda.threadIdx.x), stack.shape
        for tile in _tiles(edges):
            plane, down, across = _place(edges, tile)
            (frame, z), x = divide(plane, depth), across * _WIDTH + cuda.threadIdx.x
            column = edges.columns[plane, x, down - 1] if down and x < width else cast(slab, 0)
            for top in range(down * _HEIGHT, min((down + 1) * _HEIGHT, height), _SLAB):
                rows = min(_SLAB, height - top)
                _read_slab(stack, kind, (frame, z, top, x), slab)
                for y in range(_SLAB):
                    slab[y, lane] = column = cast(slab, column + slab[y, lane])
                cuda.syncthreads()
                if cuda.threadIdx.x < rows:
                    row = cast(slab, 0)
                    if across:
                        row = edges.rows[plane, across - 1, top + cuda.threadIdx.x]
                    for each in range(_WIDTH):
                        slab[lane, each] = row = cast(slab, row + slab[lane, each])
                cuda.syncthreads()
                if x < width:  # negative indices count from the end, and so pass over any padding
                    out = table[frame, z - depth, top - height :, x - width]
                    for y in range(_SLAB):
                        if y < rows:
                            out[y] = slab[y, lane]

    for function in (sum_tiles, write_tiles):
        function.__qualname__ = f"{function.__name__}_{dtype}"  # its name in the compile cache
    return Kernel(sum_tiles), Kernel(write_tiles)


@Kernel
def _add_planes(lines: Array, first: int) -> None:
    for thread in share_of(lines.shape[0] * lines.shape[2]):
        frame, at = divide(thread, lines.shape[2])
        total = lines[frame, first, at]
        for z in range(first + 1, lines.shape[1]):
            lines[frame, z, at] = total = cast(lines, total + lines[frame, z, at])
