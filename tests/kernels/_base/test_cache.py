"""A cached plan must never answer a call that it was not made for."""

import gc
import weakref

import numpy as np
import pytest

import napari_cc as cc
from napari_cc_kernels._base import cache
from tests import oracles

IMAGE = np.random.default_rng(0).integers(0, 99, (6, 8), np.uint16)
BOX = np.ones((3, 3), bool)


def test_one_plan_serves_other_images_and_equal_options():
    cc.opening(IMAGE, BOX, anchor=(0, 1), border_value=3, axes=(0, 1))
    planned = cache._result_of.cache_info().misses
    cc.opening(IMAGE + 1, BOX.tolist(), anchor=[0, 1], border_value=3.0, axes=range(2))
    assert cache._result_of.cache_info().misses == planned


def test_border_values_that_only_compare_equal_each_get_a_plan(device):
    for value in (0.0, -0.0) * 2:
        eroded = cc.erode(np.ones((3, 3), "f4"), BOX, border_value=value, device=device)
        assert np.signbit(eroded[0, 0]) == np.signbit(value)


def test_a_bad_argument_is_refused_after_an_equal_good_one():
    cc.erode(IMAGE, BOX, iterations=1, axes=(0, 1))
    with pytest.raises(ValueError, match="iterations must be"):
        cc.erode(IMAGE, BOX, iterations=1.0, axes=(0, 1))
    with pytest.raises(TypeError, match="axes must be"):
        cc.erode(IMAGE, BOX, iterations=1, axes=(0.0, 1.0))


def test_arguments_that_the_caller_changes_between_calls(device):
    footprint, anchor, value = BOX.copy(), [1, 1], np.array(7)
    for number in range(3):
        footprint[0, number], anchor[1], value[...] = False, number, number
        for options in ({"anchor": anchor}, {"border_value": value}):
            expected = oracles.extreme(IMAGE, footprint, False, **options)
            assert (cc.erode(IMAGE, footprint, device=device, **options) == expected).all()


def test_one_shape_in_every_layout_by_turns(device):
    unaligned = np.zeros(IMAGE.nbytes + 1, np.uint8)[1:].view(IMAGE.dtype).reshape(IMAGE.shape)
    unaligned[...] = IMAGE
    layouts = [IMAGE, IMAGE.copy("F"), IMAGE.astype(">u2"), IMAGE.repeat(2, 1)[:, ::2], unaligned]
    for image in [*layouts, IMAGE.view("i2"), IMAGE.astype("f2")] * 2:
        assert (
            cc.dilate(image, BOX[:2], device=device) == oracles.extreme(IMAGE, BOX[:2], True)
        ).all()
        assert (cc.integral_image(image, device=device) == IMAGE.cumsum(0).cumsum(1)).all()


def test_plans_keep_no_image_and_are_few():
    for height in range(1, 300):
        image = np.ones((height, 5), np.uint8)
        results = [cc.opening(image, BOX), cc.label(image), cc.integral_image(image)]
    watched = [weakref.ref(each) for each in (image, *(result.base for result in results))]
    del image, results
    gc.collect()
    assert [each() for each in watched] == [None] * 4
    assert cache._result_of.cache_info().currsize <= 256
