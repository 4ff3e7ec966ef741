import sys
import warnings

import numpy as np
import pytest

import napari_cc as cc
from napari_cc_kernels import Cost, _cpu, _cuda
from napari_cc_kernels._arrays import devices
from napari_cc_kernels._arrays.axes import layout_of
from napari_cc_kernels._arrays.devices import dispatch
from napari_cc_kernels._cuda import device as gpu
from napari_cc_kernels.label.objects import cost_of_runs

HOST = np.ones(4)
HEAVY = Cost("Testing", 0, 0, work=1e15)


@pytest.fixture(autouse=True)
def _fresh_process(monkeypatch):
    monkeypatch.setattr(devices, "_cuda_started", False)
    monkeypatch.setattr(devices, "_cuda_failed", False)
    monkeypatch.setattr(devices, "_reported", set())


@pytest.fixture
def pretend_gpu(monkeypatch):
    monkeypatch.setattr(devices, "find_spec", lambda name: True)
    monkeypatch.setattr(devices, "run_beside", lambda source, work, backend: work(backend))


def backend_for(cost, device="auto"):
    return dispatch(lambda backend: backend, HOST, device, cost)


def test_unknown_device():
    with pytest.raises(ValueError, match="device must be one of 'auto', 'cpu', 'cuda', got 'gpu'"):
        cc.label(HOST, device="gpu")


def test_cuda_without_cupy_names_the_cause_and_the_fix(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.setattr(gpu, "arrays", gpu.arrays.__wrapped__)
    with pytest.raises(cc.GpuError, match=r"CuPy cannot be imported.*\[cu12\] or \[cu13\]"):
        cc.label(HOST, device="cuda")


def test_the_hint_sends_older_cards_to_cuda_12():
    assert "always [cu12] for a V100, P100, GTX 10" in gpu.INSTALL_HINT


def test_auto_is_silent_where_cupy_was_never_installed(monkeypatch):
    monkeypatch.setattr(devices, "find_spec", lambda name: None)
    with warnings.catch_warnings(action="error"):
        assert backend_for(HEAVY) is _cpu


@pytest.mark.usefixtures("pretend_gpu")
def test_auto_starts_cuda_only_for_a_job_that_repays_it():
    medium = HEAVY._replace(work=1e8 * cc.get_threads())
    assert backend_for(medium) is _cpu
    assert backend_for(HEAVY) is _cuda
    assert backend_for(medium) is _cuda
    assert backend_for(HEAVY._replace(work=1e3)) is _cpu
    assert backend_for(HEAVY, "cpu") is _cpu


@pytest.mark.usefixtures("pretend_gpu")
def test_auto_sends_noise_to_a_started_gpu_but_not_a_smooth_image(monkeypatch):
    monkeypatch.setattr(devices, "_cuda_started", True)
    noise = np.random.default_rng(0).integers(2, size=(4096, 4096), dtype=np.uint8)
    for image, expected in [(noise, _cuda), (np.sort(noise), _cpu)]:
        cost = cost_of_runs("Testing", layout_of(image.shape, None), 4 * image.size)
        assert dispatch(lambda backend: backend, image, "auto", cost) is expected


@pytest.mark.usefixtures("pretend_gpu")
@pytest.mark.parametrize(
    ("failure", "error", "message"),
    [
        (cc.GpuError("no driver"), cc.GpuError, "no driver"),
        (MemoryError(), cc.TooLargeError, "GPU ran out of memory"),
    ],
)
def test_auto_falls_back_and_says_so_once(failure, error, message):
    def work(backend):
        if backend is _cuda:
            raise failure
        return "from the CPU"

    with pytest.warns(cc.GpuFallbackWarning, match=message) as caught:
        results = [dispatch(work, HOST, "auto", HEAVY) for _ in range(3)]
    assert (results, len(caught)) == (["from the CPU"] * 3, 1)
    with pytest.raises(error, match=message):
        dispatch(work, HOST, "cuda", HEAVY)
