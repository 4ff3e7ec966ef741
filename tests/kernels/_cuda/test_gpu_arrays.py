"""What only a real GPU can show: its arrays, streams, transfers and memory."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import napari_cc as cc
from napari_cc_kernels._arrays import devices
from napari_cc_kernels._cuda import transfer
from tests import oracles

pytestmark = [pytest.mark.gpu, pytest.mark.cuda]

MASK = np.random.default_rng(0).random((300, 500)) < 0.45
LABELS = oracles.label(MASK)


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.mark.parametrize("device", ["auto", "cuda", "cpu"])
def test_cupy_in_cupy_out(cupy, device):
    labels, stats = cc.label_with_stats(cupy.asarray(MASK), device=device)
    assert isinstance(labels, cupy.ndarray)
    np.testing.assert_array_equal(labels.get(), LABELS)
    assert type(stats["area"]) is np.ndarray
    assert cc.measure(labels, device=device) == stats == cc.measure(LABELS)


BOXES = [[-3, 4, 20, 30], [250, 450, 310, 470]]
OPERATIONS = {
    "opening": lambda image, **on: cc.opening(image, cc.footprint("ball", 2), **on),
    "gradient": lambda image, **on: cc.gradient(image, np.ones((3, 2)), **on),
    "dilate_labels": lambda image, **on: cc.dilate_labels(image, np.ones((3, 3)), **on),
    "fill_holes": cc.fill_holes,
    "clear_border": cc.clear_border,
    "keep_labels": lambda image, **on: cc.keep_labels(image, [1, 5], **on),
    "integral_image": lambda image, **on: cc.integral_image(image, dtype="i4", padded=True, **on),
    "box_sum": lambda image, **on: cc.box_sum(cc.integral_image(image, **on), BOXES),
    "box_mean": lambda image, **on: cc.box_mean(image, 5, **on),
    "threshold_local": lambda image, **on: cc.threshold_local(image, 5, "niblack", **on),
    "crop": lambda image, **on: cc.crop(image, BOXES, **on)[1],
    "crop_objects": lambda image, **on: cc.crop_objects(image, image, mask=True, size=5, **on),
}


@pytest.mark.parametrize("device", ["auto", "cpu"])
@pytest.mark.parametrize("name", OPERATIONS)
def test_every_operation_takes_a_view_on_the_gpu(cupy, name, device):
    image = (LABELS % 7).astype("i4")
    result = OPERATIONS[name](cupy.asarray(image)[::-1], device=device)
    assert isinstance(result, cupy.ndarray)
    np.testing.assert_array_equal(result.get(), OPERATIONS[name](image[::-1]), strict=True)


@pytest.mark.parametrize("dtype", ["u1", "i4", "f4"])
def test_analyze_stays_on_the_gpu(cupy, dtype):
    image = np.random.default_rng(0).integers(0, 200, (200, 300)).astype(dtype)
    result, expected = cc.analyze(cupy.asarray(image)), cc.analyze(image)
    assert (result.threshold, result.table) == (expected.threshold, expected.table)
    np.testing.assert_array_equal(result.labels.get(), expected.labels)


def test_no_trip_through_the_host(cupy, monkeypatch):
    monkeypatch.delattr(transfer, "download")
    monkeypatch.delattr(transfer, "upload")
    np.testing.assert_array_equal(cc.label(cupy.asarray(MASK)).get(), LABELS)


@pytest.mark.parametrize(
    "view", [lambda a: a.T, lambda a: a[::-1, ::2], lambda a: a[1:], lambda a: a[:0]]
)
def test_views(cupy, view):
    labels = cc.label(view(cupy.asarray(MASK)), axes=0, compact=False)
    np.testing.assert_array_equal(labels.get(), cc.label(view(MASK), axes=0, compact=False))


def test_cuda_array_interface_alone(cupy):
    class Foreign:
        array = cupy.asarray(MASK)
        __cuda_array_interface__ = array.__cuda_array_interface__

    np.testing.assert_array_equal(cc.label(Foreign()).get(), LABELS)


def test_pytorch_stream_order(cupy):
    torch = pytest.importorskip("torch")
    source = torch.from_numpy(MASK).cuda().float()
    cc.label(source)
    with torch.cuda.stream(torch.cuda.Stream()):
        image = torch.zeros_like(source)
        torch.cuda._sleep(10**8)
        image.copy_(source)
        labels = cc.label(image.requires_grad_())
    assert isinstance(labels, cupy.ndarray)
    np.testing.assert_array_equal(labels.get(), LABELS)
    np.testing.assert_array_equal(cc.label(source.cpu()), LABELS)


def test_cupy_stream_order(cupy):
    source, busy = cupy.asarray(MASK), cupy.ones(10**8, np.float32)
    cc.label(source)
    with cupy.cuda.Stream(non_blocking=True):
        image = cupy.zeros_like(source)
        for _ in range(50):
            cupy.sin(busy, out=busy)
        image[...] = source
        np.testing.assert_array_equal(cc.label(image).get(), LABELS)


def test_transfers_in_chunks():
    array = np.random.default_rng(0).integers(0, 2**31, (1777, 3001), np.int32)
    on_gpu = transfer.upload(array)
    np.testing.assert_array_equal(on_gpu.get(), array)
    np.testing.assert_array_equal(transfer.download(on_gpu.T), array.T)


def test_a_full_gpu(cupy, monkeypatch, gpu_looks_faster):
    monkeypatch.setattr(devices, "_reported", set())
    pool = cupy.cuda.MemoryPool()
    pool.set_limit(size=MASK.nbytes * 2)
    with cupy.cuda.using_allocator(pool.malloc):
        with pytest.raises(cc.TooLargeError, match="GPU ran out of memory"):
            cc.label(MASK, device="cuda")
        with pytest.warns(cc.GpuFallbackWarning):
            np.testing.assert_array_equal(cc.label(MASK), LABELS)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"threshold": "sauvola", "smoothing": 1},
        {"background": 9, "split": 1, "threshold": "li"},
    ],
)
def test_analyze_moves_a_host_image_once_each_way(monkeypatch, settings):
    image = (LABELS % 5 * 50).astype("u1")
    recipe = cc.Recipe(opening=1, fill_holes=True, exclude_borders=[0], **settings)
    expected, moves = cc.analyze(image, recipe), []

    def counted(move, array):
        moves.extend([move.__name__] * (array.size == image.size))
        return move(array)

    for move in (transfer.upload, transfer.download):
        monkeypatch.setattr(transfer, move.__name__, partial(counted, move))
    result = cc.analyze(image, recipe.replace(device="cuda"))
    assert moves == ["upload", "download"] * (1 + bool(recipe.split))
    assert result.table == expected.table
    np.testing.assert_array_equal(result.labels, expected.labels, strict=True)


def test_memory_is_given_back(cupy, monkeypatch):
    pool, mask = cupy.get_default_memory_pool(), np.ones((4000, 4000), bool)
    cc.label(mask, device="cuda")
    held = pool.total_bytes()
    cc.release_memory()
    assert (pool.total_bytes() <= held - 4 * mask.size, transfer._idle_buffers.qsize()) == (True, 0)
    monkeypatch.setattr("napari_cc_kernels._cuda.device._MOST_IDLE_BYTES", 2**20)
    cc.label(mask, device="cuda")
    assert pool.total_bytes() <= held - 4 * mask.size


def test_a_gpu_array_in_a_new_thread(cupy):
    mask = cupy.asarray(MASK)
    cc.label(mask)
    with ThreadPoolExecutor(1) as pool:
        np.testing.assert_array_equal(pool.submit(cc.label, mask).result().get(), LABELS)


def test_threads_that_compile_the_same_kernels_at_once(monkeypatch):
    monkeypatch.setattr("napari_cc_kernels._cuda.runtime.load_compiled", lambda key: None)
    image = LABELS.astype("i2")
    with ThreadPoolExecutor(8) as pool:
        tables = pool.map(lambda _: cc.integral_image(image, dtype="f8", device="cuda"), range(8))
    assert {table[-1, -1] for table in tables} == {image.sum()}
