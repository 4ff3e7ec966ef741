"""Integral images: sums of tiles, small scans over those, then one write of the table.

A block has a thread for each column of its tile. It works down the tile in slabs, which it turns
through shared memory so that a thread can also take a row.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype

from .._base.bits import divide, unsigned
from .._base.cache import cached_plan
from .._base.scalars import cast, term
from .._base.types import Array, Grid
from .._cuda.device import SIMULATED, arrays, current_gpu
from .._cuda.runtime import Blocks, Kernel, Slot, cuda, device_function, share_of
from .summing import Summing

_SLAB, _HEIGHT, _WIDTH = (2, 4, 4) if SIMULATED else (32, 128, 128)
#: The spare column puts the pixels of each column in different banks.
_SHARED = (_SLAB, _WIDTH + 1)
#: Values are read into registers before any is stored, or each read would wait for a store.
_BATCH = 2 if SIMULATED else 16
#: Lines are added up by one thread each, unless they are longer than this and few.
_LONG_LINE = 3 if SIMULATED else 1024


class _Edges(NamedTuple):
    """The sums of each tile by itself, and once scanned, together with the tiles before it."""

    columns: Array  # plane, tile row, x
    rows: Array  # plane, tile column, y; from the tile's top down to y
    totals: Array  # plane, tile row, tile column


class _Kernels(NamedTuple):
    sum_tiles: Kernel
    write_tiles: Kernel
    add_along: Kernel


def integrate(summing: Summing, pixels: Array, table: Array) -> None:
    """Fill the flat `table`, whose dtype is as wide as the sums."""
    launches, scratch_bytes = _plan_launches(summing, current_gpu())
    scratch = arrays().empty(scratch_bytes, np.uint8)
    for launch in launches:
        launch(pixels, table, scratch)


@cached_plan
def _plan_launches(summing: Summing, gpu: int) -> tuple[list[Callable[..., None]], int]:
    (grid, padded, kind, pixels, sums), kernels = summing, kernels_for(summing.sums)
    planes = grid.frames * grid.depth
    down, across = -(-grid.height // _HEIGHT), -(-grid.width // _WIDTH)
    columns = Slot(2, sums, (planes, down, grid.width))
    rows = Slot(2, sums, (planes, across, grid.height), columns.end)
    totals = Slot(2, sums, (planes, down, across), rows.end)
    steps: list[Callable[..., None]] = []

    def accumulate(lines: Slot, first: int = 0) -> None:
        outer, length, inner = lines.shape
        if length > max(_LONG_LINE, outer * inner):
            steps.append(partial(_accumulate_long, lines, first))
        elif length > first + 1:
            steps.append(kernels.add_along.prepare(outer * inner, lines, first))

    def along(axis: int) -> Slot:
        return Slot(
            1, sums, (math.prod(padded[:axis]), padded[axis], math.prod(padded[axis + 1 :]))
        )

    blocks = Blocks(totals.size, _WIDTH)
    job = (Slot(0, pixels, (grid.size,)), grid, kind, _Edges(columns, rows, totals))
    if down > 1 or across > 1:
        steps.append(kernels.sum_tiles.prepare(blocks, *job))
        for lines in (columns, rows, totals, totals.part(0, planes * down, across, 1)):
            accumulate(lines)
    steps.append(kernels.write_tiles.prepare(blocks, *job, Slot(1, sums, (padded.size,)), padded))
    accumulate(along(1), padded.depth - grid.depth)
    for axis in range(1, 4):
        if padded[axis] > grid[axis]:
            steps.append(_clear_first.prepare(padded.size // padded[axis], along(axis)))
    return steps, totals.end


def _accumulate_long(slot: Slot, first: int, *given: Array) -> None:
    lines = slot.within(given)[:, first:]
    lines[...] = lines.cumsum(1, lines.dtype)


@Kernel
def _clear_first(lines: Array) -> None:
    outer, _, inner = lines.shape
    for thread in share_of(outer * inner):
        line, x = divide(thread, inner)
        lines[line, 0, x] = 0


@device_function
def _place(edges: _Edges, tile: int) -> tuple[int, int, int]:
    rest, across = divide(tile, edges.totals.shape[2])
    plane, down = divide(rest, edges.totals.shape[1])
    return plane, down, across


@device_function
def _sum_across(row: Array, start: Any, keep_running_sums: bool) -> Any:
    total, x = cast(row, start), np.uint32(0)
    while x < _WIDTH:  # `range` would cost more than the loop's body
        total = cast(row, total + row[x])
        if keep_running_sums:
            row[x] = total
        x = np.uint32(x + 1)
    return total


@cache
def kernels_for(dtype: np.dtype) -> _Kernels:
    """Shared and local arrays need their type at compile time."""
    item: Any = dtype if SIMULATED else from_dtype(dtype)

    @device_function
    def sum_down(
        pixels: Array, grid: Grid, kind: int, corner: tuple[int, int, int], column: Any, slab: Array
    ) -> Any:
        """Put this thread's running `column` sum in the slab. Past the image, any value will do."""
        (plane, top, x), values = corner, cuda.local.array(_BATCH, item)
        line = pixels[(plane * grid.height + top) * grid.width + min(x, grid.width - 1) :]
        last, lane = np.int32(min(grid.height - top, _SLAB) - 1), unsigned(cuda.threadIdx.x)
        for first in range(0, _SLAB, _BATCH):
            for y in range(_BATCH):
                down = np.uint32(min(np.int32(first + y), last))
                values[unsigned(y)] = term(slab, line[down * unsigned(grid.width)], kind)
            for y in range(_BATCH):
                slab[unsigned(first + y), lane] = column = cast(slab, column + values[unsigned(y)])
        cuda.syncthreads()
        return column

    def sum_tiles(pixels: Array, grid: Grid, kind: int, edges: _Edges) -> None:
        slab, lane = cuda.shared.array(_SHARED, item), cuda.threadIdx.x
        for tile in range(cuda.blockIdx.x, edges.totals.size, cuda.gridDim.x):
            plane, down, across = _place(edges, tile)
            x, column, row = across * _WIDTH + lane, cast(slab, 0), cast(slab, 0)
            for top in range(down * _HEIGHT, min((down + 1) * _HEIGHT, grid.height), _SLAB):
                column = sum_down(pixels, grid, kind, (plane, top, x), column, slab)
                if lane < min(_SLAB, grid.height - top):
                    row = _sum_across(slab[lane], 0, False)
                    edges.rows[plane, across, top + lane] = row
                cuda.syncthreads()
            if x < grid.width:
                edges.columns[plane, down, x] = column
            if lane == _SLAB - 1:
                edges.totals[plane, down, across] = row

    def write_tiles(
        pixels: Array, grid: Grid, kind: int, edges: _Edges, table: Array, padded: Grid
    ) -> None:
        slab, lane = cuda.shared.array(_SHARED, item), cuda.threadIdx.x
        for tile in range(cuda.blockIdx.x, edges.totals.size, cuda.gridDim.x):
            plane, down, across = _place(edges, tile)
            x, zero = across * _WIDTH + lane, cast(slab, 0)
            column = edges.columns[plane, down - 1, x] if down and x < grid.width else zero
            corner = edges.totals[plane, down - 1, across - 1] if down and across else zero
            out_plane = plane + (divide(plane, grid.depth)[0] + 1) * (padded.depth - grid.depth)
            origin = ((out_plane + 1) * padded.height - grid.height + 1) * padded.width - grid.width
            for top in range(down * _HEIGHT, min((down + 1) * _HEIGHT, grid.height), _SLAB):
                rows = np.int32(min(_SLAB, grid.height - top))
                row = edges.rows[plane, across - 1, top + lane] if across and lane < rows else zero
                column = sum_down(pixels, grid, kind, (plane, top, x), column, slab)
                if lane < rows:
                    _sum_across(slab[lane], row + corner, True)
                cuda.syncthreads()
                at, rows = origin + top * padded.width + x, rows if x < grid.width else np.int32(0)
                for y in range(_SLAB):
                    value = slab[unsigned(y), unsigned(lane)]
                    if y < rows:
                        table[unsigned(at)] = value
                    at += padded.width

    def add_along(lines: Array, first: int) -> None:
        (outer, length, inner), values = lines.shape, cuda.local.array(_BATCH, item)
        for thread in share_of(outer * inner):
            (line, x), total = divide(thread, inner), cast(lines, 0)
            for start in range(first, length, _BATCH):
                for i in range(_BATCH):
                    values[unsigned(i)] = lines[
                        unsigned(line), unsigned(min(start + i, length - 1)), unsigned(x)
                    ]
                for i in range(_BATCH):
                    total = cast(lines, total + values[unsigned(i)])
                    if start + i < length:
                        lines[unsigned(line), unsigned(start + i), unsigned(x)] = total

    for function in (sum_tiles, write_tiles, add_along):
        function.__qualname__ = f"{function.__name__}_{dtype}"  # its name in the compile cache
    return _Kernels(Kernel(sum_tiles), Kernel(write_tiles), Kernel(add_along))
