import tracemalloc

import dask.array as da
import numpy as np
import pytest

import napari_cc as cc
from napari_cc.analysis.source import Source
from napari_cc.analysis.steps import finish
from napari_cc.analysis.tools.crops import CropSettings, cropping_objects

LABELS = cc.label(np.tile([[0, 0, 0], [0, 1, 1], [0, 1, 0]], (6, 6)))
IMAGE = np.arange(LABELS.size).reshape(LABELS.shape)


def cut(image, labels, axes=(0, 1), **settings):
    return finish(cropping_objects(Source(image), labels, axes, CropSettings(**settings))).pixels


@pytest.mark.parametrize("size", [None, 4])
def test_a_chunk_is_read_once_for_all_its_objects(size):
    reads = []

    def read(chunk):
        reads.append(chunk[0, 0])
        return chunk

    lazy = da.from_array(IMAGE, 10).map_blocks(read, meta=IMAGE[:0])
    crops = cut(lazy, LABELS, mask=True, size=size)
    assert len(reads) == lazy.npartitions
    np.testing.assert_array_equal(crops, cc.crop_objects(IMAGE, LABELS, mask=True, size=size))


@pytest.mark.parametrize("lazy", range(2))
def test_the_array_beside_a_lazy_one_is_not_copied(lazy):
    arrays = [np.pad(each, (0, 2000)) for each in (IMAGE, LABELS)]
    whole = arrays[1 - lazy].nbytes
    arrays[lazy] = da.from_array(arrays[lazy], 100)
    cut(*arrays, mask=True)  # compiles
    tracemalloc.start()
    crops = cut(*arrays, mask=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < whole
    np.testing.assert_array_equal(crops, cc.crop_objects(IMAGE, LABELS, mask=True))


def test_labels_that_would_fit_the_image_in_two_ways():
    image, labels = np.arange(4**4).reshape(4, 4, 4, 4), np.zeros((4, 4, 4), int)
    labels[2, 1:3, 1] = 1
    [crop] = cut(image, labels, axes=(1, 2))
    np.testing.assert_array_equal(crop, image[:, 2:3, 1:3, 1:2], strict=True)
