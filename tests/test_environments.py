"""Machines and installs that are not like a developer's. Each needs a process of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import napari_cc_kernels

ROOT = Path(__file__).parents[1]
LABEL = "from napari_cc_kernels import label; print(label([1, 0, 1]))"


def python(*arguments, cwd=ROOT, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    run = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout.strip()


@pytest.fixture
def install(tmp_path):
    """A copy of the kernels, which a process finds first if it starts in the folder above."""
    source, nothing = Path(napari_cc_kernels.__file__).parent, shutil.ignore_patterns("__pycache__")
    return shutil.copytree(source, tmp_path / source.name, ignore=nothing)


def test_no_folder_can_be_written(install, tmp_path):
    """A file where each folder should be stops even the superuser."""
    blocked = install / "_base/__pycache__"
    blocked.touch()
    homes = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], blocked / "no")
    assert python("-c", LABEL, cwd=tmp_path, **homes) == "[1 0 2]"
    assert not list(tmp_path.rglob("*.kernel"))


def test_a_truncated_cache_and_then_an_upgrade(install, tmp_path):
    def labels():
        return python("-B", "-c", LABEL, cwd=tmp_path, NUMBA_CACHE_DIR=tmp_path / "cache")

    assert labels() == "[1 0 2]"
    entries = set(tmp_path.rglob("*.kernel"))
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:999])
    assert labels() == "[1 0 2]"
    assert min(entry.stat().st_size for entry in entries) > 999

    # Numba's own cache would miss this change to a helper in another file than its kernels.
    helper = install / "label/runs.py"
    text = helper.read_text(encoding="utf-8")
    helper.write_text(text.replace("word & ~left, left)", "word & ONE, left)"), encoding="utf-8")
    assert labels() == "[1 0 1]"
    assert entries.isdisjoint(tmp_path.rglob("*.kernel"))


@pytest.mark.parametrize("layer", ["workqueue", "default"])
def test_eight_threads_while_napari_slices_labels(layer):
    python(
        Path(__file__).with_name("programs") / "threads_and_slicing.py", NUMBA_THREADING_LAYER=layer
    )


def test_500_runs_in_one_window():
    pytest.importorskip("napari")
    assert "1 passed" in python("-m", "pytest", "tests/programs/five_hundred_runs.py")


def test_the_vector_code_compiles_for_plain_x86_and_for_arm(tmp_path):
    program = Path(__file__).with_name("programs") / "other_processors.py"
    said = python(
        program, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="", NUMBA_CACHE_DIR=tmp_path
    )
    assert said == "compiled for all"


def test_without_a_driver():
    pytest.importorskip("cupy")
    program = "from napari_cc.command import main; main(['--info'])"
    assert "No NVIDIA GPU can be used" in python("-c", program, CUDA_VISIBLE_DEVICES="")


def test_with_dasks_query_planning():
    program = """if True:
        import dask.array as da, numpy as np, pytest, zarr
        import napari_cc_kernels as kernels
        from tests.rules.calls import CALLS
        calls = [*CALLS.values(), kernels.lazily, lambda image: kernels.in_chunks(image, (2, 2))]
        for image in (da.ones((4, 4), chunks=2), zarr.ones((4, 4))):
            for call in calls:
                with pytest.raises(ValueError, match="'array.query-planning' option to be off"):
                    call(image)
        print(kernels.footprint("box", 1).sum())
    """
    assert python("-c", program, DASK_ARRAY__QUERY_PLANNING=True) == "9"
