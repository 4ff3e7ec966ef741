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
        block = np.nan_to_num(block, nan=0, posinf=0.5) if block.dtype.kind == "f" else block
        if block.min() < -1 or (block.dtype.kind == "f" and (block % 1).any()):
            return "intensity"
        counts.update(background=int((block == 0).sum()), ignored=int((block < 0).sum()))
        block = block.clip(0)  # annotations mark with -1 what to ignore
        counts.update(_contacts(block))
        if counts["touching"] > max(counts["flat"], counts["edge"]):  # as in any noisy image
            return "intensity"
        ids, whole = _objects(block)
        if block.ndim == 3 and whole <= len(ids) / 2 and ids.max(initial=0) == len(ids) > 2:
            ids, whole = _objects(
                block[np.count_nonzero(block, (1, 2)).argmax()]
            )  # each plane's own
        counts.update(ids=len(ids), whole=whole)
        values.update(ids.tolist())
        if counts["flat"] > _ENOUGH_FOREGROUND and len(values) > 1:
            break
    if len(values) < 2:
        return "mask" if values and counts["background"] and not counts["ignored"] else "intensity"
    return "labels" if _are_ids(values, counts) else "intensity"


def _are_ids(values: set[int], counts: Counter[str]) -> bool:
    is_numbered, touching = max(values) == len(values), counts["touching"]
    if counts["whole"] <= counts["ids"] / 2:  # one value for many objects: a brightness, or a class
        return False
    if counts["flat"] < max(touching, counts["ids"]):  # single pixels, as in a thresholded image
        return is_numbered
    if touching <= counts["edge"]:  # objects on a background
        return True
    # Objects that fill the image, unlike the steps of a gradient or shapes on grey.
    is_shaded = counts["steps"] > 0.7 * touching or counts["darkest"] > 0.8 * touching
    return not is_shaded and (is_numbered or len(values) >= 10)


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

    Of those between two, "steps" have no other value between them, and "darkest" have the least.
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
            darkest=int((touching == touching.min(initial=block.max())).sum()),
        )
    return counts


def _count_steps(pairs: np.ndarray) -> int:
    first, second = np.unique(pairs[:, :_MOST_PAIRS], return_inverse=True)[1].reshape(2, -1)
    return round(np.mean(abs(first - second) == 1) * pairs.shape[1]) if len(first) else 0


def _objects(block: np.ndarray) -> tuple[np.ndarray, int]:
    """The values but zero, and how many of them lie nearly all in one piece."""
    from skimage.measure import label  # our own would first have to be compiled

    pieces, count = label(block.astype(np.int64), return_num=True)
    value_of = np.zeros(count + 1, block.dtype)
    value_of[pieces] = block
    ids, owners = np.unique(value_of[1:], return_inverse=True)
    sizes = np.bincount(pieces.ravel())[1:]
    return ids, int(np.count_nonzero(sizes > 0.8 * np.bincount(owners, sizes)[owners]))
