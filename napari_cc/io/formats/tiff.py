"""TIFF in all its dialects: ImageJ, OME, LSM, slide scanners and plain pages."""

import contextlib
import re
import struct
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC, RESUNIT, TiffFile, TiffPage, TiffPageSeries

from napari_cc_kernels import Region

from ..kind import judged_kind
from ..scene import UNNAMED, Scene, Scenes, UnreadableError, by_position, known_axes
from ..units import converted, in_one_unit, length_symbol
from .picture import without_alpha

#: In the ImageJ description of a file of ours, what it holds.
KIND_KEY = "napari_cc"

_LETTERS = {"Q": UNNAMED, "I": UNNAMED, "E": "C"}
_PREVIEWS = ("thumbnail", "label", "macro", "overview")
_COLOUR = (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
_RESOLUTION_UNITS: dict[int, str] = {
    RESUNIT.INCH: "inch",
    RESUNIT.CENTIMETER: "cm",
    RESUNIT.MILLIMETER: "mm",
    RESUNIT.MICROMETER: "µm",
}
#: What screens and printers use. Programs write these, in either unit, when they know no size.
_USUAL_DPI = (72, 96, 100, 120, 144, 150, 180, 200, 220, 240, 300, 350, 400, 600, 720, 1200, 2400)
#: No printer or scanner is finer, so more dots per inch come from a microscope.
_MOST_DPI = 9600


@contextlib.contextmanager
def scenes(path: Path) -> Iterator[Scenes]:
    with TiffFile(path) as file:
        images = _images(file)
        _require_whole(file, images)
        yield [
            scene
            for number, series in enumerate(images, 1)
            for scene in by_position(series.name or f"image {number}", _scene(file, series))
        ]


def _images(file: TiffFile) -> list[TiffPageSeries]:
    series = list(file.series)
    is_appended = len(series) > 1 and all(
        each.kind == "shaped" and len(each) == 1 and each.shape == series[0].shape
        for each in series
    )
    if is_appended:  # planes that were written one by one
        series = list(file.series(kind="generic"))
    if not series:
        raise UnreadableError("it holds no image, or is cut short")
    return series[:1] + [
        each
        for each in series[1:]
        if each.kind in ("ome", "shaped")
        or not (each.keyframe.is_reduced or each.name.lower() in _PREVIEWS)
    ]


def _require_whole(file: TiffFile, images: list[TiffPageSeries]) -> None:
    """tifffile fills in what is missing with zeros, or leaves it out."""
    handle, layout = file.filehandle, file.tiff
    handle.seek(file.pages.next_page_offset or 0)
    after_last = handle.read(layout.offsetsize).ljust(layout.offsetsize, b"\xff")
    is_cut = struct.unpack(layout.offsetformat, after_last)[0] >= handle.size
    is_cut |= file.is_imagej and not file.is_ome and images[0].kind == "generic"
    for series in images:
        if series.dataoffset is not None:
            is_cut |= series.dataoffset + series.nbytes > series.keyframe.parent.filehandle.size
            continue
        for page in series:
            if page is None:
                raise UnreadableError(
                    "planes are missing from it, or a file that belongs with it is"
                )
            ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
            is_cut |= max(ends, default=0) > page.parent.filehandle.size
    if is_cut:
        raise UnreadableError("it is cut short, as by an unfinished copy or download")


def _scene(file: TiffFile, series: TiffPageSeries) -> Scene:
    page, axes = series.keyframe, known_axes(series.axes.upper(), _LETTERS)
    if page.photometric == PHOTOMETRIC.SEPARATED:
        raise UnreadableError("it is CMYK: save it as RGB")
    notes: Mapping[str, Any] = file.imagej_metadata or (file.shaped_metadata or [{}])[0]
    pixels: Any = _Pixels(series)
    if "S" in axes:
        samples = series.shape[axes.index("S")]
        is_like_ids = series.dtype.kind in "bi" and series.dtype.itemsize != 2
        if page.photometric in _COLOUR and is_like_ids and not axes.endswith("S"):
            axes = axes.replace("S", UNNAMED)  # tifffile marks any stack of 3 or 4 as colour planes
        elif page.photometric not in _COLOUR and samples == 2 and any(page.extrasamples):
            pixels, axes = without_alpha(series.asarray(), axes.index("S")), axes.replace("S", "")
        elif page.photometric not in _COLOUR or samples > 4:
            axes = known_axes(axes.replace("S", "s"), {"s": "C"})
    elif page.photometric == PHOTOMETRIC.PALETTE and axes == "YX" and not notes:
        pixels, axes = _through_palette(series.asarray(), page.colormap)
    elif (notes.get("cf"), notes.get("c0"), notes.get("c1")) == (0, -(2**15), 1):
        pixels = _Pixels(series, is_signed=series.dtype == "u2")
    if isinstance(notes.get("spacing"), list) and "unit" in notes:
        # Label files of napari-cc 0.1 have a step for each spatial axis, and no names.
        space = "ZYX"[-len(notes["spacing"]) :]
        lengths = {
            a: (step, notes["unit"]) for a, step in zip(space, notes["spacing"], strict=True)
        }
        axes = axes.replace(f"{UNNAMED}YX", "ZYX" if "Z" in space else "TYX")
    else:
        lengths = _described_lengths(series, notes) or _series_lengths(series)
    steps, unit = in_one_unit(lengths)
    pages = filter(None, series if series.is_multifile else ())
    files = frozenset(Path(each.parent.filehandle.path).resolve() for each in pages)
    return Scene(pixels, axes, steps, unit, _channels(series), notes.get(KIND_KEY), files=files)


def _through_palette(indices: np.ndarray, colormap: Any) -> tuple[np.ndarray, str]:
    """A picture's colours. Ids stay, and so do intensities under a smooth look-up table."""
    colours = (colormap.T >> 8 * (colormap.max() > 255)).astype(np.uint8)
    is_smooth = np.abs(np.diff(colours.astype(int), axis=0)).max() <= 16
    is_grey = (colours == colours[:, :1]).all() and colours[0, 0] > colours[-1, 0]
    if (is_smooth and not is_grey) or judged_kind(indices, "YX") != "intensity":
        return indices, "YX"
    return colours[indices], "YXS"


def _described_lengths(
    series: TiffPageSeries, notes: Mapping[str, Any]
) -> dict[str, tuple[float, str]]:
    """ImageJ keeps the unit and the z step in its description, and leaves out a step of 1."""
    unit, plane = str(notes.get("unit")), _resolution_steps(series.keyframe)
    if not (plane and length_symbol(unit)) or _is_usual_dpi(plane[1], unit, 0.05):
        return {}
    is_imagej = series.kind == "imagej"
    if plane == (1, 1) and not is_imagej:  # what tifffile writes if it is given no resolution
        return {}
    depth = notes.get("spacing", int(is_imagej and not {*"ZI"}.isdisjoint(series.axes)))
    return {
        "Z": (depth if isinstance(depth, int | float) else 0, str(notes.get("zunit", unit))),
        "Y": (plane[0], str(notes.get("yunit", unit))),
        "X": (plane[1], unit),
    }


def _series_lengths(series: TiffPageSeries) -> dict[str, tuple[float, str]]:
    """From the metadata of the file's own dialect, or else from the resolution tags."""
    tag_unit = _RESOLUTION_UNITS.get(series.keyframe.resolutionunit)
    lengths = {
        axis: (step, series.coord_units.get(axis, "")) for axis, step in series.coord_scales.items()
    }
    is_own = series.kind not in ("generic", "shaped", "uniform", "imagej")
    if is_own and length_symbol(series.coord_units.get("X")) not in (None, "in", "cm"):
        return lengths
    if tag_unit is None or not (plane := _resolution_steps(series.keyframe)) or plane == (1, 1):
        return {}
    # Whole dots per centimetre are up to 2.54 per inch off.
    if _is_usual_dpi(plane[1], tag_unit, 2.54) or (
        tag_unit == "inch" and plane[1] >= 1 / _MOST_DPI
    ):
        return {}
    return {a: (converted(step, tag_unit, "µm"), "µm") for a, step in zip("YX", plane, strict=True)}


def _resolution_steps(page: TiffPage) -> tuple[float, float] | None:
    """The size of a pixel along y and x."""
    fractions = [page.tags.valueof(name) for name in ("YResolution", "XResolution")]
    if not all(isinstance(each, tuple) and len(each) == 2 and all(each) for each in fractions):
        return None
    y, x = (per / count for count, per in fractions)
    return y, x


def _is_usual_dpi(step: float, unit: str, tolerance: float) -> bool:
    if (symbol := length_symbol(unit)) not in ("in", "cm"):
        return False
    return any(abs(1 / converted(step, symbol, "in") - dpi) <= tolerance for dpi in _USUAL_DPI)


def _channels(series: TiffPageSeries) -> list[str] | None:
    """Without the ids and slice numbers that Bio-Formats writes for channels with no name."""
    names = series.coords.get("C") if "C" in series.axes else None
    if names is None or names.dtype.kind != "U":
        return None
    return None if re.match(r"Channel:\d|c:\d+/\d", names[0]) else names.tolist()


class _Pixels:
    def __init__(self, series: TiffPageSeries, *, is_signed: bool = False) -> None:
        """ImageJ stores signed 16-bit pixels with 32,768 added."""
        self._series, self._is_signed, self.shape = series, is_signed, series.shape
        self.dtype = np.dtype(np.int16) if is_signed else series.dtype

    @cached_property
    def _tiles(self) -> Any:
        import zarr

        return zarr.open_array(self._series.aszarr(level=0), mode="r")

    @property
    def chunks(self) -> tuple[int, ...]:
        return self._tiles.chunks

    def __getitem__(self, region: Region) -> np.ndarray:
        parts = zip(self.shape, region, strict=True)
        is_whole = all(len(range(length)[part]) == length for length, part in parts)
        pixels = self._series.asarray() if is_whole else self._tiles[region]
        return (pixels ^ 2**15).view(np.int16) if self._is_signed else pixels


SUFFIXES = tuple(f".{name}" for name in tifffile.TIFF.FILE_EXTENSIONS)
