from hypothesis import given
from hypothesis import strategies as st

import napari_cc as cc
from tests.chunks import check, label_images, on_one_thread, quick
from tests.strategies import generators

pytestmark = on_one_thread


@quick
@given(label_images(), st.sampled_from([None, 2]), generators)
def test_cleanup(case, max_area, rng):
    image, axes = case
    check(cc.fill_holes, image, rng, max_area=max_area, axes=axes)
    check(cc.clear_border, image, rng, border_axes=(axes or [-1])[-1], axes=axes)
    check(cc.keep_labels, image, rng, [1, 3, 9], renumber=max_area is None)
