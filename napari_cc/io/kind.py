"""Tell intensities, masks and labels apart by their values."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from napari_cc_kernels import Array

#: The sides of the blocks in which a plane and a volume are sampled.
_SIDES = {1: (2**20,), 2: (1024, 1024), 3: (16, 256, 256)}
_MOST_BLOCKS, _ENOUGH_FOREGROUND = 64, 2**18
_MOST_PAIRS = 2**16
_GOLDEN = (5**0.5 - 1) / 2


def judged_kind(pixels: Array, axes: str) -> str:
    """Return "mask", "labels" or "intensity", from the same sample wherever the pixels lie.

    A mask is zero and one other whole number. In labels, each whole number is one flat object.
    """
    if pixels.dtype.kind == "b":
        return "mask"
    if "S" in axes or not {*axes} & {*"ZYX"}:
        return "intensity"
    values: set[int] = set()
    counts: Counter[str] = Counter()
    for block in _blocks(pixels, axes):
        block = np.nan_to_num(block, nan=0, posinf=-1) if block.dtype.kind == "f" else block
        if block.min() < 0 or (block.dtype.kind == "f" and (block % 1).any()):
            return "intensity"
        counts.update(_contacts(block))
        if counts["touching"] > max(counts["flat"], counts["edge"]):  # as in any noisy image
            return "intensity"
        ids, whole = _objects(block)
        counts.update(ids=len(ids), whole=whole, background=int((block == 0).sum()))
        values.update(ids.tolist())
        if counts["flat"] > _ENOUGH_FOREGROUND and len(values) > 1:
            break
    if len(values) < 2:
        return "mask" if values and counts["background"] else "intensity"
    return "labels" if _are_ids(values, counts) else "intensity"


def _are_ids(values: set[int], counts: Counter[str]) -> bool:
    if counts["whole"] <= counts["ids"] / 2:  # one value for many objects: a brightness, or a class
        return False
    if counts["touching"] <= counts["edge"]:  # objects on a background
        return True
    # Objects that fill the image, unlike the steps of a gradient or a few shapes on grey.
    is_gradient = counts["steps"] > 0.7 * counts["touching"]
    return not is_gradient and (max(values) == len(values) or len(values) >= 10)


def _blocks(pixels: Array, axes: str) -> Iterator[np.ndarray]:
    """From the middle, and then scattered over the whole array."""
    spatial = [axis for axis, letter in enumerate(axes) if letter in "ZYX"]
    sides = np.ones(len(axes), int)
    sides[spatial] = _SIDES[len(spatial)]
    grid = (-(-np.array(pixels.shape) // sides)).tolist()
    count = math.prod(grid)
    stride = next(n for n in itertools.count(int(count * _GOLDEN)) if math.gcd(n, count) == 1)
    for turn in range(min(count, _MOST_BLOCKS)):
        starts = sides * np.unravel_index((count // 2 + turn * stride) % count, grid)
        block = np.asarray(pixels[tuple(map(slice, starts.tolist(), (starts + sides).tolist()))])
        yield block.reshape([block.shape[axis] for axis in spatial])


def _contacts(block: np.ndarray) -> Counter[str]:
    """Pairs of neighbours in a plane: within a value, between two, and between one and zero.

    "steps" are those between two values with no other between them, as in a gradient.
    """
    counts: Counter[str] = Counter()
    for axis in range(block.ndim)[-2:]:
        lines = np.moveaxis(block, axis, -1)
        first, second = lines[..., :-1], lines[..., 1:]
        differ, inside = first != second, (first != 0) & (second != 0)
        touching = np.array([first[differ & inside], second[differ & inside]])
        counts.update(
            flat=int(np.count_nonzero(inside & ~differ)),
            touching=touching.shape[1],
            edge=int(np.count_nonzero(differ & ~inside)),
            steps=_count_steps(touching),
        )
    return counts


def _count_steps(pairs: np.ndarray) -> int:
    first, second = np.unique(pairs[:, :_MOST_PAIRS], return_inverse=True)[1].reshape(2, -1)
    return round(np.mean(abs(first - second) == 1) * pairs.shape[1]) if len(first) else 0


def _objects(block: np.ndarray) -> tuple[np.ndarray, int]:
    """The values but zero, and how many of them lie in one piece."""
    from skimage.measure import label  # our own would first have to be compiled

    pieces, count = label(block.astype(np.int64), return_num=True)
    value_of = np.zeros(count + 1, block.dtype)
    value_of[pieces] = block
    ids, parts = np.unique(value_of[1:], return_counts=True)
    return ids, int(np.count_nonzero(parts == 1))
