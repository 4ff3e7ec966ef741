"""On worker processes, over the loopback interface."""

import os
import signal
from functools import partial

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

import napari_cc as cc
from napari_cc_kernels import watching

IMAGE = np.random.default_rng(0).random((24, 30, 40)) < 0.2


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


def test_the_same_answer(client):
    def analyse(image):
        labels = cc.label(cc.fill_holes(cc.closing(image, np.ones((1, 2, 2)))), connectivity=6)
        return labels, cc.measure(labels, image, properties=["area", "extent"])

    (labels, table), expected = analyse(da.from_array(IMAGE, 12)), analyse(IMAGE)
    np.testing.assert_array_equal(labels.compute(), expected[0])
    assert table["area"].tolist() == expected[1]["area"].tolist()
    persisted = cc.label(da.from_array(IMAGE, 12).persist()).persist()
    np.testing.assert_array_equal(persisted.compute(), cc.label(IMAGE))


def test_a_store_is_written_where_the_client_means(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the workers stay where they started
    cc.write_ome_zarr(cc.label(da.from_array(IMAGE, 12)), "labels.ome.zarr")
    np.testing.assert_array_equal(cc.read("labels.ome.zarr").data, cc.label(IMAGE))


def test_a_worker_that_cannot_see_the_destination(client, tmp_path):
    def look_for(name):
        from napari_cc.io import zarr_writer

        zarr_writer._MARKER = name

    client.run(look_for, "on another disk")
    with pytest.raises(OSError, match=r"cannot see .* a folder that all the workers share"):
        cc.write_ome_zarr(da.from_array(IMAGE, 12), tmp_path / "a.zarr")
    client.run(look_for, "zarr.json")
    assert not list(tmp_path.iterdir())


def test_progress_and_stopping(client):
    def stop(done):
        if done > 0.3:
            raise InterruptedError

    with watching(stop), pytest.raises(InterruptedError):
        cc.measure(da.from_array(IMAGE, 8))


def test_with_a_worker_killed_mid_run(client, tmp_path):
    def die_once(marker, chunk, block_id):
        if block_id == (1, 1, 1) and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return chunk

    image = da.from_array(IMAGE, 10).map_blocks(
        partial(die_once, tmp_path / "died"), meta=IMAGE[:0]
    )
    np.testing.assert_array_equal(cc.label(image).compute(), cc.label(IMAGE))
    assert (tmp_path / "died").exists()
