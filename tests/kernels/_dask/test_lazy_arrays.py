import numpy as np
import pytest

import napari_cc as cc
from tests.chunks import da, on_one_thread

pytestmark = on_one_thread


def test_errors_that_only_all_chunks_together_show():
    with pytest.raises(OverflowError):
        cc.integral_image(da.full(4, 2**61, chunks=1)).compute()
    with pytest.raises(ValueError, match="dtype must hold the largest id, 300"):
        cc.label(da.arange(600, chunks=100) % 2, dtype="u1").compute()


def test_bad_arguments_are_refused_at_once():
    lazy = da.zeros((10**5,) * 3, dtype="u1", chunks=20_000)
    with pytest.raises(ValueError, match="device must be"):
        cc.label(lazy, device="gpu")
    with pytest.raises(cc.TooLargeError, match="halo"):
        cc.erode(lazy, np.ones((3, 3, 3)), iterations=10**4)
    with pytest.raises(ValueError, match="known chunk sizes"):
        cc.label(da.ones(4)[da.ones(4) > 0])
    assert cc.label(lazy).dtype == np.int64


def test_zarr_quantized_and_empty_arrays():
    image = np.random.default_rng(0).integers(0, 3, (20, 30)).astype(">u2")
    stored = pytest.importorskip("zarr").create_array({}, data=image, chunks=(7, 9))
    np.testing.assert_array_equal(cc.label(stored).compute(), cc.label(image))
    eroded = cc.erode(cc.Quantized(stored, -2), np.ones((3, 3)))
    np.testing.assert_array_equal(eroded.values.compute(), cc.dilate(image, np.ones((3, 3))))
    labels, table = cc.label_with_stats(da.zeros((0, 4)))
    assert (labels.compute().shape, table.n_rows) == ((0, 4), 0)
    assert cc.fill_holes(cc.erode(labels, np.ones((3, 3)))).compute().shape == (0, 4)


@pytest.mark.parametrize("operation", [cc.label, cc.fill_holes, cc.clear_border, cc.integral_image])
def test_nothing_is_read_until_asked_and_a_second_slice_reads_one_chunk(counted, operation):
    image, reads = counted
    result = operation(image)
    assert reads == []
    result[:5, :5].compute()
    reads.clear()
    (result + 1)[35:, 15:20].compute()
    assert reads == [(3, 1)]


def test_later_changes_to_the_arguments_do_not_reach_a_lazy_result():
    image, footprint = da.ones((2, 8), dtype=bool, chunks=4), np.ones((1, 3), bool)
    labels, eroded = cc.label(image), cc.erode(image, footprint, border_value=False)
    image[:, 3], footprint[0, 0] = False, False
    assert labels.compute().tolist() == [[1] * 8] * 2
    assert eroded.compute().tolist() == [[0, 1, 1, 1, 1, 1, 1, 0]] * 2
