import numpy as np
import pytest
import skimage
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import napari_cc as cc
from napari_cc_kernels.threshold.cpu import window_sums
from tests import oracles
from tests.strategies import DTYPES, grey, layouts, shapes_and_axes

METHODS = ["mean", "niblack", "sauvola"]
pytestmark = pytest.mark.filterwarnings("ignore:invalid value")


@st.composite
def cases(draw):
    shape, axes = draw(shapes_and_axes())
    image = draw(grey(shape, draw(st.sampled_from(DTYPES))))
    if image.itemsize == 8 and image.dtype.kind != "f":
        image >>= 20
    sides = [draw(st.sampled_from([3, 1, 2, 5, 9])) for _ in axes or shape]
    border = draw(st.sampled_from(["reflect", "reflect101", "replicate", "wrap"]))
    return image, sides, border, axes


@given(cases(), layouts, st.integers(1, 4), st.sampled_from([8, 500, 2**15]))
def test_box_mean(device, many_threads, monkeypatch, case, layout, threads, band):
    many_threads(threads)
    monkeypatch.setattr(window_sums, "_BAND", band)
    image, sides, border, axes = case
    means = cc.box_mean(layout(image), sides, border=border, axes=axes, device=device)
    windows = oracles.windows(image.astype(float), sides, border, axes)
    scale = np.abs(windows[np.isfinite(windows)]).max(initial=0)
    np.testing.assert_allclose(means, windows.mean(-1), atol=1e-13 * scale, rtol=0)


@given(cases(), st.sampled_from(METHODS), st.sampled_from([0.2, -0.5]), st.sampled_from([0, 1.5]))
def test_threshold_local(device, case, method, k, offset):
    image, sides, border, axes = case
    options = {"k": k, "r": 90, "offset": offset, "border": border, "axes": axes}
    mask = cc.threshold_local(image, sides, method, **options, device=device)
    windows = oracles.windows(image.astype(float), sides, border, axes)
    m, s = windows.mean(-1), windows.std(-1)
    level = {"mean": m, "niblack": m - k * s, "sauvola": m * (1 + k * (s / 90 - 1))}[method]
    clear = np.abs(image - (level - offset)) > 1e-6 * (np.abs(level) + np.abs(m))
    spoilt = ~np.isfinite(windows).all(-1)
    np.testing.assert_array_equal(mask[clear & ~spoilt], (image > level - offset)[clear & ~spoilt])
    assert not mask[spoilt].any()


@pytest.mark.large
@pytest.mark.parametrize("size", [3, 15, 101])
def test_scikit_image_and_scipy_agree(device, size):
    page, filters = skimage.data.coins(), skimage.filters
    levels = {
        "mean": filters.threshold_local(page, size, "mean"),
        "niblack": filters.threshold_niblack(page, size),
        "sauvola": filters.threshold_sauvola(page, size),
    }
    for method, level in levels.items():
        mask = cc.threshold_local(page, size, method, device=device)
        np.testing.assert_array_equal(mask, page > level + 1e-9)  # their ties go by rounding
    means = ndimage.uniform_filter(page.astype(float), size + 1)
    np.testing.assert_allclose(cc.box_mean(page, size + 1, device=device), means)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300])
def test_a_wild_pixel_reaches_only_its_own_windows(device, value):
    image = np.random.default_rng(0).random((9, 11))
    before = cc.box_mean(image, 3, device=device)
    image[2, 3] = value
    changed = cc.box_mean(image, 3, device=device) != before
    assert changed[1:4, 2:5].all()
    assert changed.sum() == 9


@pytest.mark.parametrize("method", METHODS[:2])
@pytest.mark.parametrize("value", [0.1, 1e9 / 7, -2 / 3, 2**60 + 1])
def test_a_flat_image_has_no_foreground(device, method, value):
    assert not cc.threshold_local(np.full((8, 9), value), 7, method, device=device).any()


def test_large_integers_stay_apart(device):
    image = 2**62 + np.array([0, 1, 0, 0])
    assert cc.threshold_local(image, 3, device=device).tolist() == [False, True, False, False]
    with pytest.raises(ValueError, match="span at most"):
        cc.box_mean([0, 2**62], 3, device=device)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 0}, "size must be one whole number from 1"),
        ({"size": 2.5}, "size must be"),
        ({"size": (3, 3, 3)}, "each of 2 axes"),
        ({"size": 10**9}, "size must be at most 1024"),
        ({"method": "otsu"}, "method must be one of"),
        ({"k": np.nan}, "k must be a finite number"),
        ({"r": 0}, "r must be above 0"),
        ({"border": "constant"}, "border must be one of"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        cc.threshold_local(np.eye(4), **{"size": 3} | options)
