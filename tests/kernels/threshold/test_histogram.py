import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from napari_cc_kernels import bin_counts, bin_width, finite_range
from tests.strategies import DTYPES, grey, layouts


@given(st.data(), st.sampled_from(DTYPES[1:]), layouts, st.integers(1, 3))
def test_counts(device, many_threads, data, dtype, layout, threads):
    many_threads(threads)
    image = data.draw(grey((7, 40), dtype))
    values = image[np.isfinite(image)].tolist()
    low, high = finite_range(layout(image))
    assert (low, high) == (min(values), max(values))
    if image.dtype.kind == "f":
        numbers = [min(int((value - low) / (high - low) * 256), 255) for value in values]
    else:
        numbers = [(value - low) // bin_width(low, high) for value in values]
    np.testing.assert_array_equal(
        bin_counts(layout(image), low, high, device), np.bincount(numbers)
    )


def test_no_finite_value():
    assert finite_range(np.array([np.nan, np.inf])) == finite_range(np.empty(0)) == ()
