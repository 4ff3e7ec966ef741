"""Write results to files that are either complete or untouched."""

import contextlib
import uuid
from collections.abc import Iterator
from pathlib import Path

import tifffile

from napari_cc_kernels.common.types import Array
from napari_cc_kernels.stats import Stats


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


def write_table(table: Stats, path: Path) -> None:
    with replacing(path) as draft:
        table.to_pandas().to_csv(draft, index=False)


def write_labels(labels: Array, path: Path) -> None:
    with replacing(path) as draft:
        tifffile.imwrite(draft, labels, photometric="minisblack", compression="zlib")
