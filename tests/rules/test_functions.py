"""The rules of docs/scripting.md, for every public function."""

import inspect
import multiprocessing
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

import napari_cc as cc
from napari_cc_kernels._arrays import devices
from napari_cc_kernels._cuda import device as gpu
from tests.rules.calls import CALLS, arrays_in, assert_same, images_in
from tests.strategies import DTYPES, LAYOUTS

IMAGE = np.array(
    [
        [1, 1, 0, 0, 0, 0, 0, 3],
        [1, 0, 0, 2, 2, 2, 0, 0],
        [0, 0, 0, 2, 0, 2, 0, 0],
        [0, 3, 0, 2, 2, 2, 1, 0],
        [0, 0, 0, 0, 0, 0, 0, 0],
    ],
    "i4",
)
LARGER = np.tile(IMAGE, (9, 11))
NO_IMAGE = {"read", "footprint", "get_threads", "set_threads", "release_memory", "write_ome_zarr"}
WITH_AXES = [name for name in CALLS if name != "keep_labels"]


@pytest.fixture(params=CALLS)
def call(request):
    return CALLS[request.param]


def test_no_function_is_left_out():
    public = {name for name in cc.__all__ if inspect.isfunction(getattr(cc, name))}
    assert public == CALLS.keys() | NO_IMAGE


# Axes


def first_frame(name, result):
    if isinstance(result, tuple):
        return tuple(first_frame(name, part) for part in result)
    if isinstance(result, cc.Stats):
        rows = result.take(result["frame-0"] == 0)
        return {key: column for key, column in rows.items() if key != "frame-0"}
    picks = {"crop": lambda: [each[0] for each in result], "crop_objects": lambda: result[:3]}
    return picks.get(name, lambda: result[:, 0] if name == "box_sum" else result[0])()


@pytest.mark.parametrize("name", WITH_AXES)
def test_frames_are_independent(device, name):
    result = CALLS[name](np.stack([IMAGE, IMAGE[::-1] + 1]), axes=(1, 2), device=device)
    assert_same(first_frame(name, result), CALLS[name](IMAGE))


@pytest.mark.parametrize("name", WITH_AXES)
def test_four_axes_are_not_guessed(name):
    with pytest.raises(ValueError, match=r"axes is needed .* axes=\("):
        CALLS[name](IMAGE[None, None])


# Devices


@pytest.fixture
def broken_gpu(monkeypatch, gpu_looks_faster):
    """It looks worth using, and then fails."""
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.setattr(gpu, "arrays", gpu.arrays.__wrapped__)
    monkeypatch.setattr(devices, "_cuda_failed", False)
    monkeypatch.setattr(devices, "_reported", set())


@pytest.mark.usefixtures("broken_gpu")
def test_without_a_working_gpu(call):
    expected = pytest.warns(cc.GpuFallbackWarning, match="Using the CPU. CuPy cannot be imported")
    with expected as caught:
        first, second = call(IMAGE), call(IMAGE)
    assert len(caught) == 1
    assert_same(first, second)
    with pytest.raises(cc.GpuError, match=r"CuPy cannot be imported.*\[cu12\] or \[cu13\]"):
        call(IMAGE, device="cuda")


@pytest.mark.gpu
@pytest.mark.cuda
def test_a_gpu_that_fills_up_at_any_step(call, monkeypatch, gpu_looks_faster):
    cupy, expected = pytest.importorskip("cupy"), call(LARGER, device="cpu")
    allocate, asked = cupy.get_default_memory_pool().malloc, []

    def running_out(size):
        asked.append(size)
        if len(asked) > allowed:
            raise cupy.cuda.memory.OutOfMemoryError(size, 0)
        return allocate(size)

    for allowed in range(999):
        asked.clear()
        monkeypatch.setattr(devices, "_reported", set())
        with cupy.cuda.using_allocator(running_out), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", cc.GpuFallbackWarning)
            assert_same(call(LARGER), expected)
        said = ["out of memory" in str(each.message) for each in caught]
        assert said == [True] * (len(asked) > allowed)
        if not said:
            break
    assert allowed > 1


# Array kinds


def test_a_list_gives_numpy(call):
    result = call(IMAGE.tolist())
    assert all(type(image) is np.ndarray for image in images_in(result))
    assert_same(result, call(IMAGE), dtypes=False)


@pytest.mark.gpu
@pytest.mark.cuda
@pytest.mark.parametrize("device", ["auto", "cpu"])
@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_a_gpu_array_gives_cupy(call, library, device):
    cupy = pytest.importorskip("cupy")
    image = pytest.importorskip(library).from_dlpack(cupy.asarray(LARGER))[:, ::2]
    result = call(image, device=device)
    assert all(isinstance(image, cupy.ndarray) for image in images_in(result))
    assert_same(result, call(LARGER[:, ::2]))


@pytest.mark.parametrize("library", ["dask.array", "zarr"])
@pytest.mark.parametrize("chunks", [(2, 3), (5, 1)])
def test_a_chunked_array_gives_dask(call, library, chunks):
    module, dask = pytest.importorskip(library), pytest.importorskip("dask.array")
    result = call((module.array if library == "zarr" else module.from_array)(IMAGE, chunks=chunks))
    assert all(isinstance(image, dask.Array) for image in images_in(result))
    assert_same(result, call(IMAGE))


# One answer, for data as it comes


@pytest.mark.parametrize("count", [2, 3, 7])
def test_any_number_of_threads(call, many_threads, count):
    many_threads(1)
    expected = call(LARGER)
    many_threads(count)
    assert_same(call(LARGER), expected)


@pytest.mark.large
@pytest.mark.parametrize("layout", [*LAYOUTS, "memory-mapped"])
def test_any_layout(device, call, layout, tmp_path):
    np.save(tmp_path / "image.npy", IMAGE)
    mapped = np.load(tmp_path / "image.npy", mmap_mode="r")
    image = LAYOUTS[layout](IMAGE.copy()) if layout in LAYOUTS else mapped
    result = call(image, device=device)
    assert_same(result, call(IMAGE))
    assert not any(np.shares_memory(array, image) for array in arrays_in(result))
    np.testing.assert_array_equal(image, IMAGE)


@pytest.mark.large
@pytest.mark.parametrize("dtype", DTYPES)
def test_any_dtype(device, call, dtype):
    image = IMAGE.astype(dtype)
    assert_same(call(image, device=device), call(image.astype("i4")), dtypes=False)


@pytest.mark.large
def test_bools_whose_bytes_are_255(device, call):
    image = (np.uint8(255) * (IMAGE > 0)).view(bool)
    image[0, 0] = True
    result = call(image, device=device)
    assert_same(result, call(IMAGE > 0))


@pytest.mark.parametrize("shape", [(0, 4), (4, 0), (1, 1)])
def test_empty_and_one_pixel_arrays(device, call, shape):
    result = call(np.ones(shape, "i4"), device=device)
    if call.function.__name__ in ("crop", "box_sum"):
        assert np.sum(result[0]) == min(shape)
    elif call.function.__name__ == "crop_objects":
        assert len(result) == min(shape)
    else:
        assert all(image.shape == shape for image in images_in(result))
        columns = [array for array in arrays_in(result) if array.ndim == 1]
        assert all(len(column) == min(shape) for column in columns)


@pytest.mark.large
@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_64_bit_integers_stay_exact(device, call, dtype):
    """As floats, these would all be equal."""
    name, big = call.function.__name__, 2**56
    shifted = (IMAGE + 1).astype(dtype) + np.array(big, dtype)
    options = {"ids": [big + 1, big + 3]} if name == "keep_labels" else {}
    results = arrays_in(call(shifted, device=device, **options)), arrays_in(call(IMAGE + 1))
    for ours, small in zip(*results, strict=True):
        if ours.dtype.kind != "f":
            np.testing.assert_array_equal(ours.astype(object) % big, small)
        elif name == "box_mean":
            np.testing.assert_allclose(ours, small + big, rtol=1e-15)


@pytest.mark.large
@pytest.mark.slow
def test_more_than_2_to_the_31_elements(device, call):
    """The objects lie past that many elements, so all must be as in a small image that ends so."""
    name, rows, width = call.function.__name__, 2**15 + 9, 2**16 + 1
    if name == "box_mean" and psutil.virtual_memory().available < 2**35:
        pytest.skip("it takes 32 GiB")
    image = np.zeros((rows, width), bool if name in ("integral_image", "box_sum") else "u1")
    image[-5:, :8], shift = IMAGE, np.array([rows - 9, 0] * 2)
    boxes = np.array([[3, 1, 8, 6]])
    large, small = ({"boxes": boxes + by} if "boxes" in call.others else {} for by in (shift, 0))
    result, expected = call(image, device=device, **large), call(image[-9:], **small)
    for ours, theirs in zip(images_in(result), images_in(expected), strict=True):
        np.testing.assert_array_equal(ours[-9:], theirs)
    for ours, theirs in zip(arrays_in(result), arrays_in(expected), strict=True):
        if ours.ndim == 1:
            assert set(np.round(ours - theirs, 6)) <= {0, rows - 9}


# Bad arguments


def arguments_of(name):
    function = getattr(cc, name)
    return [(name, argument) for argument in inspect.signature(function).parameters]


GOOD = {
    "footprint": {"shape": "ball", "radius": 1},
    "set_threads": {"count": 1},
    "write_ome_zarr": {"array": IMAGE, "path": "never written"},
    "crop": {"image": IMAGE[None], "boxes": [[0, 0, 1, 1]], "box_index": [0]},
    "analyze": {"source": IMAGE},
    "read": {"path": Path(__file__).parents[1] / "io/labels-0.1/plain.tif"},
    "measure": {"labels": IMAGE, "spacing": 1},
}


@pytest.mark.parametrize("wrong", [object(), "a b", 1j], ids=["object", "text", "complex"])
@pytest.mark.parametrize(
    ("name", "argument"),
    [pair for name in [*CALLS, *sorted(NO_IMAGE)] for pair in arguments_of(name)],
)
def test_a_bad_argument_is_named_before_any_work(name, argument, wrong, monkeypatch, tmp_path):
    if wrong == "a b" and argument in ("path", "source"):
        pytest.skip("a good path")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(devices.memory, "require", lambda *_, **__: None)
    monkeypatch.setattr(devices, "_cpu", None)  # so that any work fails in another way
    good = GOOD.get(name) or dict.fromkeys(CALLS[name].images, IMAGE) | CALLS[name].others
    with pytest.raises((TypeError, ValueError), match=rf"\b{argument}\b.* must .*got "):
        getattr(cc, name)(**good | {argument: wrong})


def test_a_request_past_memory_is_refused(call):
    options = {"boxes": [[0, 0, 10**6, 10**6]]} if "boxes" in call.others else {}
    with pytest.raises(cc.TooLargeError, match=r"needs about [\d,.]+ GiB.*chunked array"):
        call(np.broadcast_to(np.uint8(1), (10**6, 10**6)), **options)


# Concurrency


@pytest.mark.large
def test_eight_threads_at_once(device, call, many_threads):
    many_threads(3)
    images = [np.roll(LARGER, shift) for shift in range(16)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda image: call(image, device=device), images))
    for image, result in zip(images, results, strict=True):
        assert_same(result, call(image, device="cpu"))


def every_result(image):
    return [call(image, device="cpu") for call in CALLS.values()]


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_in_a_child_process(method):
    image = np.tile(IMAGE, (200, 100))  # large enough for threads, in the parent and the child
    expected = every_result(image)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert_same(pool.apply_async(every_result, (image,)).get(timeout=300), expected)
