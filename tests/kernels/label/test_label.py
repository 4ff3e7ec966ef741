import json

import numpy as np
import pytest
import skimage
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import napari_cc as cc
from tests import oracles
from tests.strategies import DTYPES, extreme_values, layouts, patchy, shapes_and_axes

CONNECTIVITIES = [(1, 1), (2, 1), (2, 2), (3, 1), (3, 2), (3, 3)]


@given(data=st.data(), geometry=shapes_and_axes(frames=False), threads=st.integers(1, 9))
def test_masks_equal_scipy(device, many_threads, data, geometry, threads):
    many_threads(threads)
    mask = data.draw(patchy(geometry[0], np.array([True])))
    for steps in range(1, mask.ndim + 1):
        expected, _ = ndimage.label(mask, ndimage.generate_binary_structure(mask.ndim, steps))
        labels = cc.label(mask, connectivity=steps, device=device)
        np.testing.assert_array_equal(labels, expected, strict=True)


@given(
    data=st.data(),
    geometry=shapes_and_axes(),
    dtype=st.sampled_from(DTYPES),
    layout=layouts,
    threads=st.integers(1, 9),
    by_value=st.sampled_from([True, True, False]),
    compact=st.booleans(),
)
def test_any_image_equals_the_oracle(
    device, many_threads, data, geometry, dtype, layout, threads, by_value, compact
):
    many_threads(threads)
    shape, axes = geometry
    image = layout(data.draw(patchy(shape, extreme_values(dtype))))
    before = image.tobytes()
    steps = data.draw(st.integers(1, len(axes or shape)))
    options = {"by_value": by_value, "compact": compact, "axes": axes}
    expected = oracles.label(image, steps, **options)

    labels, stats = cc.label_with_stats(image, connectivity=steps, device=device, **options)

    np.testing.assert_array_equal(labels, expected)
    assert oracles.as_lists(stats) == oracles.measure(expected, axes)
    assert image.tobytes() == before


@pytest.mark.parametrize(("ndim", "steps"), CONNECTIVITIES[1:])
def test_values_equal_scikit_image(device, many_threads, ndim, steps):
    many_threads(3)
    image = np.random.default_rng(steps).integers(0, 3, (2, 3, 67)[-ndim:], np.uint8)
    labels = cc.label(image, connectivity=steps, device=device)
    np.testing.assert_array_equal(labels, skimage.measure.label(image, connectivity=steps))


@pytest.mark.large
@pytest.mark.parametrize("shape", [(5001, 2), (3001, 9), (1001, 64), (401, 7, 5)])
def test_many_short_rows(device, many_threads, shape):
    many_threads(5)
    mask = np.random.default_rng(0).random(shape) < 0.3
    mask[len(mask) // 4 : len(mask) // 2] = False  # a whole band with no run
    for steps in range(1, mask.ndim + 1):
        expected, _ = ndimage.label(mask, ndimage.generate_binary_structure(mask.ndim, steps))
        np.testing.assert_array_equal(cc.label(mask, connectivity=steps, device=device), expected)


@pytest.mark.large
@pytest.mark.parametrize(("ndim", "steps"), CONNECTIVITIES)
@pytest.mark.parametrize("density", [0.1, 0.25, 0.41, 0.59, 0.9])
def test_large_noise_near_percolation(device, many_threads, ndim, steps, density):
    many_threads(7)
    rng = np.random.default_rng(0)
    shape = [(1_000_003,), (1001, 1029), (67, 101, 131)][ndim - 1]
    mask = rng.random(shape) < density
    expected, _ = ndimage.label(mask, ndimage.generate_binary_structure(ndim, steps))
    labels, stats = cc.label_with_stats(mask, connectivity=steps, device=device)
    np.testing.assert_array_equal(labels, expected)
    np.testing.assert_array_equal(stats["area"], np.bincount(expected.ravel())[1:])
    assert stats == cc.measure(expected, device="cpu")
    values = mask * rng.integers(1, 3, shape, np.uint8)
    labels = cc.label(values, connectivity=steps, device=device)
    np.testing.assert_array_equal(labels, skimage.measure.label(values, connectivity=steps))


@pytest.mark.parametrize(("count", "steps"), [(4, 1), (8, 2), (6, 1), (18, 2), (26, 3), (None, 3)])
def test_connectivity_as_a_neighbour_count(count, steps):
    mask = np.random.default_rng(0).random((9, 9) if count in (4, 8) else (9, 9, 9)) < 0.2
    np.testing.assert_array_equal(cc.label(mask, connectivity=count), oracles.label(mask, steps))


def test_a_second_value_in_the_last_pixel_is_noticed(device, many_threads):
    many_threads(4)
    image = np.full((8, 70), 255, np.uint8)
    image[-1, -1] = 254
    assert cc.label(image, device=device)[-1, -2:].tolist() == [1, 2]


def test_bands_that_each_hold_one_value_stay_apart(device, many_threads):
    many_threads(2)
    image = np.repeat(np.uint8([[1], [2]]), 4, axis=0).repeat(5, axis=1)
    np.testing.assert_array_equal(cc.label(image, device=device), image)


def test_bool_with_other_bytes_than_one(device):
    mask = np.array([[255, 1, 0, 128]], np.uint8).view(bool)
    assert cc.label(mask, device=device).tolist() == [[1, 1, 0, 2]]
    assert cc.measure(mask, device=device)["area"].tolist() == [3]


@pytest.mark.parametrize("shape", [(0,), (0, 5), (5, 0), (3, 0, 4), (1,), (1, 1, 1), (3, 4)])
def test_no_objects_gives_every_column_and_no_rows(device, shape):
    labels, stats = cc.label_with_stats(np.zeros(shape), device=device)
    np.testing.assert_array_equal(labels, np.zeros(shape, np.int32), strict=True)
    assert oracles.as_lists(stats) == oracles.measure(labels)
    assert stats["centroid-0"].dtype == np.float64
    assert stats.max_label == 0


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i4", "u8", "i8"])
def test_chosen_dtype(device, dtype):
    mask = np.arange(254) % 2 == 0
    expected = oracles.label(mask).astype(dtype)
    np.testing.assert_array_equal(cc.label(mask, dtype=dtype, device=device), expected, strict=True)


def test_dtype_too_narrow_for_the_ids(device):
    mask = np.arange(256) % 2 == 0
    with pytest.raises(ValueError, match="largest id, 128, but int8 stops at 127"):
        cc.label(mask, dtype=np.int8, device=device)
    with pytest.raises(ValueError, match="largest id, 256, but uint8"):
        cc.label(np.arange(256) == 255, dtype=np.uint8, compact=False, device=device)


@pytest.mark.parametrize(
    ("properties", "columns"),
    [
        ([], []),
        ("area", ["area"]),
        (["centroid"], ["centroid-0"]),
        (("bbox", "label"), ["bbox-0", "bbox-1"]),
    ],
)
def test_only_the_properties_asked_for(device, properties, columns):
    mask = np.array([[1, 1, 0, 1], [0, 1, 1, 1]], bool)
    labels, stats = cc.label_with_stats(mask, properties=properties, axes=1, device=device)
    full = oracles.measure(labels, [1])
    assert oracles.as_lists(stats) == {name: full[name] for name in ["label", "frame-0", *columns]}
    assert cc.measure(labels, properties=properties, axes=1, device=device) == stats


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"connectivity": 6}, ValueError, "connectivity must be one of 4, 8, 1, 2 in 2D, got 6"),
        ({"connectivity": 0}, ValueError, "connectivity .* got 0"),
        ({"connectivity": 8.0}, TypeError, "connectivity .* got 8.0"),
        ({"connectivity": True}, TypeError, "connectivity .* got True"),
        ({"dtype": float}, TypeError, "dtype must be an integer dtype, got float64"),
        ({"dtype": "wide"}, TypeError, "dtype must be an integer dtype, got 'wide'"),
        ({"by_value": "no"}, TypeError, "by_value must be True or False, got 'no'"),
        ({"compact": None}, TypeError, "compact must be True or False, got None"),
        ({"properties": ["size"]}, ValueError, "properties must be one of .*'area'.* got 'size'"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        cc.label_with_stats(np.ones((2, 2)), **options)


@pytest.mark.parametrize("connectivity", [4, 8])
def test_burn_vision_case(device, outside_data, connectivity):
    case = json.loads((outside_data / "burn/connected_components.json").read_text())
    expected = case[f"conn{connectivity}"]
    labels, stats = cc.label_with_stats(case["image"], connectivity=connectivity, device=device)
    assert labels.tolist() == expected["labels"]
    assert stats["area"].tolist() == expected["area"]
    assert [stats.max_label] == expected["max_label"]
    for edge in ("left", "top", "right", "bottom"):
        assert getattr(stats, edge).tolist() == expected[edge]


@pytest.mark.large
@pytest.mark.parametrize(("connectivity", "nuclei", "pollen"), [(4, 301, 1903), (8, 293, 1503)])
def test_real_images(device, outside_data, connectivity, nuclei, pollen):
    structure = ndimage.generate_binary_structure(2, connectivity // 4)
    for mask, count in [
        (tifffile.imread(outside_data / "real/human_mitosis.tif") > 38, nuclei),
        (np.load(outside_data / "real/sem_pollen.npz")["image"] > 75, pollen),
    ]:
        labels, stats = cc.label_with_stats(mask, connectivity=connectivity, device=device)
        assert stats.max_label == count
        np.testing.assert_array_equal(labels, ndimage.label(mask, structure)[0])


@pytest.mark.large
@pytest.mark.slow
def test_more_than_2_to_the_31_pixels(device):
    mask = np.zeros((2**15 + 3, 2**16 + 1), bool)
    mask[:, 5] = mask[-2:, -3:] = True
    labels, stats = cc.label_with_stats(mask, dtype=np.uint8, device=device)
    assert (labels[-1, 5], labels[-1, -1], np.count_nonzero(labels)) == (1, 2, len(mask) + 6)
    assert stats["centroid-1"].tolist() == [5, 2**16 - 1]
    assert cc.measure(labels, device=device) == stats
    with pytest.raises(ValueError, match=f"largest id, {mask.size - 2**16 - 3:,}, but int32"):
        cc.label(mask, compact=False, dtype=np.int32, device=device)
