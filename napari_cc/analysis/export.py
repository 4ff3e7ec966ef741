"""Write results to files that are either complete or untouched."""

import contextlib
import re
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pint
import tifffile

from napari_cc_kernels.stats import Stats

from .source import Source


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


def write_image(
    image: Source, path: Path, spacing: Sequence[float] = (), unit: str | None = None
) -> None:
    """A TIFF file. `spacing` is for the last axes, and gives its resolution if it has a unit."""
    options: dict[str, Any] = {"photometric": "rgb" if image.rgb else "minisblack"}
    if unit is not None and len(spacing) >= 2:
        centimetres = pint.get_application_registry().Quantity(1.0, unit).m_as("cm")
        per_centimetre = [1 / (step * centimetres) for step in (spacing[-1], spacing[-2])]
        metadata = {"spacing": list(spacing), "unit": unit}
        options |= {"resolution": per_centimetre, "resolutionunit": "CENTIMETER"}
        options |= {"metadata": metadata}
    pixels = image.pixels.astype("u1") if image.pixels.dtype == bool else image.pixels
    with replacing(path) as draft:
        tifffile.imwrite(draft, pixels, compression="zlib" if image.segmented else None, **options)


def file_stem(name: str) -> str:
    """A layer's name as part of a file name, on any system and within its folder."""
    return re.sub(r"[^\w.+-]+", "_", name)[:50].strip("._-") or "image"
