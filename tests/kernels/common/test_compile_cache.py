import pytest

from napari_cc_kernels.common import compile_cache
from napari_cc_kernels.cpu.jit import kernel


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(compile_cache, "_folder", lambda: tmp_path)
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
    monkeypatch.setattr(compile_cache, "_SOURCE_DIGEST", "edited")
    assert compiles_again()
    assert [entry.name[:6] for entry in folder.iterdir()] == ["edited"]


def test_no_writable_folder(monkeypatch):
    monkeypatch.setattr(compile_cache.CompileResultCacheImpl, "_locator_classes", [])
    monkeypatch.setattr(compile_cache, "_folder", compile_cache._folder.__wrapped__)
    assert [compiles_again(), compiles_again()] == [True, True]
