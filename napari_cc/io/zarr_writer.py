"""Write an image or labels as multiscale OME-Zarr, a chunk at a time."""

import contextlib
import math
import os
import platform
import shutil
import threading
import uuid
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import napari_cc_kernels as kernels
from napari_cc_kernels import (
    Array,
    Axes,
    Surroundings,
    accept,
    as_dask,
    as_tuple,
    finite,
    flag,
    is_lazy,
    per_axis,
    spatial_axes,
    to_host,
)

#: Levels are added until a plane is no wider than this.
_COARSEST = 1024
_CHUNK_SIDES = {2: (1024, 1024), 3: (32, 256, 256)}
_ORDER = ("time", "channel", "space")
#: A draft takes chunks for as long as it has this file.
_MARKER = "zarr.json"
#: How many threads of this process are writing into each draft.
_writing: Counter[Path] = Counter()
_changed = threading.Condition()


def write_ome_zarr(
    array: Array,
    path: str | os.PathLike[str],
    *,
    labels: bool = True,
    scale: float | Sequence[float] = 1,
    translate: Sequence[float] | None = None,
    units: str | Sequence[str | None] | None = None,
    axes: Axes = None,
    channel_axis: int | None = None,
) -> None:
    """Write a new multiscale OME-Zarr store, without loading a lazy array.

    The store gets its name only once it is complete, and an existing one is never touched. Each
    coarser level has every second pixel of the one before.

    Parameters
    ----------
    array : array
    path : path
    labels : bool
        Mark it as labels, and not as an image.
    scale, translate, units : one for each axis of the array
        Units are names such as "um" or "s". One scale or unit stands for all spatial axes.
    axes : sequence of int, optional
        The 2 or 3 spatial axes. One more axis can be time, and one `channel_axis`. They are stored
        in OME's order: time, channel, space.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be text or a Path, got {path!r}")
    array, path, labels = accept(array, "array"), Path(path), flag("labels", labels)
    described = _described_axes(array.ndim, axes, channel_axis, units)
    is_space = np.array([axis["type"] == "space" for axis in described])
    steps = np.array(per_axis("scale", scale, array.ndim, zero=False))
    steps = steps if np.iterable(scale) else np.where(is_space, steps, 1.0)
    origin = (
        np.zeros(array.ndim)
        if translate is None
        else np.array([finite("translate", n) for n in as_tuple(translate)])
    )
    if origin.shape != steps.shape or array.size == 0:
        raise ValueError(f"translate must have {array.ndim} numbers, and the array some pixels")
    if labels and array.dtype.kind == "f":
        raise TypeError(
            f"labels must be integers, got {array.dtype}: pass labels=False for an image"
        )
    if path.exists():
        raise FileExistsError(f"{path} exists, and a store is never replaced. Choose a new name.")
    order = sorted(range(array.ndim), key=lambda axis: _ORDER.index(described[axis]["type"]))
    array = array.astype(np.uint8) if array.dtype == bool else array
    # Absolute, since a cluster's workers may run in another folder.
    draft = path.absolute().with_name(f".{uuid.uuid4().hex}.part")
    try:
        draft.mkdir()
        axes_in_order = [described[axis] for axis in order]
        _write(array.transpose(order), draft, axes_in_order, steps[order], origin[order], labels)
        draft.rename(path)
    except OSError as error:
        raise OSError(f"Cannot write {path}: {error.strerror or error}") from error
    finally:
        _remove(draft)


def _described_axes(ndim: int, axes: Axes, channel_axis: int | None, units: Any) -> list[dict]:
    import pint

    channel = () if channel_axis is None else spatial_axes(channel_axis, ndim, "channel_axis")
    others = [axis for axis in range(ndim) if axis not in channel]
    space = sorted(spatial_axes(others if axes is None and len(others) <= 3 else axes, ndim))
    time = [axis for axis in others if axis not in space]
    if len(space) < 2 or len(time) > 1 or {*channel} & {*space}:
        raise ValueError(
            "OME-Zarr takes 2 or 3 spatial axes, and at most one each of time and channel, "
            f"got {len(space)} spatial axes of {ndim}"
        )
    if units is None or isinstance(units, str):
        units = [units if axis in space else None for axis in range(ndim)]
    if len(as_tuple(units)) != ndim:
        raise ValueError(f"units must be one unit, or one for each of {ndim} axes, got {units!r}")
    names = dict(zip(space, "zyx"[-len(space) :], strict=True))
    registry, described = pint.get_application_registry(), []
    for axis, unit in zip(range(ndim), units, strict=True):
        kind = "space" if axis in space else "time" if axis in time else "channel"
        described.append({"name": names.get(axis, kind[0]), "type": kind})
        if kind == "channel" or unit in (None, "", "px", "pixel", "pixels", "css_pixel"):
            continue
        needs = "m" if kind == "space" else "s"
        if not (str(unit) in registry and registry.Unit(unit).is_compatible_with(needs)):
            raise ValueError(f"units must have one of {kind} for axis {axis}, got {unit!r}")
        described[-1]["unit"] = str(registry.Unit(unit)).replace("micron", "micrometer")
    return described


def _write(
    array: Array,
    folder: Path,
    axes: list[dict],
    steps: np.ndarray,
    origin: np.ndarray,
    labels: bool,
) -> None:
    import zarr

    group = zarr.open_group(folder, mode="w")
    datasets: list[dict] = []
    count = sum(axis["type"] == "space" for axis in axes)
    sides = (*(1,) * (array.ndim - count), *_CHUNK_SIDES[count])
    array = array if is_lazy(array) else kernels.in_chunks(array, sides)
    if count == 3:  # deeper chunks would make a task hold many of the source's planes
        sides = (*sides[:-3], min(sides[-3], array.chunksize[-3]), *sides[-2:])
    while True:
        name, chunk = str(len(datasets)), tuple(map(min, sides, array.shape))
        names = [axis["name"] for axis in axes]
        level = group.create_array(
            name, shape=array.shape, dtype=array.dtype, chunks=chunk, dimension_names=names
        )
        # Each task has whole chunks of the store to itself.
        whole = tuple(
            math.ceil(own / side) * side for own, side in zip(array.chunksize, chunk, strict=True)
        )
        kernels.gather_chunks(partial(_put, folder, level), array.rechunk(whole))
        moves = [
            {"type": "scale", "scale": steps.tolist()},
            {"type": "translation", "translation": origin.tolist()},
        ]
        datasets.append({"path": name, "coordinateTransformations": moves})
        if max(array.shape[-2:]) <= _COARSEST:
            break
        strides = np.ones(array.ndim, int)
        strides[-2:], strides[-count] = 2, 1 + (count == 2 or steps[-3] < 2 * steps[-1])
        array = as_dask(level, "level")[tuple(slice(None, None, n) for n in strides.tolist())]
        steps = steps * strides
    scales = {"name": "labels" if labels else "image", "axes": axes, "datasets": datasets}
    marks: dict[str, Any] = {"image-label": {}} if labels else {}
    group.attrs["ome"] = {"version": "0.5", "multiscales": [scales], **marks}


def _put(folder: Path, level: Any, around: Surroundings, block: Array) -> None:
    """Zarr would make the folder wherever it is missing, and leave the real one empty."""
    with _changed:
        if not (folder / _MARKER).exists():
            raise OSError(
                f"the worker on {platform.node()} cannot see {folder.parent}. "
                "Write to a folder that all the workers share."
            )
        _writing[folder] += 1
    try:
        level[around.outer] = to_host(block)
    finally:
        if not (folder / _MARKER).exists():  # the write was given up meanwhile
            shutil.rmtree(folder, ignore_errors=True)
        with _changed:
            _writing.subtract([folder])
            _changed.notify_all()


def _remove(draft: Path) -> None:
    """Dask's running tasks outlive an interruption, and would write into the folder again."""
    with _changed, contextlib.suppress(OSError):
        (draft / _MARKER).unlink(missing_ok=True)
        _changed.wait_for(lambda: not _writing[draft])
        del _writing[draft]
    shutil.rmtree(draft, ignore_errors=True)
