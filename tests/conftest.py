"""Settings and fixtures for all tests. Nothing here may import napari or Qt.

A test that takes `device` runs on the CPU, and on CUDA where there is a GPU or the simulator is on.
"""

import os
import pickle
import sys
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

import napari_cc as cc
from napari_cc_kernels.calling import devices
from napari_cc_kernels.calling.prepared import forget_plans
from napari_cc_kernels.common import threads

SIMULATED = os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"
if SIMULATED:
    from tests import simulator

    simulator.install()
    sys.setswitchinterval(5e-5)  # the simulator polls, and so spends one interval on each barrier

# Seeded, so a failure repeats. NAPARI_CC_EXAMPLES asks for a longer search.
settings.register_profile(
    "seeded",
    max_examples=int(os.environ.get("NAPARI_CC_EXAMPLES", 30 if SIMULATED else 150)),
    derandomize=True,
    # Shrinking a failure takes minutes in the simulator, and explaining one anywhere.
    phases=[Phase.explicit, Phase.generate] + ([] if SIMULATED else [Phase.shrink]),
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_earlier_plans():
    """They would not follow the settings that a test patches."""
    forget_plans()


@pytest.fixture
def outside_data():
    """Other people's test data, which is not part of this project."""
    folder = os.environ.get("NAPARI_CC_TEST_DATA")
    if not folder:
        pytest.skip("NAPARI_CC_TEST_DATA is not set")
    return Path(folder)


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
def gpu_looks_faster(monkeypatch):
    """To `auto`, even for tiny images."""
    monkeypatch.setattr(devices, "_CUDA_CALL", 0)
    monkeypatch.setattr(devices, "_gpu_is_faster", lambda source, demand: True)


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

    launches, launch = {}, runtime.Kernel._simulate

    def recording(kernel, size, arguments):
        key = [kernel.function.__module__, kernel.function.__qualname__]
        runtime._flatten(arguments, key, [], [])
        launches[tuple(key)] = runtime._stand_in(arguments)
        launch(kernel, size, arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runtime.Kernel, "_simulate", recording)
        yield
    Path(destination).write_bytes(pickle.dumps(launches))
