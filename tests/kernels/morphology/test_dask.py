import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import napari_cc as cc
from tests.chunks import check, label_images, on_one_thread, quick
from tests.strategies import extreme_values, generators, grey, shapes_and_axes, windows

pytestmark = on_one_thread


@given(st.data(), shapes_and_axes(), st.sampled_from(["?", "i1", "f4"]), generators)
def test_morphology(data, where, dtype, rng):
    operation = data.draw(st.sampled_from([cc.erode, cc.closing, cc.gradient, cc.white_tophat]))
    image = data.draw(grey(where[0], dtype))
    footprint, options = data.draw(windows(*where, extreme_values(dtype)))
    check(operation, image, rng, footprint, **options)


@quick
@given(
    st.data(),
    label_images(["u1"]),
    st.sampled_from([cc.erode_labels, cc.dilate_labels]),
    generators,
)
def test_label_morphology(data, case, operation, rng):
    footprint, options = data.draw(windows(case[0].shape, case[1], np.uint8([0, 2])))
    check(operation, case[0], rng, footprint, **options)
