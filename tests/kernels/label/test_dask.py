import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import napari_cc as cc
from tests.chunks import chunked, label_images, on_one_thread
from tests.strategies import generators

pytestmark = on_one_thread


@given(label_images(), st.integers(1, 3), st.booleans(), st.booleans(), generators)
def test_label(case, steps, by_value, compact, rng):
    image, axes = case
    steps = min(steps, len(axes or image.shape))
    options = {"connectivity": steps, "by_value": by_value, "compact": compact, "axes": axes}
    labels, table = cc.label_with_stats(chunked(image, rng), **options)
    expected = cc.label_with_stats(image, **options)
    np.testing.assert_array_equal(labels.compute(), expected[0], strict=True)
    assert table == expected[1]
    assert [column.dtype for column in table.values()] == [
        each.dtype for each in expected[1].values()
    ]
