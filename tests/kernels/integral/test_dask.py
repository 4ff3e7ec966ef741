import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import napari_cc as cc
from tests.chunks import check, da, on_one_thread, quick
from tests.strategies import generators, grey, shapes_and_axes

pytestmark = on_one_thread


@quick
@given(
    st.data(),
    shapes_and_axes(),
    st.sampled_from(["?", "u1", "i8", "f4"]),
    st.booleans(),
    generators,
)
def test_sums(data, where, dtype, padded, rng):
    (shape, axes), close = where, dtype == "f4"
    image = data.draw(grey(shape, dtype))
    image = image >> 40 if dtype == "i8" else image
    check(cc.integral_image, image, rng, padded=padded, squared=not padded, axes=axes, close=close)
    ends = np.sort(rng.integers(-1, 12, (4, 2, len(axes or shape))), 1).reshape(4, -1)
    check(cc.box_sum, cc.integral_image(image, axes=axes), rng, ends, axes=axes, close=close)
    options = {"border": rng.choice(["wrap", "reflect101"]), "axes": axes}
    check(cc.box_mean, image, rng, 4, **options, close=True)
    check(cc.threshold_local, image, rng, 5, "niblack", **options)


@pytest.mark.parametrize("chunks", [1, 2, (1, 3, 2)])
def test_a_narrow_table_may_be_exactly_full(chunks):
    image = np.full((2, 3, 5), 17, "u1")  # 255 in each frame
    options = {"dtype": "u1", "axes": (1, 2)}
    table = cc.integral_image(da.from_array(image, chunks), **options).compute()
    np.testing.assert_array_equal(table, cc.integral_image(image, **options), strict=True)
    image[0, 0, 0] += 1
    with pytest.raises(OverflowError):
        cc.integral_image(da.from_array(image, chunks), **options).compute()


def test_box_sum_waits_to_be_asked(counted):
    image, reads = counted
    sums = cc.box_sum(cc.integral_image(image), [[0, 0, 4, 4]])
    assert (len(reads), sums.compute().tolist()) == (0, [4])
