"""Write TIFF files that Fiji, Bio-Formats and `read` open with their axes and pixel size."""

from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from .atomic import replacing
from .formats.tiff import KIND_KEY
from .units import converted, length_symbol

#: ImageJ's order of axes.
_ORDER = "TZCYXS"
#: A classic TIFF has 32-bit offsets. The margin is for its tags, and for data that zlib enlarges.
_MOST_CLASSIC_BYTES = 2**32 - 2**25


def write_tiff(
    pixels: np.ndarray,
    path: Path,
    axes: str,
    steps: Mapping[str, float],
    unit: str | None,
    *,
    labels: bool = False,
) -> None:
    """`axes` has a letter of TZCYXS for each axis. `steps` are kept only if `unit` is a length.

    Axes that share a letter are joined into one.
    """
    order = sorted(range(pixels.ndim), key=lambda axis: _ORDER.index(axes[axis]))
    sizes = dict.fromkeys(_ORDER, 1)
    for letter, length in zip(axes, pixels.shape, strict=True):
        sizes[letter] *= length
    shape = tuple(sizes.values())
    planes = _narrowed(pixels).transpose(order).reshape(-1, *shape[3 : 5 + ("S" in axes)])
    notes: dict[str, Any] = {KIND_KEY: "labels"} if labels else {}
    options: dict[str, Any] = {}
    if (unit := length_symbol(unit)) and "X" in steps:
        # Bio-Formats takes the z step for micrometres, whatever the unit. Inches and centimetres
        # could pass for a printer's resolution.
        if unit in ("in", "cm") or "Z" in steps:
            steps, unit = {a: converted(step, unit, "µm") for a, step in steps.items()}, "µm"
        notes["unit"] = "micron" if unit == "µm" else unit
        notes |= {"spacing": steps.get("Z", 0)} if "Z" in axes else {}  # left out, it would mean 1
        options["resolution"] = tuple(_per_unit(steps.get(axis, steps["X"])) for axis in "XY")
    with replacing(path) as draft:
        tifffile.imwrite(
            draft,
            planes,
            photometric="rgb" if "S" in axes else "minisblack",
            # tifffile's own ImageJ mode refuses 32-bit integers, which ImageJ opens.
            description=tifffile.imagej_description(shape, _ORDER, rgb="S" in axes, **notes),
            metadata=None,
            resolutionunit="NONE",
            compression="zlib" if labels else None,
            bigtiff=planes.nbytes > _MOST_CLASSIC_BYTES,
            **options,
        )


def _narrowed(pixels: np.ndarray) -> np.ndarray:
    """Neither ImageJ nor Bio-Formats opens 64-bit integers."""
    if pixels.dtype.kind == "b":
        return (pixels != 0).view(np.uint8)
    if pixels.dtype.kind in "iu" and pixels.itemsize == 8 and pixels.size:
        low, high = pixels.min().item(), pixels.max().item()
        for dtype in (np.int32, np.uint32):
            if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
                return pixels.astype(dtype)
    return pixels


def _per_unit(step: float) -> tuple[int, int]:
    """1 / step, as the nearest fraction of 32-bit integers."""
    smaller = min(Fraction(step), 1 / Fraction(step)).limit_denominator(2**31 - 1)
    return smaller.as_integer_ratio()[:: 1 if step > 1 else -1]  # type: ignore[return-value]
