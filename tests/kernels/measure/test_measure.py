import numpy as np
import pytest
import skimage
from hypothesis import given
from hypothesis import strategies as st

import napari_cc as cc
from tests import oracles
from tests.strategies import DTYPES, extreme_values, layouts, patchy, shapes_and_axes


def some_ids(dtype):
    if np.dtype(dtype).kind == "f":
        return np.array([3, 2048, 1, 2], dtype)
    values = extreme_values(dtype)
    return values[values > 0]


@given(
    data=st.data(),
    geometry=shapes_and_axes(),
    dtype=st.sampled_from(DTYPES),
    layout=layouts,
    threads=st.integers(1, 9),
)
def test_any_label_image_equals_the_oracle(
    device, many_threads, data, geometry, dtype, layout, threads
):
    many_threads(threads)
    shape, axes = geometry
    labels = layout(data.draw(patchy(shape, some_ids(dtype))))
    stats = cc.measure(labels, axes=axes, device=device)
    assert oracles.as_lists(stats) == oracles.measure(labels, axes)


@pytest.mark.large
@pytest.mark.parametrize("shape", [(90, 140), (12, 30, 70)])
def test_columns_equal_regionprops(device, many_threads, shape):
    many_threads(3)
    labels = np.random.default_rng(0).integers(0, 500, shape)
    stats = cc.measure(labels, device=device)
    expected = skimage.measure.regionprops_table(
        labels, properties=["label", "area", "bbox", "centroid"]
    )
    assert list(stats) == list(expected)
    for name, column in expected.items():
        np.testing.assert_allclose(stats[name], column, rtol=1e-12)


@pytest.mark.parametrize("step", [1, 2**8, 2**32, 2**52])
def test_ids_in_any_pattern(device, step):
    labels = np.random.default_rng(0).integers(0, 60, (3, 70)) * step
    assert oracles.as_lists(cc.measure(labels, device=device)) == oracles.measure(labels)


def test_one_pixel_with_a_huge_id_is_one_row(device):
    stats = cc.measure(np.array([[0, 2**40]]), device=device)
    assert (stats.n_rows, stats.max_label) == (1, 2**40)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([1, -3], "no negative ids, got -3"),
        ([1.0, -np.inf], "no negative ids, got -inf"),
        ([1.0, 2.5], "whole-number ids, got 2.5"),
        ([1.0, np.inf], "whole-number ids, got inf"),
    ],
)
def test_values_that_are_not_ids(device, labels, message):
    with pytest.raises(ValueError, match=message):
        cc.measure(labels, device=device)


def test_sums_that_could_overflow_are_refused():
    with pytest.raises(ValueError, match="would not fit in 64 bits"):
        cc.measure(np.broadcast_to(np.uint8(1), (2**33,)))
