"""Make a contiguous copy of an array, on all threads."""

import numpy as np

from .._base.bits import unsigned
from .._base.pixels import unsigned_like
from .._base.types import Array
from .pool import parallel_kernel, part_of, pool_for, run_all, split, threads_for, threads_of

_COPY_ONE_ITEM = 0.5  # nanoseconds, roughly
_FEW_ITEMS, _FEW_CHANNELS, _TILE = 2**16, 4, 64


def contiguous(array: np.ndarray) -> np.ndarray:
    """In C order, aligned and in native byte order."""
    dtype, cost = array.dtype.newbyteorder("="), array.size * _COPY_ONE_ITEM
    if array.size < _FEW_ITEMS:
        return array.astype(dtype, order="C")
    copy = np.empty(array.shape, dtype)
    source, target = array.squeeze(), copy.squeeze()
    fastest = int(np.abs(source.strides).argmin())
    is_turned = fastest < source.ndim - 1 and source.shape[fastest] >= _TILE // 4
    if is_turned and source.ndim <= 4 and array.dtype.isnative and array.flags.aligned:
        bits, lead = unsigned_like(dtype), (None,) * (4 - source.ndim)
        source, target = (np.moveaxis(a.view(bits), fastest, -2)[lead] for a in (source, target))
        pool = pool_for(cost)
        tiles = np.empty((4 * threads_of(pool), _TILE, _TILE), bits)
        _turn(pool, len(tiles), read_only(source), target, tiles)
    else:
        parts = 4 * threads_for(cost)
        copy_slab = _by_channel if source.ndim > 1 and _has_few_channels(source) else np.copyto
        axis = int(np.argmax(np.minimum(source.shape, parts)))
        source, target = source.swapaxes(0, axis), target.swapaxes(0, axis)
        slabs = [slice(*part) for part in split(len(source), parts)]
        run_all(lambda slab: copy_slab(target[slab], source[slab]), slabs, cost)
    return copy


def _has_few_channels(source: np.ndarray) -> bool:
    """And gaps between its pixels, as in the RGB of RGBA: NumPy would start a loop for each."""
    channels, (pixel, channel) = source.shape[-1], source.strides[-2:]
    return channels <= _FEW_CHANNELS and pixel != channels * channel


def _by_channel(target: np.ndarray, source: np.ndarray) -> None:
    for channel in range(source.shape[-1]):
        target[..., channel] = source[..., channel]


@parallel_kernel
def _turn(part: int, source: Array, target: Array, tiles: Array) -> None:
    """The source runs along axis 2 and the target along axis 3, so both go through a small tile.

    NumPy's own copy would take a cache miss for each item of one of them.
    """
    frames, planes, height, width = target.shape
    bands, tile = -(-height // _TILE), tiles[part]
    for task in range(*part_of(frames * planes * bands, part, len(tiles))):
        (frame, plane), top = divmod(task // bands, planes), task % bands * _TILE
        rows = min(_TILE, height - top)
        for left in range(0, width, _TILE):
            columns = min(_TILE, width - left)
            for x in range(columns):
                line = source[frame, plane, top:, left + x]
                for y in range(unsigned(rows)):
                    tile[unsigned(x), y] = line[y]
            for y in range(rows):
                row = target[frame, plane, top + y, left:]
                for x in range(unsigned(columns)):
                    row[x] = tile[x, unsigned(y)]


def read_only(array: np.ndarray) -> np.ndarray:
    """Guards an input, and spares Numba a second signature for inputs that are read-only."""
    view = array.view()
    view.setflags(write=False)
    return view
