"""Run each kernel test on the CPU, and on CUDA where there is a GPU or the simulator is on."""

import os
import pickle
from functools import cache
from pathlib import Path

import pytest

import napari_cc as cc
from napari_cc_kernels.common import threads
from tests.conftest import SIMULATED


@cache
def has_gpu():
    try:
        import cupy

        return cupy.cuda.runtime.getDeviceCount() > 0 and not SIMULATED
    except (ImportError, RuntimeError):
        return False


def pytest_collection_modifyitems(config, items):
    """Leave out the cases that this machine cannot run."""

    def can_run(item):
        if item.get_closest_marker("gpu"):
            return has_gpu()
        if item.get_closest_marker("cuda"):
            return has_gpu() or (SIMULATED and not item.get_closest_marker("large"))
        return True

    config.hook.pytest_deselected(items=[item for item in items if not can_run(item)])
    items[:] = filter(can_run, items)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    return request.param


@pytest.fixture
def many_threads(monkeypatch):
    """Share even tiny images among threads. Gives the function that sets how many."""
    before = cc.get_threads()
    monkeypatch.setattr(threads, "WORTH_A_THREAD", 1e-6)
    yield cc.set_threads
    cc.set_threads(before)


@pytest.fixture(scope="session", autouse=True)
def _record_launches():
    """Save the argument types of simulated launches, for cuda/test_without_a_gpu.py to compile."""
    destination = os.environ.get("NAPARI_CC_RECORD_LAUNCHES")
    if not destination:
        yield
        return
    from napari_cc_kernels.cuda import runtime

    launches, launch = {}, runtime.Kernel._launch

    def recording(kernel, size, arguments):
        key = [kernel.function.__module__, kernel.function.__qualname__]
        runtime._flatten(arguments, key, [])
        launches[tuple(key)] = runtime._stand_in(arguments)
        launch(kernel, size, arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runtime.Kernel, "_launch", recording)
        yield
    Path(destination).write_bytes(pickle.dumps(launches))
