"""Check the CUDA back end on any machine: simulate the shared test cases, then compile to PTX."""

import importlib
import os
import pickle
import pkgutil
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import napari_cc_kernels.cuda
from napari_cc_kernels.common import corners, holes, local, nearest, per_pixel, tally, visits

pytest.importorskip("numba_cuda")
TESTS = Path(__file__).parents[2]
ARRAY_TESTS = [TESTS / "kernels", *TESTS.glob("rules/test_[cfm]*.py")]
OLDEST_GPU = (7, 5)
PER_PIXEL = [
    corners.sum_box,
    per_pixel.subtract,
    per_pixel.subtract_floats,
    per_pixel.keep_if_equal,
    per_pixel.keep_if_listed,
    tally.mark_enclosed,
    holes.check_walls,
    holes.fill_pixel,
    nearest.find_gap,
    nearest.grow_pixel,
    local.write_mean,
    local.write_mask,
]


@pytest.fixture(scope="module")
def simulation(tmp_path_factory):
    """The simulator has to be chosen before Numba is imported, hence the new process."""
    record = tmp_path_factory.mktemp("simulator") / "launches"
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-m", "cuda", *ARRAY_TESTS],
        env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1", "NAPARI_CC_RECORD_LAUNCHES": str(record)},
        capture_output=True,
        text=True,
    )
    return run, record


def test_the_simulator_passes(simulation):
    run, _ = simulation
    assert run.returncode == 0, run.stdout + run.stderr


def test_a_slot_is_passed_as_the_array_that_it_stands_for():
    from napari_cc_kernels.cuda.runtime import Slot, _flatten

    slot, by_slot, by_array = Slot(1, np.dtype("f4"), (2, 3, 5), 8), ([], [], []), ([], [], [])
    _flatten((7, (slot, None)), *by_slot)
    _flatten((7, (slot.within([None, np.empty(99)]), None)), *by_array)
    assert by_slot == (*by_array[:2], [(5, slot)])


def test_every_kernel_compiles_to_ptx_that_takes_what_we_pass(simulation, monkeypatch):
    from napari_cc_kernels.cuda.runtime import Kernel, _flatten, cuda, signature_of

    gpu = SimpleNamespace(compute_capability=OLDEST_GPU)
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: gpu)
    package = napari_cc_kernels.cuda
    kernels = {
        (value.function.__module__, value.function.__qualname__): value
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
        for value in vars(importlib.import_module(module.name)).values()
        if isinstance(value, Kernel)
    }
    made = [*map(package.pixelwise.kernel_over, PER_PIXEL)]
    visitors = [visits.MOMENTS, visits.INTENSITY, visits.OUTLINE, visits.SURFACE]
    made += map(package.fold.kernel_over, visitors)
    for dtype in ("u4", "u8", "f8"):
        made += package.integral.kernels_for(np.dtype(dtype))
    for kernel in made:
        kernels[kernel.function.__module__, kernel.function.__qualname__] = kernel
    launches = pickle.loads(simulation[1].read_bytes())
    assert {key[:2] for key in launches} == set(kernels)
    for key, arguments in launches.items():
        ptx, _ = cuda.compile_ptx(kernels[key[:2]].function, signature_of(arguments), cc=OLDEST_GPU)
        declared = re.findall(r"\.param \.[a-z](\d+)", ptx[ptx.index(".entry") :].split("{")[0])
        passed = []
        _flatten(arguments, [], passed, [])
        assert declared == ["8" if type(value) is bool else "64" for value in passed], key
