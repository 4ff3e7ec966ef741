"""Cut and resample all boxes in one launch. A thread takes a column or two of a strip of rows."""

from typing import Any, NamedTuple

import numpy as np

from .._base.bits import ONE, divide, unsigned
from .._base.borders import OUTSIDE
from .._base.cache import cached_plan
from .._base.jit import jitable
from .._base.scalars import cast
from .._base.types import Array
from .._cuda.device import SIMULATED, arrays, current_gpu
from .._cuda.runtime import WARP, Kernel, Launch, Slot, cuda, device_function, share_of
from .._cuda.transfer import upload_into
from .taps import (
    Crops,
    Owners,
    Taps,
    Values,
    first_item,
    first_pixel,
    is_owned,
    joined,
    mix,
    rounded,
    size_of,
    write_taps,
)

_STRIP = 2 if SIMULATED else 32  # rows
#: Columns that share a thread, and so its reads of the rows' taps, if crops are flat.
_TOGETHER = 2
_NO_FIRSTS = np.empty((2, 0), np.int64)


class _Job(NamedTuple):
    crops: Crops
    owners: Owners
    values: Values
    taps: Taps
    #: If crops differ in size, the first tap and the first thread of each, and then the totals.
    firsts: Array
    out: Array


class _Column(NamedTuple):
    box: int
    item: int  # where its frame and channel start in the image
    label: int  # where its frame starts in the labels
    z_tap: int
    y_tap: int  # of its first row
    x_tap: int
    rows: int
    out: int
    out_stride: int
    place: int  # among the items of a row


class _Shapes(NamedTuple):
    """All that the launches depend on, beside the arrays' contents."""

    lists: tuple[tuple[int, ...], ...]  # the shapes of the host's int64 arrays
    images: tuple[tuple[np.dtype, tuple[int, ...]], ...]  # pixels, labels and output
    geometry: tuple[Any, ...]  # the rest of `Crops`
    fill: tuple[Any, str]  # printed too, since equal numbers may differ in type or sign
    rounder: float
    weights: np.dtype | None
    taps: int
    threads: int
    is_flat: bool
    gpu: int


def sample(
    crops: Crops, owners: Owners, values: Values, weights: np.dtype | None, out: Array
) -> None:
    """Fill the flat `out`, by nearest neighbours unless `weights` gives a dtype to mix in.

    The lists of boxes, frames and ids are on the host.
    """
    count, firsts = len(crops.boxes), _NO_FIRSTS
    depth, height, width = crops.size if crops.size[0] else crops.own_sizes().T
    strips = crops.repeats * depth * -(-height // _STRIP)
    is_flat = weights is not None and crops.boxes.shape[1] < 6 and len(owners.ids) == 0
    lanes = -(-width * crops.channels // (_TOGETHER if is_flat else 1))
    needs = (depth + height + width, strips * lanes)
    if crops.size[0]:
        taps, threads = needs[0] * count, needs[1] * count
    else:
        firsts = np.zeros((2, count + 1), np.int64)
        taps, threads = np.cumsum(needs, axis=1, out=firsts[:, 1:])[:, -1].tolist()
    lists = (crops.boxes, crops.frames, crops.firsts, owners.frames, owners.ids, firsts)
    images = (values.pixels, owners.labels, out)
    shapes = _Shapes(
        tuple([each.shape for each in lists]),
        tuple([(each.dtype, each.shape) for each in images]),
        (crops.repeats, crops.shape, crops.channels, crops.size),
        (values.fill, repr(values.fill)),
        values.rounder,
        weights,
        taps,
        threads,
        is_flat,
        current_gpu(),
    )
    places, scratch_bytes, launches = _plan_launches(shapes)
    scratch = arrays().empty(scratch_bytes, np.uint8)
    for each, place in zip(lists, places, strict=True):
        if each.size:
            upload_into(scratch, place, each.astype(np.int64, order="C", copy=False))
    for launch in launches:
        launch(*images, scratch)


@cached_plan
def _plan_launches(shapes: _Shapes) -> tuple[list[int], int, tuple[Launch, ...]]:
    """Each list's place in a scratch array that also holds the taps, its size, and launches."""
    pixels, labels, out = (Slot(number, *each) for number, each in enumerate(shapes.images))
    slots: list[Slot] = []
    mixed = 0 if shapes.weights is None else shapes.taps
    for shape in (*shapes.lists, (shapes.taps,), (mixed,)):
        slots.append(Slot(3, np.dtype(np.int64), shape, slots[-1].end if slots else 0))
    boxes, frames, starts, owner_frames, ids, firsts, near, far = slots
    taps = Taps(near, far, Slot(3, np.dtype(shapes.weights or "f4"), (mixed,), far.end))
    repeats, image_shape, channels, size = shapes.geometry
    crops = Crops(boxes, frames, repeats, image_shape, channels, size, starts)
    values = Values(pixels, shapes.fill[0], shapes.rounder)
    job = _Job(crops, Owners(labels, owner_frames, ids), values, taps, firsts, out)
    mixing = _mix_flat_columns if shapes.is_flat else _mix_columns
    launches = (
        _find_taps.prepare(boxes.shape[0] * WARP, crops, firsts, taps),
        (mixing if mixed else _copy_columns).prepare(shapes.threads, job, shapes.threads),
    )
    return [slot.offset for slot in slots[: len(shapes.lists)]], taps.weight.end, launches


@device_function
def _first_tap(crops: Crops, firsts: Array, box: int) -> int:
    depth, height, width = crops.size
    return box * (depth + height + width) if depth else firsts[0, box]


@Kernel
def _find_taps(crops: Crops, firsts: Array, taps: Taps) -> None:
    for thread in share_of(len(crops.boxes) * WARP):
        box, lane = divide(thread, WARP)
        write_taps(box, (lane, WARP), _first_tap(crops, firsts, box), crops, taps)


@device_function
def _column(job: _Job, thread: int, threads: int, together: int) -> _Column:
    crops = job.crops
    if crops.size[0]:
        box, rest = divide(thread, divide(threads, len(crops.boxes))[0])
    else:
        box, after = 0, len(crops.boxes)
        while after - box > 1:
            middle = (box + after) >> 1
            box, after = (middle, after) if job.firsts[1, middle] <= thread else (box, middle)
        rest = thread - job.firsts[1, box]
    depth, height, width = size_of(crops, box)
    items = width * crops.channels
    rest, item = divide(rest, divide(items + together - 1, together)[0])
    plane, strip = divide(rest, (height + _STRIP - 1) // _STRIP)
    (repeat, z), (x, channel) = divide(plane, depth), divide(item, crops.channels)
    tap, y = _first_tap(crops, job.firsts, box), strip * _STRIP
    return _Column(
        box,
        first_pixel(crops, crops.frames, box, repeat) * crops.channels + channel,
        first_pixel(crops, job.owners.frames, box, 0),
        tap + z,
        tap + depth + y,
        tap + depth + height + x,
        min(_STRIP, height - y),
        first_item(crops, box) + (plane * height + y) * items + item,
        items,
        item,
    )


@device_function
def _read(job: _Job, column: _Column, position: int, like: Array) -> Any:
    if is_owned(job.owners, column.box, column.label, position):
        return cast(like, job.values.pixels[unsigned(column.item + position * job.crops.channels)])
    return cast(like, job.values.fill)


@Kernel
def _copy_columns(job: _Job, threads: int) -> None:
    for thread in share_of(threads):
        column, near = _column(job, thread, threads, 1), job.taps.near
        line = joined(near[column.z_tap], near[column.x_tap])
        for y in range(column.rows):
            value = _read(job, column, joined(line, near[unsigned(column.y_tap + y)]), job.out)
            job.out[unsigned(column.out + y * column.out_stride)] = value


@device_function
def _mix_plane(job: _Job, column: _Column, sides: tuple[int, int], across: Any, y: int) -> Any:
    taps, tap, (left, right) = job.taps, unsigned(column.y_tap + y), sides
    top, bottom, like = taps.near[tap], taps.far[tap], taps.weight
    a, b = _read(job, column, joined(left, top), like), _read(job, column, joined(right, top), like)
    c = _read(job, column, joined(left, bottom), like)
    d = _read(job, column, joined(right, bottom), like)
    return mix(taps, mix(taps, a, b, across), mix(taps, c, d, across), taps.weight[tap])


@Kernel
def _mix_flat_columns(job: _Job, threads: int) -> None:
    """The usual case, of one plane and no owners."""
    taps, channels, like = job.taps, job.crops.channels, job.taps.weight
    sides, steps = cuda.local.array((_TOGETHER, 2), np.int64), cuda.local.array(_TOGETHER, np.int64)
    across, lines = (
        cuda.local.array(_TOGETHER, like.dtype),
        cuda.local.array((_TOGETHER, 2), like.dtype),
    )
    for thread in share_of(threads):
        column, fill = _column(job, thread, threads, _TOGETHER), cast(like, job.values.fill)
        own_x, own_channel = divide(column.place, channels)
        apart = divide(column.out_stride + _TOGETHER - 1, _TOGETHER)[0]
        for n in range(_TOGETHER):  # one past the row's end does the first again
            steps[n] = n * apart if column.place + n * apart < column.out_stride else 0
            x, channel = divide(column.place + steps[n], channels)
            tap = unsigned(column.x_tap - own_x + x)
            sides[n, 0], sides[n, 1] = (
                taps.near[tap] * channels + channel,
                taps.far[tap] * channels + channel,
            )
            across[n] = taps.weight[tap]
        image, tap, out = (
            job.values.pixels[column.item - own_channel :],
            unsigned(column.y_tap),
            column.out,
        )
        rows, held_top, held_bottom = np.int32(column.rows), OUTSIDE - 1, OUTSIDE - 1
        while rows:
            top, bottom, down = taps.near[tap], taps.far[tap], taps.weight[tap]
            if top != held_top or bottom != held_bottom:  # enlarging, rows mix the same two
                held_top, held_bottom = top, bottom
                for n in range(_TOGETHER):
                    for side in range(2):
                        row = (bottom if side else top) * channels
                        left = _pixel(image, row, sides[n, 0], fill, like)
                        right = _pixel(image, row, sides[n, 1], fill, like)
                        lines[n, side] = mix(taps, left, right, across[n])
            for n in range(_TOGETHER):
                value = mix(taps, lines[n, 0], lines[n, 1], down)
                job.out[unsigned(out + steps[n])] = rounded(taps, job.values, value)
            rows, tap, out = np.int32(rows - 1), tap + ONE, out + column.out_stride


@jitable
def _pixel(image: Array, row: int, x: int, fill: Any, like: Array) -> Any:
    return fill if (row | x) < 0 else cast(like, image[unsigned(row + x)])


@Kernel
def _mix_columns(job: _Job, threads: int) -> None:
    for thread in share_of(threads):
        column, taps = _column(job, thread, threads, 1), job.taps
        left, right, across = (
            taps.near[column.x_tap],
            taps.far[column.x_tap],
            taps.weight[column.x_tap],
        )
        near, far = taps.near[column.z_tap], taps.far[column.z_tap]
        front, back = (
            (joined(near, left), joined(near, right)),
            (joined(far, left), joined(far, right)),
        )
        for y in range(column.rows):
            value = _mix_plane(job, column, front, across, y)
            if near != far:
                behind = _mix_plane(job, column, back, across, y)
                value = mix(taps, value, behind, taps.weight[column.z_tap])
            job.out[unsigned(column.out + y * column.out_stride)] = rounded(taps, job.values, value)
