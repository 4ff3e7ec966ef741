import numpy as np
import pytest
import skimage
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import napari_cc as cc
from tests import oracles
from tests.kernels.measure.test_measure import some_ids
from tests.strategies import layouts, patchy, shapes_and_axes

DTYPES = st.sampled_from(["i4", "u1", "?", "u8", "f4"])


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


@given(data=st.data(), geometry=shapes_and_axes(frames=False), threads=st.integers(1, 5))
def test_fill_holes_on_masks_equals_scipy(device, many_threads, data, geometry, threads):
    many_threads(threads)
    mask = data.draw(patchy(geometry[0], np.array([True])))
    assert_same(cc.fill_holes(mask, device=device), ndimage.binary_fill_holes(mask))


@given(
    data=st.data(),
    geometry=shapes_and_axes(),
    dtype=DTYPES,
    layout=layouts,
    max_area=st.sampled_from([None, 0, 1, 4]),
)
def test_fill_holes_equals_the_oracle(device, data, geometry, dtype, layout, max_area):
    shape, axes = geometry
    labels = data.draw(patchy(shape, some_ids(dtype)))
    result = cc.fill_holes(layout(labels), max_area=max_area, axes=axes, device=device)
    assert_same(result, oracles.fill_holes(labels, max_area, axes))


def test_only_a_hole_within_one_object_is_filled(device):
    labels = [[1, 1, 1, 1, 2], [1, 0, 1, 0, 2], [1, 1, 1, 2, 2]]
    assert cc.fill_holes(labels, device=device)[1].tolist() == [1, 1, 1, 0, 2]


@pytest.mark.large
@pytest.mark.parametrize("shape", [(901, 1003), (60, 100, 130)])
def test_a_great_many_holes_in_a_0_255_mask(device, shape):
    mask = np.random.default_rng(0).random(shape) < 0.75
    expected = ndimage.binary_fill_holes(mask) * np.uint8(255)
    assert_same(cc.fill_holes(mask * np.uint8(255), device=device), expected)


@given(data=st.data(), geometry=shapes_and_axes(), dtype=DTYPES)
def test_clear_border_equals_the_oracle(device, data, geometry, dtype):
    shape, axes = geometry
    labels = np.nan_to_num(data.draw(patchy(shape, some_ids(dtype))))
    spatial = sorted(axes or range(len(shape)))
    edges = data.draw(st.lists(st.sampled_from(spatial), min_size=1, unique=True))
    is_mask = len(np.unique(labels[labels != 0])) == 1
    objects, expected = oracles.label(labels, axes=axes) if is_mask else labels, labels.copy()
    for (_, ids), (_, frame) in zip(
        *(oracles.frames_of(a, axes) for a in (objects, expected)), strict=True
    ):
        for axis in edges:
            frame[np.isin(ids, ids.take([0, -1], spatial.index(axis)))] = 0
    assert_same(cc.clear_border(labels, border_axes=edges, axes=axes, device=device), expected)


def test_clear_border_equals_scikit_image():
    mask = skimage.data.coins() > 110
    for image in (mask, mask * np.uint8(255), cc.label(mask)):
        assert_same(cc.clear_border(image), skimage.segmentation.clear_border(image))


@given(data=st.data(), geometry=shapes_and_axes(), dtype=DTYPES, renumber=st.booleans())
def test_keep_labels_equals_the_oracle(device, data, geometry, dtype, renumber):
    labels = data.draw(patchy(geometry[0], some_ids(dtype)))
    ids = data.draw(st.sets(st.sampled_from([0, 77, *map(int, some_ids(dtype))])))
    expected = np.zeros_like(labels)
    present = sorted(ids & {int(value) for value in np.unique(labels[labels > 0])})
    for number, value in enumerate(present, 1):
        expected[labels == value] = number if renumber else value
    assert_same(cc.keep_labels(labels, ids, renumber=renumber, device=device), expected)


def test_keep_labels_from_a_table():
    labels = np.array([[1, 1, 0, 2], [3, 3, 3, 0]])
    stats = cc.measure(labels)
    kept = cc.keep_labels(labels, stats["label"][stats["area"] > 1])
    assert kept.tolist() == [[1, 1, 0, 0], [3, 3, 3, 0]]
    with pytest.raises(TypeError, match="ids must be whole numbers, got bool"):
        cc.keep_labels(labels, stats["area"] > 1)


@pytest.mark.parametrize(
    "operation", [cc.fill_holes, cc.clear_border, lambda a: cc.keep_labels(a, 1)]
)
def test_empty_images(operation):
    assert_same(operation(np.empty((0, 3), np.int16)), np.empty((0, 3), np.int16))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: cc.fill_holes(a, max_area=-1), ValueError, "max_area must be .* got -1"),
        (lambda a: cc.fill_holes(a, max_area="9"), TypeError, "max_area must be"),
        (lambda a: cc.clear_border(a, border_axes=2), ValueError, "border_axes must lie between"),
        (lambda a: cc.clear_border(a, border_axes=0, axes=1), ValueError, "among the spatial axes"),
        (lambda a: cc.clear_border(-a), ValueError, "labels must hold no negative ids"),
        (lambda a: cc.keep_labels(a, [1.5]), TypeError, "ids must be whole numbers"),
        (lambda a: cc.keep_labels(a, [-1]), ValueError, "ids must lie between"),
        (lambda a: cc.keep_labels(a, np.array([-1])), ValueError, "ids must hold no negative"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(np.ones((3, 3), int))
