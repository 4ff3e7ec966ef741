"""Hypothesis strategies for images as users have them."""

import numpy as np
from hypothesis import strategies as st

from tests.conftest import SIMULATED

DTYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]

#: Lengths on both sides of the 8-pixel vectors and 64-pixel words.
_WIDTHS = st.one_of(st.integers(1, 10), st.sampled_from([63, 64, 65, 127, 128, 129, 200, 300]))
_MOST_PIXELS = 400 if SIMULATED else 6000


def _unaligned(array):
    raw = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    raw[...] = array
    return raw


def _read_only(array):
    array = array.copy()
    array.setflags(write=False)
    return array


#: The same values, held in memory in different ways.
LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "strided": lambda array: array.repeat(2, axis=-1)[..., ::2],
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
    "read-only": _read_only,
    "unaligned": _unaligned,
}
layouts = st.sampled_from(list(LAYOUTS.values()))
generators = st.integers(0, 2**32).map(np.random.default_rng)


@st.composite
def shapes_and_axes(draw, frames=True):
    """A shape, and `axes` for it: None, or 1 to 3 of its axes."""
    ndim = draw(st.sampled_from([2, 3, 1]))
    extra = draw(st.sampled_from([0, 0, 1, 2])) if frames else 0
    shape = [draw(_WIDTHS)]
    for _ in range(ndim + extra - 1):
        room = max(_MOST_PIXELS // int(np.prod(shape)), 1)
        shape.insert(0, min(draw(st.sampled_from([5, 4, 3, 2, 1, 8, 13])), room))
    if not extra:
        return tuple(shape), None
    order = draw(st.one_of(st.just(range(len(shape))), st.permutations(range(len(shape)))))
    return tuple(shape), tuple(order[-ndim:])


def extreme_values(dtype):
    """Distinct non-zero values that a careless cast or comparison would merge or lose."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([True])
    if dtype.kind == "f":
        return np.array([1, -1, np.inf, np.finfo(dtype).smallest_subnormal, -np.inf], dtype)
    limits = np.iinfo(dtype)
    return np.array([limits.max, limits.max - 1, 1, limits.min or 2 ** (limits.bits - 1)], dtype)


@st.composite
def patchy(draw, shape, values):
    """Patches of some of `values` on a background of zeros, and for floats NaN and -0 too."""
    rng = draw(generators)
    values = values[: draw(st.integers(1, len(values)))]
    grain = [draw(st.sampled_from([1, 1, 2, 3])) for _ in shape]
    grain[-1] = draw(st.sampled_from([1, 1, 2, 5, 70]))
    coarse = [-(-length // step) for length, step in zip(shape, grain, strict=True)]
    nothing = [0, np.nan, -np.nan, -0.0] if values.dtype.kind == "f" else [0]
    density = draw(st.sampled_from([0.5, 0.3, 0.1, 0.7, 0.9, 1.0, 0.0]))
    image = np.where(
        rng.random(coarse) < density,
        rng.choice(values, coarse),
        rng.choice(np.array(nothing, values.dtype), coarse),
    )
    for axis, step in enumerate(grain):
        image = image.repeat(step, axis)
    return image[tuple(map(slice, shape))]
