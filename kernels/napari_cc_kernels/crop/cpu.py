"""Cut and resample all boxes in one parallel pass."""

from typing import NamedTuple

import numpy as np

from .._base.bits import bits_of, divide, unsigned
from .._base.jit import jitable
from .._base.pixels import unsigned_like
from .._base.scalars import cast
from .._base.types import Array
from .._cpu import simd
from .._cpu.copying import read_only
from .._cpu.pool import parallel_kernel, part_of, pool_for, threads_of
from .taps import (
    Crops,
    Owners,
    Taps,
    Values,
    first_item,
    first_pixel,
    is_inside,
    is_owned,
    joined,
    mix,
    rounded,
    size_of,
    write_taps,
)

_COPY_ONE_BYTE, _MIX_ONE_ITEM, _START_ONE_BOX = 0.15, 1, 300  # nanoseconds, roughly
_PARTS_PER_THREAD = 4
_MOST_TAPS = 2**21  # in the scratch arrays of all parts, unless one needs more
_AHEAD, _LINE_BITS = 4, 512  # how many rows early to fetch, and the size of a cache line
_GROUP, _WINDOW = 16, 32  # bytes that one shuffle gives, and that it picks from
_NOTHING = -2  # no position, not even outside


class _Job(NamedTuple):
    crops: Crops
    owners: Owners
    values: Values
    out: Array


class _Scratch(NamedTuple):
    """The taps of the current box, and again for each item (pixel and channel) of an output row."""

    taps: Taps
    items: Taps
    lines: Array  # source rows resampled along x: two from each of two planes
    gathered: Array  # the near and the far pixels of one of them
    #: For the near and the far, where each group's window on the source starts, and each item's
    #: place in its window.
    windows: Array
    places: Array


class _Box(NamedTuple):
    number: int
    pixel: int  # where its frame starts in the image
    label: int  # and in the labels
    width: int
    x_taps: int
    plain: bool  # every position is read


def sample(
    crops: Crops, owners: Owners, values: Values, weights: np.dtype | None, out: Array
) -> None:
    """Fill the flat `out`, by nearest neighbours unless `weights` gives a dtype to mix in."""
    crops = crops._replace(boxes=read_only(crops.boxes))
    job, count = _Job(crops, owners, values, out), len(crops.boxes)
    longest = crops.longest_side()
    cost = count * _START_ONE_BOX + (out.size * _MIX_ONE_ITEM if weights else 0)
    cost += out.nbytes * _COPY_ONE_BYTE
    pool = pool_for(cost)
    parts = 1 if threads_of(pool) == 1 else threads_of(pool) * _PARTS_PER_THREAD
    parts = min(parts, _MOST_TAPS // (longest * crops.channels) + 1)
    shares = -(-parts // count)  # of each box, when there are few

    def taps(length: int) -> Taps:
        mixed = (parts, length if weights else 0)
        near = np.empty((parts, length), "i8")
        return Taps(near, np.empty(mixed, "i8"), np.empty(mixed, weights or "f4"))

    items = taps(longest * crops.channels)
    lines = np.empty((parts, 4, items.weight.shape[1]), items.weight.dtype)
    sides, dtype = (parts, 2, items.weight.shape[1] + _GROUP), values.pixels.dtype
    gathering = (
        np.empty(sides, dtype),
        np.empty(sides, "i8"),
        np.empty(sides, unsigned_like(dtype)),
    )
    scratch = _Scratch(taps(3 * longest), items, lines, *gathering)
    (_mix_boxes if weights else _copy_boxes)(pool, parts, job, scratch, shares)


@jitable
def _own(every: _Scratch, part: int) -> _Scratch:
    """From scratch arrays with a first axis of parts."""
    taps = Taps(every.taps.near[part], every.taps.far[part], every.taps.weight[part])
    items = Taps(every.items.near[part], every.items.far[part], every.items.weight[part])
    gathering = (every.gathered[part], every.windows[part], every.places[part])
    return _Scratch(taps, items, every.lines[part], *gathering)


@jitable
def _prepare(crops: Crops, scratch: _Scratch, box: int) -> None:
    taps, items = scratch.taps, scratch.items
    write_taps(box, (0, 1), 0, crops, taps)
    depth, height, width = size_of(crops, box)
    for channel in range(crops.channels):
        for x in range(width):
            tap, item = unsigned(depth + height + x), unsigned(x * crops.channels + channel)
            items.near[item] = taps.near[tap] * crops.channels + channel
            if len(taps.weight):
                items.far[item] = taps.far[tap] * crops.channels + channel
                items.weight[item] = taps.weight[tap]


@jitable
def _find_windows(scratch: _Scratch, count: int) -> bool:
    """Whether each group of items is close enough together to be gathered with one shuffle."""
    lanes, window = simd.lanes_in(scratch.places, _GROUP), simd.lanes_in(scratch.places, _WINDOW)
    if lanes < 4:  # no quicker than one by one
        return False
    for side, positions in enumerate((scratch.items.near, scratch.items.far)):
        windows, places = scratch.windows[side], scratch.places[side]
        for group, first in enumerate(range(0, count, lanes)):
            start = positions[first]
            for i in range(unsigned(first), unsigned(min(first + lanes, count))):
                start = min(start, positions[i])
            for i in range(first, first + lanes):
                place = positions[unsigned(min(i, count - 1))] - start
                if place >= window:
                    return False
                places[unsigned(i)] = place
            windows[group] = start
    return True


@jitable
def _box(job: _Job, number: int, repeat: int) -> _Box:
    crops, (depth, height, width) = job.crops, size_of(job.crops, number)
    pixel = first_pixel(crops, crops.frames, number, repeat)
    label = first_pixel(crops, job.owners.frames, number, 0)
    plain = len(job.owners.ids) == 0 and is_inside(crops, number)
    return _Box(number, pixel, label, width, depth + height, plain)


@jitable
def _rows(crops: Crops, box: int, share: int, shares: int) -> range:
    """This share of a box's output rows, counted through its planes and frames."""
    depth, height, _ = size_of(crops, box)
    rows = crops.repeats * depth * height
    return range(*part_of(rows, share, shares))


@parallel_kernel
def _copy_boxes(part: int, job: _Job, every: _Scratch, shares: int) -> None:
    scratch = _own(every, part)
    crops, near = job.crops, scratch.taps.near
    for task in range(*part_of(len(crops.boxes) * shares, part, len(every.lines))):
        number, share = divide(task, shares)
        _prepare(crops, scratch, number)
        depth, height, width = size_of(crops, number)
        items, rows = width * crops.channels, _rows(crops, number, share, shares)
        y = height
        for row in rows if width else range(0):
            if y == height:
                plane, y = divide(row, height)
                box, z = _box(job, number, plane // depth), plane % depth
            out = job.out[first_item(crops, number) + row * items :][:items]
            _copy_row(job, scratch, box, joined(near[z], near[depth + y]), out)
            y += 1


@jitable
def _copy_row(job: _Job, scratch: _Scratch, box: _Box, row: int, out: Array) -> None:
    channels, near = job.crops.channels, scratch.items.near
    pixels = job.values.pixels[(box.pixel + row) * channels :]
    if not box.plain:
        for x in range(box.width):
            position = joined(row, scratch.taps.near[unsigned(box.x_taps + x)])
            owned = is_owned(job.owners, box.number, box.label, position)
            for item in range(unsigned(x * channels), unsigned((x + 1) * channels)):
                fill = cast(out, job.values.fill)
                out[item] = cast(out, pixels[unsigned(near[item])]) if owned else fill
    elif job.crops.size[0] == 0 and near[len(out) - 1] - near[0] == len(out) - 1:
        pixels = pixels[near[0] :]
        for item in range(unsigned(len(out))):
            out[item] = pixels[item]
    else:
        for item in range(unsigned(len(out))):
            out[item] = pixels[unsigned(near[item])]


@parallel_kernel
def _mix_boxes(part: int, job: _Job, every: _Scratch, shares: int) -> None:
    scratch = _own(every, part)
    crops, taps, lines = job.crops, scratch.taps, scratch.lines
    depth, height, width = crops.size
    items = width * crops.channels
    for task in range(*part_of(len(crops.boxes) * shares, part, len(every.lines))):
        number, share = divide(task, shares)
        _prepare(crops, scratch, number)
        y, in_windows = height, _find_windows(scratch, items)
        for row in _rows(crops, number, share, shares):
            if y == height:
                plane, y = divide(row, height)
                box, z = _box(job, number, plane // depth), plane % depth
                held, upper = (_NOTHING, _NOTHING), 0
            if y + _AHEAD < height:
                _fetch_row(job, scratch, box, joined(taps.near[z], taps.near[depth + y + _AHEAD]))
                _fetch_row(job, scratch, box, joined(taps.near[z], taps.far[depth + y + _AHEAD]))
            # Going down, the lower line often becomes the upper one.
            wanted, two_planes = (
                (taps.near[depth + y], taps.far[depth + y]),
                taps.near[z] != taps.far[z],
            )
            if held[0] != wanted[0] and held[1] == wanted[0]:
                held, upper = (held[1], held[0]), 1 - upper
            for side in range(2):
                if held[side] != wanted[side]:
                    for far in range(1 + two_planes):
                        source = joined(taps.far[z] if far else taps.near[z], wanted[side])
                        line = lines[2 * far + (upper ^ side), :items]
                        _mix_row(job, scratch, box, in_windows, source, line)
            held = wanted
            out = job.out[first_item(crops, number) + row * items :][:items]
            down, deep = taps.weight[depth + y], taps.weight[z]
            a, b, c, d = lines[upper], lines[1 - upper], lines[2 + upper], lines[3 - upper]
            if two_planes:
                for i in range(unsigned(items)):
                    front, back = mix(taps, a[i], b[i], down), mix(taps, c[i], d[i], down)
                    out[i] = rounded(taps, job.values, mix(taps, front, back, deep))
            else:
                for i in range(unsigned(items)):
                    out[i] = rounded(taps, job.values, mix(taps, a[i], b[i], down))
            y += 1


@jitable
def _fetch_row(job: _Job, scratch: _Scratch, box: _Box, row: int) -> None:
    """A box's rows lie too far apart for the processor to foresee them."""
    pixels, channels = job.values.pixels, job.crops.channels
    start, last = (box.pixel + row) * channels, box.width * channels - 1
    left, right = start + scratch.items.near[0], start + scratch.items.far[last]
    step = _LINE_BITS // bits_of(pixels)
    if right - left < box.width * step:
        for at in range(left, right + step, step):
            simd.prefetch(pixels, at)


@jitable
def _shuffle_row(pixels: Array, scratch: _Scratch, count: int) -> None:
    lanes, window = simd.lanes_in(pixels, _GROUP), simd.lanes_in(pixels, _WINDOW)
    for side in range(2):
        windows, places = scratch.windows[side], scratch.places[side]
        target = scratch.gathered[side]
        for group, i in enumerate(range(0, count, lanes)):
            source = simd.load_padded(pixels, windows[unsigned(group)], window)
            simd.store(target, i, simd.shuffled(source, simd.load(places, i, lanes)))


@jitable
def _mix_row(
    job: _Job, scratch: _Scratch, box: _Box, in_windows: bool, row: int, line: Array
) -> None:
    channels, taps, items = job.crops.channels, scratch.taps, scratch.items
    pixels = job.values.pixels[(box.pixel + row) * channels :]
    if box.plain:
        left, right = scratch.gathered[0], scratch.gathered[1]
        if in_windows:
            _shuffle_row(pixels, scratch, len(line))
        else:
            for i in range(unsigned(len(line))):  # apart from the arithmetic, which then vectorises
                left[i], right[i] = pixels[unsigned(items.near[i])], pixels[unsigned(items.far[i])]
        for i in range(unsigned(len(line))):
            line[i] = mix(taps, cast(line, left[i]), cast(line, right[i]), items.weight[i])
        return
    fill = cast(line, job.values.fill)
    for x in range(box.width):
        tap = unsigned(box.x_taps + x)
        has_near = is_owned(job.owners, box.number, box.label, joined(row, taps.near[tap]))
        has_far = is_owned(job.owners, box.number, box.label, joined(row, taps.far[tap]))
        for item in range(unsigned(x * channels), unsigned((x + 1) * channels)):
            near = cast(line, pixels[unsigned(items.near[item])]) if has_near else fill
            far = cast(line, pixels[unsigned(items.far[item])]) if has_far else fill
            line[item] = mix(taps, near, far, items.weight[item])
