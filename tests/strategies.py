"""Hypothesis strategies for images as users have them."""

import numpy as np
from hypothesis import strategies as st

from tests.conftest import SIMULATED
from tests.oracles import PAD_MODES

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


@st.composite
def grey(draw, shape, dtype):
    """Noise over the dtype's whole range, with its extremes and, for floats, a few NaN."""
    rng, dtype = draw(generators), np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < draw(st.sampled_from([0.5, 0.03, 0.97]))
    image = rng.integers(0, 256, (*shape, dtype.itemsize), np.uint8).view(dtype)[..., 0]
    if dtype.kind == "f":
        image = (100 * rng.standard_normal(shape)).astype(dtype)
        image[rng.random(shape) < 0.01] = draw(st.sampled_from([0, np.nan, -np.nan]))
    special = rng.random(shape) < 0.05
    image[special] = rng.choice(extreme_values(dtype), special.sum())
    return image


@st.composite
def windows(draw, shape, axes, constants):
    """A footprint, and the options of a morphology call. `constants` are fit for `border_value`."""
    rng, ndim = draw(generators), len(axes or shape)
    sides = [3, 2, 1, 4, 5] + ([] if SIMULATED else [7, 12, 23][: 4 - ndim])
    size = [draw(st.sampled_from(sides)) for _ in range(ndim)]
    size[-1] = draw(st.sampled_from([size[-1]] * 5 + [70 if ndim < 3 else 9]))
    footprint = rng.random(size) < draw(st.sampled_from([1, 0.9, 0.5, 0.1]))
    footprint.flat[rng.integers(footprint.size)] = True
    others = [n for axis, n in enumerate(shape) if axes and axis not in axes]
    values = [None, None, rng.choice(constants), rng.choice(constants, others[-1:] or None)]
    return footprint, {
        "anchor": draw(st.sampled_from([None, [int(rng.integers(n)) for n in size]])),
        "iterations": draw(st.sampled_from([1, 1, 2, 3, 0])),
        "border": draw(st.sampled_from(list(PAD_MODES))),
        "border_value": values[draw(st.integers(0, 3))],
        "axes": axes,
    }
