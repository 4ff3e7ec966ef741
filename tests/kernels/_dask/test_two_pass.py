"""The first pass of a lazy result runs late, once, and without holding the input in memory."""

import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import napari_cc as cc
import napari_cc_kernels as kernels
from tests.chunks import da, dask

IMAGE = np.random.default_rng(0).random((40, 40)) < 0.6


def analysed(image):
    return cc.clear_border(cc.label(cc.fill_holes(image), connectivity=4))


def test_pickling_computes_nothing_and_keeps_a_finished_pass(counted):
    image, reads = counted
    labels, dumps = analysed(image), pytest.importorskip("cloudpickle").dumps
    copy = pickle.loads(dumps(labels))
    assert reads == []
    np.testing.assert_array_equal(copy.compute(), analysed(np.tile(np.eye(10, dtype="u1"), (4, 4))))
    labels = cc.label(da.from_array(IMAGE, 10))
    kernels.compute_first_chunk(labels)
    with kernels.watching(lambda done: 1 / 0):  # a further pass would report its progress
        np.testing.assert_array_equal(pickle.loads(dumps(labels)).compute(), cc.label(IMAGE))


def test_chunks_do_not_pile_up_while_the_first_pass_runs():
    alive, most = weakref.WeakValueDictionary(), []

    def chunk(block_id):
        alive[len(most)] = pixels = np.eye(10, dtype="u1")
        most.append(len(alive))
        return pixels

    image = da.map_blocks(chunk, chunks=((10,) * 100, (10,)), meta=np.empty((0, 0), "u1"))
    with dask.config.set(num_workers=2):
        assert cc.label(image).max().compute() == 100
    assert len(most) == 200
    assert max(most) < 10


@pytest.mark.parametrize("setting", ["pool", "scheduler"])
def test_the_first_pass_does_not_wait_for_the_only_thread(setting):
    with ThreadPoolExecutor(1) as one, dask.config.set({setting: one}):
        np.testing.assert_array_equal(analysed(da.from_array(IMAGE, 15)).compute(), analysed(IMAGE))


def test_a_first_pass_that_failed_is_made_again():
    failures = [OSError("the disk is away")]

    def flaky(chunk):
        if failures:
            raise failures.pop()
        return chunk

    labels = cc.label(da.from_array(IMAGE, 15).map_blocks(flaky, meta=IMAGE[:0]))
    with pytest.raises(OSError, match="the disk is away"):
        labels.compute()
    np.testing.assert_array_equal(labels.compute(), cc.label(IMAGE))


@pytest.mark.parametrize("persisted", [False, True])
def test_on_a_cluster_of_one_thread(persisted):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.Client(n_workers=1, **options) as client:
        image = da.from_array(IMAGE, 15)
        image = ~(~image).persist() if persisted else image
        labels, expected = analysed(image), analysed(IMAGE)
        np.testing.assert_array_equal(client.compute(labels[5:20]).result(120), expected[5:20])
        kernels.compute_first_chunk(labels)
        with distributed.get_task_stream() as stream:
            np.testing.assert_array_equal(labels[20:25, :9].compute(), expected[20:25, :9])
        names = {dask.utils.key_split(task["key"]) for task in stream.data}
        assert names
        assert names.isdisjoint({"pieces", "seams", "gather"})


def test_in_other_processes():
    labels = analysed(da.from_array(IMAGE, 20)).compute(scheduler="processes", num_workers=1)
    np.testing.assert_array_equal(labels, analysed(IMAGE))
