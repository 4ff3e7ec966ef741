"""Check the CUDA back end on any machine: simulate the shared test cases, then compile to PTX."""

import importlib
import inspect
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

import napari_cc_kernels

pytest.importorskip("numba_cuda")
TESTS = Path(__file__).parents[2]
ARRAY_TESTS = [TESTS / "kernels", *TESTS.glob("rules/test_[cfm]*.py")]
OLDEST_GPU = (7, 5)


@pytest.fixture
def launches(tmp_path):
    """Those of the simulated tests, which must pass. The simulator needs a process of its own."""
    record = tmp_path / "launches"
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-m", "cuda", *ARRAY_TESTS],
        env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1", "NAPARI_CC_RECORD_LAUNCHES": str(record)},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    return pickle.loads(record.read_bytes())


def test_a_slot_is_passed_as_the_array_that_it_stands_for():
    from napari_cc_kernels._cuda.runtime import Slot, _flatten

    slot, by_slot, by_array = Slot(1, np.dtype("f4"), (2, 3, 5), 8), ([], [], []), ([], [], [])
    _flatten((7, (slot, None)), *by_slot)
    _flatten((7, (slot.within([None, np.empty(99)]), None)), *by_array)
    assert by_slot == (*by_array[:2], [(5, slot)])


def test_every_kernel_passes_simulated_and_compiles_to_ptx_that_takes_what_we_pass(
    launches, monkeypatch
):
    """One test, so that two workers do not each run the simulator."""
    from napari_cc_kernels._cuda.runtime import Kernel, _flatten, cuda, signature_of

    gpu = SimpleNamespace(compute_capability=OLDEST_GPU)
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: gpu)
    package = napari_cc_kernels
    modules = [
        importlib.import_module(module.name)
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    ]
    found = [value for module in modules for value in vars(module).values()]
    for make, argument in {maker for maker, _ in launches.values() if maker}:
        made = make(argument)
        found += made if isinstance(made, tuple) else [made]
    kernels = {
        (each.function.__module__, each.function.__qualname__): each
        for each in found
        if isinstance(each, Kernel)
    }
    assert {key[:2] for key in launches} == set(kernels)
    source = "".join(map(inspect.getsource, modules))
    for_items = re.findall(r"@jitable\ndef ([a-z]\w+)\(\s*(?:at: int|run: Run)", source)
    assert {re.sub("^(each|reduce)_", "", name) for _, name in kernels} >= set(for_items)
    assert len(for_items) >= 17
    for key, (_, arguments) in launches.items():
        ptx, _ = cuda.compile_ptx(kernels[key[:2]].function, signature_of(arguments), cc=OLDEST_GPU)
        declared = re.findall(r"\.param \.[a-z](\d+)", ptx[ptx.index(".entry") :].split("{")[0])
        passed = []
        _flatten(arguments, [], passed, [])
        assert declared == ["8" if type(value) is bool else "64" for value in passed], key
