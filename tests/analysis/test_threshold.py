import dask.array as da
import numpy as np
import pytest
import skimage

import napari_cc as cc
from napari_cc.analysis import threshold
from napari_cc.analysis.threshold import AUTOMATIC, Histogram, automatic, luminance
from napari_cc.analysis.tools.masks import compare

COINS = skimage.data.coins()


def otsu(image):
    return automatic(image, "otsu", Histogram.of(image))


@pytest.fixture(params=[2**20, 100], autouse=True)
def _block_sizes(request, monkeypatch):
    monkeypatch.setattr("napari_cc.analysis.source._BLOCK", request.param)


@pytest.mark.parametrize(
    "image",
    [
        COINS,
        COINS.astype(">u2") * 200,
        COINS.astype("i2") - 300,
        COINS / 255,
        COINS.T.astype("f4") / 3,
    ],
)
def test_otsu_equals_scikit_image(image):
    assert otsu(image) == pytest.approx(skimage.filters.threshold_otsu(image), rel=1e-6)


@pytest.mark.parametrize("method", AUTOMATIC)
@pytest.mark.parametrize(
    ("image", "dtypes"),
    [
        (COINS[:99], ["u1", "i2", "u4", "i8", "f2", "f4", "f8"]),
        (COINS[:99] * np.uint16(37), ["u2", "i4", "f4", "f8"]),
        (COINS[:99] / 64, ["f2", "f4", "f8"]),
        (skimage.data.immunohistochemistry()[:40, :99], ["u1", "u4", "f4", "f8"]),
    ],
)
def test_no_threshold_depends_on_the_dtype(method, image, dtypes):
    outcomes = set()
    for dtype in dtypes:
        source = cc.ImageFile(image.astype(dtype), "YXS"[: image.ndim], None)
        result = cc.analyze(source, cc.Recipe(threshold=method))
        outcomes.add((result.threshold, result.fingerprint))
    assert len(outcomes) == 1


@pytest.mark.parametrize("method", AUTOMATIC)
def test_whole_floats_in_chunks_or_with_nan(method):
    padded = np.pad(COINS / 1, 9, constant_values=np.nan)
    images = (COINS, padded, da.from_array(padded, 200))
    assert len({automatic(each, method, Histogram.of(each)) for each in images}) == 1


@pytest.mark.parametrize("method", AUTOMATIC)
@pytest.mark.parametrize("values", [(0, 1), (0, 255), (7, 9), (0, 0.5), (-3.5, 1e9)])
@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_every_method_parts_two_values(method, values, share):
    is_high = np.arange(100) < 100 * share
    image = np.array(values)[is_high.astype(int)]
    level = automatic(image, method, Histogram.of(image))
    np.testing.assert_array_equal(compare(image, ">", level), is_high)


def test_li_is_bounded(monkeypatch):
    settled = automatic(COINS / 255, "li", Histogram.of(COINS / 255))
    assert settled == pytest.approx(skimage.filters.threshold_li(COINS / 255))
    monkeypatch.setattr(threshold, "_MOST_LI_STEPS", 1)
    assert automatic(COINS / 255, "li", Histogram.of(COINS / 255)) > settled


def test_a_level_is_not_rounded_up_to_a_pixel():
    image = np.array([0.1], "f4")
    assert compare(image, ">", threshold.as_limit(0.1, image.dtype)).tolist() == [
        float(image[0]) > 0.1
    ]


def test_otsu_of_64_bit_integers_is_exact():
    assert otsu(COINS.astype("u8") + (2**63 + 1)) == otsu(COINS) + 2**63 + 1


@pytest.mark.parametrize(
    "image",
    [
        np.array([0, 5, 2**60, 2**60 + 9]),
        np.array([0, 1, 2**64 - 2, 2**64 - 1], "u8"),
        np.array([-(2**63), -(2**63), 2**63 - 1, 2**63 - 1]),
        np.array([0.3, 0.3, 0.1 + 0.2, 0.1 + 0.2]),
        np.array([-1.7e308, -1.7e308, 1.6e308, 1.7e308]),
    ],
)
def test_otsu_of_huge_and_tiny_ranges(image):
    assert compare(image, ">", otsu(image)).tolist() == [False, False, True, True]


def test_otsu_ignores_values_that_are_not_finite():
    padded = np.pad(COINS / 1, 9, constant_values=np.nan)
    padded[0, :2] = np.inf, -np.inf
    assert otsu(padded) == otsu(COINS / 1)


@pytest.mark.parametrize("image", [np.full((3, 3), 7), np.full(3, np.nan), np.empty((0, 3))])
def test_an_image_without_contrast_has_no_foreground(image):
    assert not compare(image, ">", otsu(image)).any()


@pytest.mark.parametrize(
    ("values", "dtype", "limit", "expected"),
    [
        ([2**53, 2**53 + 1], "i8", float(2**53), [False, True]),
        ([0, 255], "u1", -0.5, [True, True]),
        ([0, 255], "u1", 254.9, [False, True]),
        ([0, 255], "u1", np.inf, [False, False]),
        ([-2, -1], "i1", -1.5, [False, True]),
        ([2050, 2052], "f2", 2051, [False, True]),
        ([1, np.inf], "f4", 1e300, [False, True]),
        ([np.nan, 6e4], "f2", -1e9, [False, True]),
    ],
)
def test_above(values, dtype, limit, expected):
    assert compare(np.array(values, dtype), ">", limit).tolist() == expected


def test_luminance_agrees_with_scikit_image():
    colour = skimage.data.immunohistochemistry()[:40]
    np.testing.assert_allclose(luminance(colour), skimage.color.rgb2gray(colour) * 255, atol=0.501)


@pytest.mark.parametrize("grey", [COINS, COINS / 255])
def test_grey_saved_as_rgba_is_unchanged(grey):
    np.testing.assert_array_equal(luminance(np.dstack([grey] * 4)), grey, strict=True)
