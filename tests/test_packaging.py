import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def python(*arguments):
    run = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


def test_the_wheel_holds_all_the_source_and_nothing_else(tmp_path):
    copy = tmp_path / "project"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info"))
    python("-m", "build", "--no-isolation", "--outdir", str(tmp_path), str(copy))
    [wheel] = tmp_path.glob("*.whl")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name}
    source = {
        path.relative_to(package.parent).as_posix()
        for package in (copy / "napari_cc", copy / "kernels/napari_cc_kernels")
        for path in package.rglob("*.*")
    }
    assert packed == source | {"napari_cc_manifest/napari.yaml"}


def test_the_plugin_names_no_module_inside_the_kernels():
    """import-linter cannot tell the functions `label`, `measure` and `crop` from their modules."""
    sources = {path: path.read_text("utf-8") for path in (ROOT / "napari_cc").rglob("*.py")}
    assert len(sources) > 50
    assert [path for path, text in sources.items() if "napari_cc_kernels." in text] == []


def test_scripts_load_neither_napari_nor_qt_nor_cuda():
    script = "import sys, napari_cc as cc; cc.analyze([[0, 1]]); print(*sys.modules)"
    loaded = set(python("-c", script).split())
    assert not loaded & {"napari", "qtpy", "magicgui", "cupy", "numba.cuda"}
