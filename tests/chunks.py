"""For testing that, over random chunkings, an operation gives the in-memory result."""

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st

from tests.strategies import patchy, shapes_and_axes

dask, da = pytest.importorskip("dask"), pytest.importorskip("dask.array")
quick = settings(max_examples=settings().max_examples // 2)
on_one_thread = [
    pytest.mark.filterwarnings("ignore:invalid value"),
    pytest.mark.usefixtures("dask_on_one_thread"),
]


def chunked(array, rng):
    """Up to about 30 chunks of uneven sizes, some of them empty."""
    most = max(round(30 ** (1 / array.ndim)), 2)
    cuts = [np.sort(rng.integers(0, n + 1, rng.integers(most + 1))) for n in array.shape]
    chunks = [np.diff([0, *each, n]).tolist() for each, n in zip(cuts, array.shape, strict=True)]
    return da.from_array(array, tuple(map(tuple, chunks)))


def check(operation, image, rng, *arguments, close=False, **options):
    lazy, expected = (
        operation(chunked(image, rng), *arguments, **options),
        operation(image, *arguments, **options),
    )
    assert isinstance(lazy, da.Array)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    if close:
        np.testing.assert_allclose(lazy.compute(), expected, 1e-9, 1e-6, strict=True)
    else:
        np.testing.assert_array_equal(lazy.compute(), expected, strict=True)


@st.composite
def label_images(draw, dtypes=("?", "u1", "i8", "f4")):
    (shape, axes), dtype = draw(shapes_and_axes()), draw(st.sampled_from(dtypes))
    return draw(patchy(shape, np.array([True] if dtype == "?" else [3, 1, 2], dtype))), axes
