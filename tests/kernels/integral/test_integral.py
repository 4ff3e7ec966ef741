import numpy as np
import pytest
import skimage
from hypothesis import given
from hypothesis import strategies as st

import napari_cc as cc
from tests import oracles
from tests.strategies import DTYPES, generators, grey, layouts, shapes_and_axes


def padded_like(table, axes):
    spatial = range(table.ndim) if axes is None else axes
    return np.pad(table, [(int(axis in spatial), 0) for axis in range(table.ndim)])


@given(st.data(), shapes_and_axes(), st.booleans(), st.booleans(), layouts, st.integers(1, 5))
def test_exact_or_refused(device, many_threads, data, where, padded, squared, layout, threads):
    many_threads(threads)
    shape, axes = where
    image = data.draw(grey(shape, data.draw(st.sampled_from(DTYPES[:9]))))
    if image.dtype != bool:
        image >>= data.draw(st.integers(0, 8 * image.itemsize - 1))
    asked = data.draw(st.sampled_from([None, None, "u4", "i4", "i8", "u8", "i2"]))
    expected = oracles.integral(image, axes, squared)
    limits = np.iinfo(asked or ("i8" if image.dtype.kind == "i" else "u8"))
    options = {"dtype": asked, "padded": padded, "squared": squared, "axes": axes}
    if limits.min <= expected.min() and expected.max() <= limits.max:
        table = cc.integral_image(layout(image), **options, device=device)
        assert table.tolist() == (padded_like(expected, axes) if padded else expected).tolist()
        assert asked is None or table.dtype == asked
    else:
        with pytest.raises(OverflowError, match="does not fit"):
            cc.integral_image(layout(image), **options, device=device)


@pytest.mark.filterwarnings("ignore:invalid value")
@given(st.data(), shapes_and_axes(), st.sampled_from(DTYPES[9:]), st.booleans(), st.integers(1, 5))
def test_floats(device, many_threads, data, where, dtype, squared, threads):
    many_threads(threads)
    image = data.draw(grey(where[0], dtype))
    table = cc.integral_image(image, squared=squared, axes=where[1], device=device)
    assert table.dtype == np.float64
    np.testing.assert_allclose(table, oracles.integral(image, where[1], squared), 1e-12, 1e-8)


@pytest.mark.large
def test_a_sum_past_int32_and_the_default_dtypes(device):
    white = np.full((2902, 2902), 255, np.uint8)
    table = cc.integral_image(white, device=device)
    assert (table.dtype, table[-1, -1]) == (np.uint32, 2_147_509_020)
    with pytest.raises(OverflowError, match="int32: pass a wider dtype"):
        cc.integral_image(white, dtype=np.int32, device=device)
    assert cc.integral_image(white, squared=True, device=device).dtype == np.uint64
    wide = np.full((4200, 4201), 255, np.uint8)
    assert cc.integral_image(wide, device=device)[-1, -1] == 255 * wide.size
    with pytest.raises(OverflowError):
        cc.integral_image(wide, dtype=np.uint32, device=device)


@pytest.mark.large
@pytest.mark.parametrize("shape", [(515, 1031), (3, 300, 260), (100_000,), (70_000, 3)])
@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
def test_many_tiles_equal_scikit_image(device, shape, dtype):
    image = np.random.default_rng(0).integers(0, 100, shape).astype(dtype)
    expected = skimage.transform.integral_image(image.astype(np.int64))
    np.testing.assert_array_equal(cc.integral_image(image, device=device), expected)
    table = cc.integral_image(image, padded=True, device=device)
    np.testing.assert_array_equal(table, padded_like(expected, None))


def test_odd_inputs(device):
    mask = np.array([255, 0, 255], np.uint8).view(bool)
    assert cc.integral_image(mask, device=device).tolist() == [1, 1, 2]
    assert cc.integral_image(np.empty((0, 2)), padded=True, device=device).tolist() == [[0, 0, 0]]
    assert cc.integral_image(np.empty((0, 2), "u1"), device=device).shape == (0, 2)
    assert cc.integral_image([2**62, 2**62], dtype=float, device=device)[1] == 2.0**63
    with pytest.raises(TypeError, match="dtype must be a float dtype for a float image"):
        cc.integral_image([0.5], dtype=int)


@given(st.data(), shapes_and_axes(), st.sampled_from(["?", "u1", "i4"]), generators)
def test_box_sum(device, data, where, dtype, rng):
    shape, axes = where
    image, spatial = data.draw(grey(shape, dtype)), axes or tuple(range(len(shape)))
    ends = np.sort(rng.integers(-2, np.array(shape)[list(spatial)] + 3, (5, 2, len(spatial))), 1)
    sums = cc.box_sum(
        cc.integral_image(image, axes=axes), ends.reshape(5, -1), axes=axes, device=device
    )
    for total, box in zip(sums, ends, strict=True):
        part = oracles.cut(image, dict(zip(spatial, map(range, *box), strict=True)), 0)
        np.testing.assert_array_equal(total, part.sum(spatial, np.int64))


def test_a_box_sum_never_wraps(device):
    table = cc.integral_image([-(2**62), 2**62, 2**62])
    with pytest.raises(OverflowError):
        cc.box_sum(table, [[1, 3]], device=device)
    assert cc.box_sum(table, [[0, 3]], device=device).tolist() == [2**62]
    assert cc.box_sum(table, [], device=device).shape == (0,)


@pytest.mark.large
@pytest.mark.slow
def test_more_than_2_to_the_31_pixels(device):
    mask = np.ones((2**15 + 3, 2**16 + 1), bool)
    table = cc.integral_image(mask, device=device)
    assert (table.dtype, table[-1, -1], table[-1, 0]) == (np.uint32, mask.size, len(mask))
    [corner] = cc.crop(table, [[*np.subtract(mask.shape, 1), *mask.shape]], device=device)
    assert corner.tolist() == [[mask.size]]


def test_box_sum_of_a_big_endian_float16_table(device):
    table = np.array([[1, 3], [4, 10]], ">f2")
    assert cc.box_sum(table, [[0, 1, 2, 2]], device=device).tolist() == [6]
