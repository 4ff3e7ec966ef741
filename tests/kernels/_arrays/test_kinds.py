import numpy as np
import pytest

import napari_cc as cc


def test_memory_mapped_input(device, tmp_path):
    np.save(tmp_path / "mask.npy", np.eye(3, dtype=bool))
    labels = cc.label(np.load(tmp_path / "mask.npy", mmap_mode="r"), device=device)
    assert type(labels) is np.ndarray
    assert labels.tolist() == np.eye(3).tolist()


def test_a_list_of_huge_integers_does_not_become_floats():
    assert cc.label([2**63 + 1, 2**63 + 2, 1]).tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("image", "error", "message"),
    [
        (np.ones(3, complex), TypeError, "dtype of image must be bool, .* got complex128"),
        (np.ones(3, "M8[s]"), TypeError, "dtype of image must be bool, .* got datetime64"),
        ("cells.tif", TypeError, "image must be an array of numbers, got str"),
        (None, TypeError, "image must be an array of numbers, got NoneType"),
        ([[1, 2], [3]], ValueError, "image must be an array with rows of equal length"),
        (np.ma.masked_equal([1, 2], 2), TypeError, r"masked one: pass image.filled\("),
        (5, ValueError, "at least one axis"),
    ],
)
def test_things_that_are_not_images(image, error, message):
    with pytest.raises(error, match=message):
        cc.label(image)


@pytest.mark.parametrize("operation", [cc.label, cc.label_with_stats, cc.measure])
def test_a_request_too_large_for_memory_is_refused(operation):
    huge = np.broadcast_to(True, (10**6, 10**6))
    with pytest.raises(cc.TooLargeError, match=r"needs about [\d,.]+ GiB.*chunked array"):
        operation(huge)


def test_a_lazy_array_too_large_for_memory_is_not_loaded():
    class Lazy:
        shape, dtype = (10**7, 10**7), np.dtype("u1")

        def __array__(self, dtype=None, copy=None):
            raise AssertionError("loaded")

    with pytest.raises(cc.TooLargeError, match="Loading an array of shape"):
        cc.label(Lazy())
