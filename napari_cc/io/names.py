"""File names: safe ones from users' text, and their order."""

import hashlib
import re
from pathlib import Path

#: File systems take 255, and endings such as "-labels-12.ome.zarr" need some.
_MOST_BYTES = 180


def file_stem(name: str) -> str:
    """A layer's name as part of a file name, on any system and within its folder.

    A very long one loses its middle, for a checksum that keeps it distinct.
    """
    stem = re.sub(r"[^\w.+-]+", "_", name).strip("._-") or "image"
    if len(whole := stem.encode()) <= _MOST_BYTES:
        return stem
    ends = (whole[: _MOST_BYTES // 2 - 5], whole[5 - _MOST_BYTES // 2 :])
    middle = f"-{hashlib.sha256(whole).hexdigest()[:8]}-"
    return middle.join(each.decode(errors="ignore") for each in ends)


def natural_order(path: Path) -> list[str | int]:
    """A key that sorts "2" before "10"."""
    parts = re.split(r"([0-9]+)", path.name)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]
