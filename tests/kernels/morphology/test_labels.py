import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import napari_cc as cc
from tests import oracles
from tests.kernels.measure.test_measure import some_ids
from tests.strategies import layouts, patchy, shapes_and_axes, windows

DTYPES = st.sampled_from(["i4", "u1", "?", "u8", "f4"])


def draw_case(data, geometry, dtype):
    labels = data.draw(patchy(geometry[0], some_ids(dtype)))
    constants = np.append(some_ids(dtype), np.zeros(2, dtype))
    return labels, *data.draw(windows(*geometry, constants))


@given(data=st.data(), geometry=shapes_and_axes(), dtype=DTYPES, layout=layouts)
def test_erode_labels_equals_the_oracle(device, data, geometry, dtype, layout):
    labels, footprint, options = draw_case(data, geometry, dtype)
    result = cc.erode_labels(layout(labels), footprint, device=device, **options)
    expected = oracles.erode_labels(np.nan_to_num(labels), footprint, **options)
    np.testing.assert_array_equal(result, expected, strict=True)


@given(data=st.data(), geometry=shapes_and_axes(), dtype=DTYPES, layout=layouts)
def test_dilate_labels_equals_the_oracle(device, many_threads, data, geometry, dtype, layout):
    many_threads(2)
    labels, footprint, options = draw_case(data, geometry, dtype)
    result = cc.dilate_labels(layout(labels), footprint, device=device, **options)
    expected = oracles.dilate_labels(np.nan_to_num(labels), footprint, **options)
    np.testing.assert_array_equal(result, expected, strict=True)


@pytest.mark.large
def test_sparse_seeds_in_an_anisotropic_stack(device):
    rng = np.random.default_rng(0)
    labels = rng.integers(1, 99, (9, 40, 200)) * (rng.random((9, 40, 200)) < 0.002)
    ball = cc.footprint("ball", 0.9, ndim=3, spacing=(0.3, 0.1, 0.1))
    result = cc.dilate_labels(labels, ball, spacing=(0.3, 0.1, 0.1), device=device)
    np.testing.assert_array_equal(result, oracles.dilate_labels(labels, ball, np.array([3, 1, 1])))


@pytest.mark.large
@pytest.mark.parametrize("border", ["constant", "wrap"])
def test_objects_farther_than_a_byte_can_count(device, border):
    labels = np.zeros((4, 900), np.int32)
    labels[0, 290], labels[3, 291], labels[2, 880] = 5, 3, 4
    box = np.ones((7, 601), bool)
    result = cc.dilate_labels(labels, box, border=border, device=device)
    np.testing.assert_array_equal(result, oracles.dilate_labels(labels, box, border=border))


def test_absurd_iterations_end_when_nothing_changes():
    assert cc.dilate_labels([0, 2, 0, 0, 0, 1], [1, 1, 1], iterations=10**20).tolist() == [
        2,
        2,
        2,
        1,
        1,
        1,
    ]


@pytest.mark.parametrize("operation", [cc.erode_labels, cc.dilate_labels])
def test_negative_ids_and_empty_images(operation):
    with pytest.raises(ValueError, match="labels must hold no negative ids, got -2"):
        operation([1, -2], [1, 1])
    assert operation(np.empty((3, 0), int), [[1]]).shape == (3, 0)
