"""Write results to files that are either complete or untouched."""

import contextlib
import re
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..source import Source

if TYPE_CHECKING:
    import pandas as pd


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


def write_table(table: "pd.DataFrame", path: Path) -> None:
    """With the byte-order mark by which Excel knows UTF-8, and with no text that it would run."""
    if "file" in table:  # the only column of text
        table = table.assign(file=table["file"].replace(r"^(\s*[=+@-]|[\t\r])", r"'\1", regex=True))
    with replacing(path) as draft:
        table.to_csv(draft, index=False, encoding="utf-8-sig", errors="backslashreplace")


def write_image(
    image: Source, path: Path, spacing: Sequence[float] = (), unit: str | None = None
) -> None:
    """A TIFF file. `spacing` is for the last axes, and gives its resolution if it has a unit."""
    import tifffile

    options: dict[str, Any] = {"photometric": "rgb" if image.rgb else "minisblack"}
    if len(spacing) >= 2 and (centimetres := in_centimetres(unit)):
        per_centimetre = [1 / (step * centimetres) for step in (spacing[-1], spacing[-2])]
        metadata = {"spacing": list(spacing), "unit": unit}
        options |= {"resolution": per_centimetre, "resolutionunit": "CENTIMETER"}
        options |= {"metadata": metadata}
    pixels = image.pixels.astype("u1") if image.pixels.dtype == bool else image.pixels
    with replacing(path) as draft:
        tifffile.imwrite(draft, pixels, compression="zlib" if image.segmented else None, **options)


def in_centimetres(unit: str | None) -> float | None:
    """None if `unit` is no known length."""
    import pint

    units = pint.get_application_registry()
    is_length = unit and unit in units and units.Unit(unit).is_compatible_with("cm")
    return units.Quantity(1.0, unit).m_as("cm") if is_length else None


def file_stem(name: str) -> str:
    """A layer's name as part of a file name, on any system and within its folder."""
    return re.sub(r"[^\w.+-]+", "_", name)[:50].strip("._-") or "image"
