"""An input that changes during a call may give a mixed result or an error, but no memory fault."""

import numpy as np
import pytest

import napari_cc as cc
from napari_cc_kernels import bin_counts
from napari_cc_kernels._cuda.transfer import upload
from napari_cc_kernels.crop import cpu as crop_kernels
from napari_cc_kernels.label.cpu import components
from tests import oracles
from tests.test_environments import python

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_an_array_that_another_thread_refills(device):
    assert int(python("-m", "tests.programs.changing_input", device, 40)) > 500


@pytest.mark.parametrize("dtype", ["u2", "i8", "f4"])
def test_values_outside_the_range_found_earlier_are_not_counted(device, dtype):
    counts = bin_counts(np.array([0, 10, 12, 12, 60000], dtype), 10, 12, device)
    assert (counts[0], counts[-1], counts.sum()) == (1, 2, 3)


@pytest.mark.parametrize("connectivity", [1, 2, 3])
def test_an_image_that_changes_between_packing_and_linking(monkeypatch, connectivity):
    """Once all its pixels are equal, every contact of the packed runs joins, and nothing else."""
    image = (RNG.integers(1, 3, (4, 9, 130)) * (RNG.random((4, 9, 130)) < 0.15)).astype("u1")
    before, pack = image != 0, components.value_runs

    def pack_and_refill(*arguments):
        runs = pack(*arguments)
        image[...] = 1
        return runs

    monkeypatch.setattr(components, "value_runs", pack_and_refill)
    labels = cc.label(image, connectivity=connectivity, device="cpu")
    np.testing.assert_array_equal(labels != 0, before)
    expected = oracles.label(before, connectivity)
    assert len(set(zip(labels.flat, expected.flat, strict=True))) == labels.max() + 1


@pytest.mark.cuda
def test_the_gpu_adds_the_run_starts_that_packing_missed():
    from napari_cc_kernels.label.cuda.pack import rank_bits

    foreground = RNG.integers(0, 2**64, 3000, np.uint64)
    bits = np.unpackbits(foreground.view("u1"), bitorder="little")
    starts = np.packbits(np.diff(bits, prepend=0) == 1, bitorder="little").view("u8")
    words = starts & RNG.integers(0, 2**64, 3000, np.uint64)
    ranked = rank_bits(upload(words), bits.size, upload(foreground))
    assert ranked.words.tolist() == starts.tolist()
    assert ranked.through.tolist() == np.bitwise_count(starts).cumsum().tolist()


def test_boxes_that_change_once_they_are_checked(monkeypatch):
    boxes, cut = np.array([[0, 0, 2, 2]]), crop_kernels.sample

    def grow_and_cut(*arguments):
        boxes[0, :2] = -1
        cut(*arguments)

    monkeypatch.setattr(crop_kernels, "sample", grow_and_cut)
    assert cc.crop(np.eye(4), boxes, device="cpu")[0].tolist() == [[1, 0], [0, 1]]
