"""Compiled kernels on disk, where a bad or missing cache only ever costs a compilation.

Numba's own cache misses edits to helpers in other files, fails when no folder is writable or an
index is cut short, and lets two processes give one file name to different signatures. Here each
entry is one checksummed file, named after its key and the source of the whole package.
"""

import contextlib
import hashlib
import pickle
import sys
import uuid
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl
from numba.core.serialize import dumps

_SUFFIX = ".kernel"
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def load(key: str) -> Any:
    """Return what was stored under `key` by this same code, or None."""
    with contextlib.suppress(OSError):
        stored = _path(key).read_bytes()
        checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if hashlib.sha256(payload).digest() == checksum:
            return pickle.loads(payload)
    return None


def store(key: str, value: Any) -> None:
    """Keep `value` for later processes if the disk allows, and drop entries of other code."""
    with contextlib.suppress(OSError):
        path = _path(key)
        payload = dumps(value)
        draft = path.with_name(f"{path.stem}-{uuid.uuid4().hex[:8]}{_SUFFIX}")
        draft.write_bytes(hashlib.sha256(payload).digest() + payload)
        draft.replace(path)
        for entry in path.parent.glob(f"*{_SUFFIX}"):
            if not entry.name.startswith(_SOURCE_DIGEST):
                entry.unlink()


def location() -> str:
    """In words."""
    try:
        return str(_folder())
    except OSError as error:
        return f"none ({error}), so each process compiles anew"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


# Taken at import, so that it describes the code that is running even if the files change later.
_SOURCE_DIGEST = _digest(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
)


def _path(key: str) -> Path:
    toolchain = (sys.version, numba.__version__, numba.config.BOUNDSCHECK, numba.config.OPT)
    return _folder() / f"{_SOURCE_DIGEST}-{_digest(f'{toolchain}{key}'.encode())}{_SUFFIX}"


@cache
def _folder() -> Path:
    """Numba's choice: NUMBA_CACHE_DIR, else beside this file, else the user's cache folder."""
    try:
        return Path(CompileResultCacheImpl(load).locator.get_cache_path())
    except RuntimeError as error:
        raise OSError("no writable cache folder") from error
