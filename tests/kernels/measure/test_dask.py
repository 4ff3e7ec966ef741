import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import napari_cc as cc
from napari_cc_kernels import MEASUREMENTS
from tests.chunks import chunked, label_images, on_one_thread, quick
from tests.strategies import generators, grey

pytestmark = on_one_thread


@quick
@given(st.data(), label_images(), st.sampled_from(["u1", "i8", "f4"]), generators)
def test_measure(data, case, dtype, rng):
    labels, axes = case
    image = data.draw(grey((*labels.shape, 2), dtype))
    image = image >> 20 if dtype == "i8" else image
    ndim = len(axes or labels.shape)
    names = [name for name, each in MEASUREMENTS.items() if ndim in each.ndims]
    options = {"properties": names, "spacing": rng.choice([0.5, 2], ndim), "axes": axes}
    expected = cc.measure(labels, image, **options)
    lazy_labels, lazy_image = data.draw(st.sampled_from([(1, 1), (1, 0), (0, 1)]))
    inputs = (
        chunked(labels, rng) if lazy_labels else labels,
        chunked(image, rng) if lazy_image else image,
    )
    table = cc.measure(*inputs, **options)
    assert list(table) == list(expected)
    for name, column in expected.items():
        rounded = column.dtype.kind == "f" and not name.startswith(("centroid-", "orient", "perim"))
        np.testing.assert_allclose(
            table[name], column, 1e-8 * rounded, 1e-8 * rounded, err_msg=name, strict=True
        )
