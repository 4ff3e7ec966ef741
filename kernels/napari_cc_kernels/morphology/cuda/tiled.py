"""Minimum filters on the GPU: each block gathers a tile, runs the program on it, and writes it.

Tiles live in shared memory. Those of very large footprints spill to global memory instead.
"""

from functools import partial

import numpy as np
from numba import int64

from ..._base.bits import bits_of, divide, unsigned
from ..._base.cache import cached_plan
from ..._base.jit import jitable
from ..._base.types import Array
from ..._cuda.device import SIMULATED, most_shared_bytes
from ..._cuda.runtime import BLOCK, WARP, Blocks, Kernel, Launch, Slot, cuda, device_function
from ..._cuda.transfer import resident
from ..keys import Coding
from ..tiles import Schedule, Sweep, TileFormat, schedule, tile_at
from . import three_by_three
from .cells import Cell, lane_mask, least_halves, straddle, upper_bytes
from .tile_io import ROWS_AT_ONCE, Packing, Views, gather, write

#: A multiprocessor runs 1,024 threads as four blocks, or as fewer with larger tiles.
_BLOCK_SCALES = (1, 2, 4)
_ACCEPTABLE_OVERLAP = 1.4
_MASK_TILE_BYTES = 12_000  # small, so that there are enough tiles for every multiprocessor
_SPILLED_TILE_BYTES = 2**19
_MOST_SPILLED_BYTES = 2**28
_ROW_ALIGNMENT = 8  # cells; it keeps the table of rows small beside the buffers
_FLAG = np.dtype(np.int32)
_UNROLL = 8  # cells for each thread and step


@cached_plan
def plan_launch(sweep: Sweep, mask: tuple[int, bool] | None, gpu: int) -> tuple[Launch, int]:
    """The launch takes the image, the result, a flag, and so many bytes for tiles that spill."""
    size, bits = sweep.grid.size, sweep.constants.dtype
    cell = np.dtype(np.uint64 if bits.itemsize == 8 else np.uint32)
    per_cell = cell.itemsize // bits.itemsize
    plan, blocks = _schedule(sweep, cell.itemsize, per_cell if mask is None else 32)
    source, target = ((Slot(n, bits, (size,)), Slot(n, cell, (size // per_cell,))) for n in (0, 1))
    constants, checks = resident(sweep.constants), mask is not None and mask[1]
    spills = 0
    if mask is None and three_by_three.suits(sweep, per_cell):
        launch = three_by_three.prepare(source, constants, target[1], plan.tiling, sweep.coding)
    else:
        spill = None
        if not blocks.shared_bytes:
            rows = Slot(3, np.dtype(np.int64), (blocks.number, plan.rows + ROWS_AT_ONCE))
            spill = (Slot(3, cell, (blocks.number, plan.cells), rows.end), rows)
            spills = spill[0].end
        packing = mask and (mask[0], Slot(2, _FLAG, (1,)) if checks else None)
        stages, taps = (resident(a.astype(np.int32)) for a in (plan.stages, plan.taps.ravel()))
        plan = plan._replace(stages=stages, taps=taps)
        job = (source, constants, target, plan, sweep.coding, packing, spill)
        launch = _filter_tiles.prepare(blocks, *job)
    return launch, spills


def _schedule(sweep: Sweep, cell_bytes: int, per_cell: int) -> tuple[Schedule, Blocks]:
    """The smallest blocks whose tiles overlap little, or else the largest that fit."""

    def within(size: int) -> Schedule:
        alignment, at_once = (1, 1) if per_cell == 32 else (_ROW_ALIGNMENT, ROWS_AT_ONCE)
        tile_format = TileFormat(
            per_cell, 8 * cell_bytes, alignment, WARP * _UNROLL + 1, 4, at_once
        )
        return schedule(sweep, tile_format, size // cell_bytes)

    most, blocks = most_shared_bytes(), None
    for scale in _BLOCK_SCALES:
        share = most * scale // _BLOCK_SCALES[-1] * 15 // 16  # the rest is for the table of rows
        plan = within(min(share, _MASK_TILE_BYTES * scale) if per_cell == 32 else share)
        size = -(-plan.cells * cell_bytes // 8) * 8 + 8 * (plan.rows + ROWS_AT_ONCE)
        if size <= most:
            chosen, blocks = plan, Blocks(plan.tiles, BLOCK * scale, size)
            cells = plan.tiles * plan.rows * plan.tiling.pitch
            if plan.tiles == 1 or cells * per_cell < _ACCEPTABLE_OVERLAP * sweep.grid.size:
                break
    if blocks is None:
        chosen = within(_SPILLED_TILE_BYTES)
        number = min(chosen.tiles, max(_MOST_SPILLED_BYTES // (chosen.cells * cell_bytes), 1))
        blocks = Blocks(number, BLOCK * _BLOCK_SCALES[-1])
    if chosen.cells >= 2**31:
        raise MemoryError
    return chosen, blocks


@partial(Kernel, registers=64)
def _filter_tiles(
    source: Views,
    constants: Array,
    result: Views,
    plan: Schedule,
    coding: Coding,
    mask: Packing | None,
    spill: tuple[Array, Array] | None,
) -> None:
    if spill is None:
        scratch = cuda.shared.array(0, source[1].dtype)
        rows = cuda.shared.array(0, int64)[(plan.cells * bits_of(scratch) + 63) >> 6 :]
    else:
        scratch, rows = spill[0][cuda.blockIdx.x], spill[1][cuda.blockIdx.x]
    for index in range(cuda.blockIdx.x, plan.tiles, cuda.gridDim.x):
        tile = tile_at(plan.tiling, index)
        gather(source, constants, (plan.tiling, tile), coding, mask, (scratch, rows))
        for stage in range(len(plan.stages)):
            _run_stage(scratch, plan, stage, tile.unused, source[0], mask)
        write((scratch, rows), (plan.tiling, tile), coding, mask, result)
        if spill is None and not SIMULATED:
            return  # there is a block for each tile, and knowing so frees registers


@device_function
def _run_stage(
    scratch: Array, plan: Schedule, stage: int, unused: int, image: Array, mask: Packing | None
) -> None:
    taps, bits = plan.taps, bits_of(image) if mask is None else 1
    fields = plan.stages[unsigned(stage)]
    target, chunk, stop = fields[0], fields[1], np.int32(fields[2] - unused)
    first, last = fields[3], fields[4]
    even, odd = cuda.local.array(_UNROLL, scratch.dtype), cuda.local.array(_UNROLL, scratch.dtype)
    warp, lane = divide(cuda.threadIdx.x, WARP)
    cuda.syncthreads()
    while chunk < stop:  # Numba's `range` would cost more than these loops' bodies
        base = np.int32(chunk + warp * WARP * _UNROLL + lane)
        busy = np.int32(base - lane) < stop
        for step in range(_UNROLL):
            even[step] = odd[step] = lane_mask(scratch)
        tap = np.int32(first if busy else last)
        while tap < last:
            at, shift = base + taps[unsigned(2 * tap)], taps[unsigned(2 * tap + 1)]
            if bits < 32 and shift:
                for step in range(_UNROLL):
                    _take_least(even, odd, step, straddle(scratch, at + step * WARP, shift), bits)
            else:
                for step in range(_UNROLL):
                    _take_least(even, odd, step, scratch[unsigned(at + step * WARP)], bits)
            tap = np.int32(tap + 1)
        cuda.syncthreads()  # the target may be the source
        if busy:
            for step in range(_UNROLL):
                least = upper_bytes(np.uint32(even[step]), np.uint32(odd[step]))
                place = unsigned(target + base + step * WARP)
                scratch[place] = scratch.dtype.type(least) if bits == 8 else odd[step]
        chunk = np.int32(chunk + cuda.blockDim.x * _UNROLL)


@jitable
def _take_least(even: Array, odd: Array, step: int, cell: Cell, bits: int) -> None:
    if bits == 1:
        odd[step] &= cell
    elif bits >= 32:
        odd[step] = min(odd[step], cell)
    else:
        odd[step] = least_halves(np.uint32(odd[step]), np.uint32(cell))
        if bits == 8:
            even[step] = least_halves(np.uint32(even[step]), np.uint32(cell << 8))
