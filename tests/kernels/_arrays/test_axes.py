import numpy as np
import pytest

import napari_cc as cc


def test_ids_continue_from_frame_to_frame():
    labels = cc.label(np.ones((2, 2, 1, 3), bool), axes=(-2, -1))
    assert labels[..., 0, 0].tolist() == [[1, 2], [3, 4]]


def test_the_order_of_axes_does_not_matter():
    mask = np.random.default_rng(0).random((4, 5, 3)) < 0.4
    assert cc.label_with_stats(mask, axes=[1, 0])[1] == cc.label_with_stats(mask, axes=(0, 1))[1]


@pytest.mark.parametrize(
    ("axes", "error", "message"),
    [
        (None, ValueError, r"axes is needed for a 4D array.*axes=\(1, 2, 3\)"),
        ((0, 1, 2, 3), ValueError, "1 to 3 spatial axes"),
        ((), ValueError, "1 to 3 spatial axes"),
        ((0, 4), ValueError, r"between -4 and 3 for a 4D array, got \(0, 4\)"),
        ((3, -1), ValueError, "each axis once"),
        ("yx", TypeError, "sequence of integers, got 'yx'"),
        (1.0, TypeError, "sequence of integers, got 1.0"),
    ],
)
def test_bad_axes(axes, error, message):
    with pytest.raises(error, match=message):
        cc.label(np.ones((2, 2, 2, 2)), axes=axes)
