import numpy as np
import pytest
import skimage

import napari_cc as cc
from tests import oracles


def test_default_recipe_is_otsu_and_full_connectivity():
    image = skimage.data.coins()
    result = cc.analyze(image)
    assert result.threshold == skimage.filters.threshold_otsu(image)
    np.testing.assert_array_equal(result.labels, oracles.label(image > result.threshold))
    assert oracles.as_lists(result.table) == oracles.measure(result.labels)


def test_every_setting_is_used():
    image = np.random.default_rng(0).integers(0, 10, (9, 3, 9))
    result = cc.analyze(image, cc.Recipe(threshold=5, connectivity=4, axes=[-1, 0], device="cpu"))
    np.testing.assert_array_equal(result.labels, oracles.label(image > 5, 1, axes=(0, 2)))
    assert result.axes == (0, 2)


def test_a_mask_is_not_thresholded():
    result = cc.analyze(np.ones((2, 2), bool), cc.Recipe(threshold=9))
    assert (result.threshold, result.table["area"].tolist()) == (None, [4])


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"threshold": "otzu"}, ValueError, "threshold must be 'otsu' or a number, got 'otzu'"),
        ({"threshold": np.nan}, ValueError, "threshold must be"),
        ({"threshold": None}, TypeError, "threshold must be"),
        ({"connectivity": 5}, ValueError, "connectivity must be"),
        ({"axes": "zyx"}, TypeError, "axes must be"),
        ({"device": "gpu"}, ValueError, "device must be"),
    ],
)
def test_bad_recipes(settings, error, message):
    with pytest.raises(error, match=message):
        cc.Recipe(**settings)


def test_arguments_of_the_wrong_kind():
    with pytest.raises(TypeError, match="recipe must be a Recipe"):
        cc.analyze(np.eye(2), {"threshold": 1})
    with pytest.raises(TypeError, match="viewer must be"):
        cc.analyze(np.eye(2), viewer="napari")


def test_an_image_too_large_is_refused_before_it_is_read():
    with pytest.raises(cc.TooLargeError):
        cc.analyze(np.broadcast_to(np.uint8(1), (10**6, 10**6)))
