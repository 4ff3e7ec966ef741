import re
from pathlib import Path

import pytest

from napari_cc_kernels._base import jit
from napari_cc_kernels._base.jit import kernel


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(jit, "_folder", lambda: tmp_path)
    return tmp_path


def double(value):
    return 2 * value


def compiles_again():
    """Run `double` as a new process would, and say whether it had to be compiled."""
    fresh = kernel(double)
    assert fresh(21) == 42
    return not fresh.stats.cache_hits


@pytest.mark.usefixtures("folder")
def test_a_kernel_is_compiled_once():
    assert [compiles_again(), compiles_again()] == [True, False]


@pytest.mark.parametrize("damage", [lambda b: b[:-40], lambda b: b"", lambda b: b[:99] + b[100:]])
def test_a_damaged_entry_is_replaced(folder, damage):
    compiles_again()
    [entry] = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [compiles_again(), compiles_again()] == [True, False]


def test_any_change_to_the_package_retires_old_entries(folder, monkeypatch):
    compiles_again()
    monkeypatch.setattr(jit, "_SOURCE_DIGEST", "edited")
    assert compiles_again()
    assert [entry.name[:6] for entry in folder.iterdir()] == ["edited"]


def test_no_writable_folder(monkeypatch):
    monkeypatch.setattr(jit.CompileResultCacheImpl, "_locator_classes", [])
    monkeypatch.setattr(jit, "_folder", jit._folder.__wrapped__)
    assert [compiles_again(), compiles_again()] == [True, True]


def test_private_parts_and_imports_by_string_stay_where_they_are_documented():
    """`cgutils` belongs to Numba's documented interface for intrinsics."""
    package = Path(jit.__file__).parents[1]
    patterns = {
        r"numba\.core(?! import cgutils)|_nrt=|\.call_conv": ["_base/jit.py"],
        r"from numba import .*cuda|import numba.cuda|from numba.cuda|addrspace": [
            "_cuda/runtime.py"
        ],
        r"import_module|__import__|lazy_loader": [],
    }
    texts = {
        path.relative_to(package).as_posix(): path.read_text("utf-8")
        for path in package.rglob("*.py")
    }
    for pattern, allowed in patterns.items():
        assert [name for name, text in texts.items() if re.search(pattern, text)] == allowed
