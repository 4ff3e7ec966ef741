"""Settings and fixtures for all tests. Nothing here may import napari or Qt.

A test that takes `device` runs on the CPU, and on CUDA where there is a GPU or the simulator is on.
"""

import os
import pickle
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, settings

import napari_cc as cc
from napari_cc_kernels._arrays import devices
from napari_cc_kernels._base.cache import forget_plans
from napari_cc_kernels._cpu import pool

SIMULATED = os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"
if SIMULATED:
    from tests import simulator

    simulator.install()
    sys.setswitchinterval(5e-5)  # so that the threads of a block interleave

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
    monkeypatch.setattr(devices, "_gpu_is_faster", lambda source, cost: True)


@pytest.fixture
def many_threads(monkeypatch):
    """Share even tiny images among threads. Gives the function that sets how many."""
    before = cc.get_threads()
    monkeypatch.setattr(pool, "WORTH_A_THREAD", 1e-6)
    yield cc.set_threads
    cc.set_threads(before)


@pytest.fixture
def dask_on_one_thread():
    with pytest.importorskip("dask").config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def counted():
    """A lazy image of 4 × 4 chunks, and the list of those that have been read."""
    da, reads = pytest.importorskip("dask.array"), []

    def chunk(block_id):
        reads.append(block_id)
        return np.eye(10, dtype="u1")

    return da.map_blocks(chunk, chunks=((10,) * 4,) * 2, meta=np.empty((0, 0), "u1")), reads


@pytest.fixture(scope="session", autouse=True)
def _record_launches():
    """Save the argument types of simulated launches, for _cuda/test_without_a_gpu.py to compile."""
    destination = os.environ.get("NAPARI_CC_RECORD_LAUNCHES")
    if not destination:
        yield
        return
    from napari_cc_kernels._cuda import runtime

    launches, makers, create, launch = {}, {}, runtime.Kernel.__init__, runtime.Kernel._simulate

    def creating(kernel, *arguments, **options):
        """A function that makes kernels is saved with its argument, to be called again."""
        create(kernel, *arguments, **options)
        caller = sys._getframe(1)
        if caller.f_code.co_argcount:
            argument = caller.f_locals[caller.f_code.co_varnames[0]]
            makers[kernel] = (caller.f_globals[caller.f_code.co_name], argument)

    def recording(kernel, size, arguments):
        key = [kernel.function.__module__, kernel.function.__qualname__]
        runtime._flatten(arguments, key, [], [])
        launches[tuple(key)] = (makers.get(kernel), runtime._stand_in(arguments))
        launch(kernel, size, arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runtime.Kernel, "__init__", creating)
        patch.setattr(runtime.Kernel, "_simulate", recording)
        yield
    Path(destination).write_bytes(pickle.dumps(launches))
