"""Time Dask and Zarr arrays: beside dask-image, beside our in-memory time, and as they grow."""

import multiprocessing
import resource
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import zarr

import napari_cc as cc

from .cases import equal, library, renumbering
from .inputs import Array, Images, size_name

_MEMORY_CAP = 4 * 2**30
_GROWING = [(768, 1024, 1024), (1536, 1024, 2048), (2048, 2048, 2048)]


def _timed(call: Callable[[], Any], repeats: int = 5) -> tuple[float, Any]:
    """The median of some calls, after one that warms up."""
    times, result = [], call()
    for _ in range(repeats):
        start, result = time.perf_counter(), None
        result = call()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def _compare(
    name: str, image: Array, side: int, ours: Callable, theirs: Callable, same: Callable
) -> None:
    lazy = da.from_array(image, side, name=False)
    in_memory, expected = _timed(partial(ours, image))
    seconds, result = _timed(lambda: ours(lazy).compute())
    peer, their_result = _timed(lambda: theirs(lazy).compute(), 3)
    assert equal(result, expected) and same(result, their_result)  # noqa: PT018
    print(
        f"| {name}, {size_name(image.shape)} in {lazy.npartitions} chunks | {seconds:.2f} "
        f"| {peer / seconds:.0f}× | {seconds / in_memory:.1f}× |",
        flush=True,
    )


def _beside_dask_image() -> None:
    images, measure, filters = (
        Images("cpu", 0),
        *map(library, ["dask_image.ndmeasure", "dask_image.ndfilters"]),
    )
    print("| Case | Seconds | Faster than dask-image | Slower than in memory |\n|---|---|---|---|")
    for shape, side in [((8192, 8192), 2048), ((512,) * 3, 256)]:
        mask, full = images.blobs(shape), np.ones((3,) * len(shape))
        _compare(
            "label",
            mask,
            side,
            partial(cc.label, device="cpu"),
            lambda lazy, full=full: measure.label(lazy, full)[0],
            lambda ours, theirs: renumbering(ours, theirs, np) is not None,
        )
        ball = cc.footprint("ball", 5 if len(shape) == 2 else 2, ndim=len(shape))
        erode = partial(cc.erode, footprint=ball, border="reflect", device="cpu")
        _compare(
            "erode mask", mask, side, erode, partial(filters.minimum_filter, footprint=ball), equal
        )
        grey = images.grey(shape, "u2")
        _compare(
            "erode u2", grey, side, erode, partial(filters.minimum_filter, footprint=ball), equal
        )


def _graphs() -> None:
    lazy = da.zeros((4096,) * 3, dtype="u1", chunks=256)
    label = _timed(partial(cc.label, lazy), 3)[0]
    erode = _timed(partial(cc.erode, lazy, np.ones((3, 3, 3))), 3)[0]
    print(f"\nA graph of {lazy.npartitions:,} chunks: label {label:.2f} s, erode {erode:.2f} s\n")


def _label_and_measure(folder: Path) -> str:
    """In a process of its own, which cannot have more than the cap."""
    resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_CAP, _MEMORY_CAP))
    image = zarr.open_array(folder)
    cc.label_with_stats(da.from_array(image[:64, :64, :64], 32))[0].max().compute()
    start = time.perf_counter()
    labels, table = cc.label_with_stats(image, device="cpu")
    assert labels.max().compute() == table.max_label
    seconds = time.perf_counter() - start
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    peak = int(status["VmHWM"].split()[0]) / 2**20
    return (
        f"| {size_name(image.shape)} | {table.n_rows:,} | {seconds:.1f} "
        f"| {seconds / image.size * 1e9:.2f} | {peak:.2f} |"
    )


def _growing() -> None:
    print("| Zarr volume | Objects | Seconds | ns a voxel | Peak GiB |\n|---|---|---|---|---|")
    field = Images("cpu", 0).smooth((256,) * 3, 4)
    tile = (field > 1.5 * field.std()).view(np.uint8)
    for shape in _GROWING:
        with tempfile.TemporaryDirectory() as folder:
            store = zarr.create_array(folder, shape=shape, chunks=tile.shape, dtype="u1")
            for index in np.ndindex(store.cdata_shape):
                store.blocks[index] = tile
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.apply(_label_and_measure, [Path(folder)]), flush=True)


if __name__ == "__main__":
    _beside_dask_image()
    _graphs()
    _growing()
