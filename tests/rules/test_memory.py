"""Whatever an image holds, a call stays within the free memory or is refused."""

import contextlib
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest

import napari_cc as cc
from napari_cc_kernels import MEASUREMENTS, _cuda, to_backend
from napari_cc_kernels._arrays import kinds
from napari_cc_kernels._base import limits, memory

BOARD = np.indices((500, 600)).sum(axis=0) % 2 == 0
CUBE = np.indices((60, 70, 80)).sum(axis=0) % 2 == 0
IDS = np.arange(1, BOARD.size + 1, dtype="i4").reshape(BOARD.shape)
SOLIDS, WALLS = np.arange(CUBE.size, dtype="i4").reshape(CUBE.shape), IDS * BOARD
SHAPES = {name: each.ndims for name, each in MEASUREMENTS.items() if not each.needs_intensity}
FLAT, SOLID = ([name for name, ndims in SHAPES.items() if ndim in ndims] for ndim in (2, 3))
EVERYTHING = {"properties": [*FLAT, *MEASUREMENTS.keys() - SHAPES.keys()], "spacing": 2}
WORST_CASES = {
    "label": lambda: cc.label(BOARD, connectivity=4),
    "ids by position": lambda: cc.label(BOARD, connectivity=4, compact=False),
    "the default table": lambda: cc.label_with_stats(BOARD, connectivity=4),
    "frames": lambda: cc.label_with_stats(CUBE, connectivity=4, axes=(1, 2)),
    "shapes": lambda: cc.label_with_stats(BOARD, connectivity=4, properties=FLAT),
    "shapes in 3D": lambda: cc.label_with_stats(CUBE, connectivity=6, properties=SOLID),
    "measure": lambda: cc.measure(IDS),
    "measure everything": lambda: cc.measure(IDS, IDS, **EVERYTHING),
    "measure in 3D": lambda: cc.measure(SOLIDS, SOLIDS, properties=SOLID, spacing=2),
    "fill a mask": lambda: cc.fill_holes(BOARD),
    "fill labels": lambda: cc.fill_holes(WALLS),
    "clear_border": lambda: cc.clear_border(IDS),
    "keep_labels": lambda: cc.keep_labels(IDS, [3], renumber=True),
    "crop_objects": lambda: cc.crop_objects(IDS[:100], IDS[:100]),
}


def peak_of(call):
    """The most bytes that it holds, and whether it is refused."""
    tracemalloc.start()
    try:
        with contextlib.suppress(cc.TooLargeError):
            call()
            return tracemalloc.get_traced_memory()[1], False
        return tracemalloc.get_traced_memory()[1], True
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", WORST_CASES)
def test_an_object_in_every_pixel_or_every_other(monkeypatch, name):
    call = WORST_CASES[name]
    call()  # compiles
    needed, _ = peak_of(call)
    monkeypatch.setattr(memory, "ALWAYS_FITS", 0)
    monkeypatch.setattr(limits, "free_memory", lambda: free - tracemalloc.get_traced_memory()[0])
    for free in np.linspace(0.1, 0.95, 18) * needed:
        peak, is_refused = peak_of(call)
        assert is_refused
        assert peak <= free + 2**17
    free = 2 * needed
    assert not peak_of(call)[1]


def test_the_refusal_counts_the_objects(device, monkeypatch):
    monkeypatch.setattr(memory, "ALWAYS_FITS", 0)
    monkeypatch.setattr(limits, "free_memory", lambda: 2000)
    with pytest.raises(cc.TooLargeError, match=r"the 50 objects of an array of shape \(10, 10\)"):
        cc.label_with_stats(BOARD[:10, :10], connectivity=4, device=device)


def test_chunks_that_fit_whose_objects_together_do_not(monkeypatch):
    lazy = pytest.importorskip("dask.array").from_array(BOARD, 100)
    monkeypatch.setattr(memory, "ALWAYS_FITS", 0)
    monkeypatch.setattr(limits, "free_memory", lambda: 10**7)
    with pytest.raises(cc.TooLargeError, match="Merging the 150,000 objects"):
        cc.label_with_stats(lazy, connectivity=4)


@pytest.mark.parametrize("function", [cc.measure, cc.crop_objects])
def test_arrays_on_two_gpus(monkeypatch, function):
    def on(gpu):
        like = {"shape": (4, 4), "ndim": 2, "dtype": IDS.dtype, "__cuda_array_interface__": {}}
        return SimpleNamespace(data=SimpleNamespace(device_id=gpu), **like)

    monkeypatch.setattr(kinds.transfer, "adopt", lambda each: each)
    monkeypatch.setattr(kinds, "current_gpu", lambda: 0)
    with pytest.raises(ValueError, match=r"labels.* must be on one GPU, got GPUs 0 and 1"):
        function(on(0), on(1))
    with pytest.raises(ValueError, match="must be on one GPU, got GPUs 0 and 1"):
        to_backend(on(1), _cuda)
