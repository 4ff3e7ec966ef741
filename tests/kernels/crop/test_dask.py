import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import napari_cc as cc
from tests.chunks import chunked, da, dask, label_images, on_one_thread, quick
from tests.strategies import generators

pytestmark = on_one_thread


@quick
@given(label_images(["u1"]), st.sampled_from([None, 3]), st.booleans(), generators)
def test_crop(case, size, mask, rng):
    labels, axes = case
    image = rng.integers(1, 99, labels.shape)
    boxes = rng.uniform(-0.3, 1.3, (3, 2 * len(axes or labels.shape)))
    for cut in (
        lambda image, _: cc.crop(image, boxes, normalized=True, size=size, fill=7, axes=axes),
        lambda *images: cc.crop_objects(*images, pad=int(mask), mask=mask, size=size, axes=axes)[
            :6
        ],
    ):
        [crops] = dask.compute(cut(chunked(image, rng), chunked(labels, rng)))
        for ours, expected in zip(crops, cut(image, labels), strict=True):
            np.testing.assert_array_equal(ours, expected, strict=True)


def test_a_crop_reads_only_what_it_touches(counted):
    image, reads = counted
    cc.crop(image, [[-5, 8, 10, 12]], size=4).compute()
    assert sorted(reads) == [(0, 0), (0, 1)]


def test_a_lazy_crop_depends_on_no_other():
    image = np.zeros((64, 64), "u2")
    image[20, 20] = 999
    good, bad = cc.crop(da.from_array(image, 32), [[0, 0, 4, 4], [18, 18, 22, 22]], dtype="u1")
    assert good.compute().tolist() == [[0] * 4] * 4
    with pytest.raises(ValueError, match="dtype must hold"):
        bad.compute()


def test_a_crop_of_several_chunks_stays_in_chunks(counted):
    image, reads = counted
    [large] = cc.crop(image, [[5, 5, 35, 35]])
    assert (large[:5, :5].compute().trace(), reads) == (5, [(0, 0)])
