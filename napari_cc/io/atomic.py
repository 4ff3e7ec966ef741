"""Write results to files that are either complete or untouched."""

import contextlib
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft file, which takes the place of `path` once the block has finished."""
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        raise OSError(f"Cannot write {path}: {error.strerror or error}") from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


@contextlib.contextmanager
def replacing_files(folder: Path, pattern: str) -> Iterator[Path]:
    """Give a draft folder, whose files take the place of all in `folder` that match `pattern`."""
    try:
        with tempfile.TemporaryDirectory(".part", ".", folder.parent) as draft:
            yield Path(draft)
            folder.mkdir(exist_ok=True)
            for path in folder.glob(pattern):
                path.unlink()
            for path in Path(draft).iterdir():
                path.replace(folder / path.name)
    except OSError as error:
        raise OSError(f"Cannot write in {folder}: {error.strerror or error}") from error
