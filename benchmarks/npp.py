"""NVIDIA's NPP library, called on CuPy arrays."""

import ctypes
from ctypes import c_int, c_size_t, c_uint, c_void_p
from functools import cache
from typing import Any

from .cases import library
from .inputs import Array

_REPLICATE = 2


class _Pair(ctypes.Structure):
    _fields_ = (("x", c_int), ("y", c_int))


class _Context(ctypes.Structure):
    _fields_ = (
        ("stream", c_void_p),
        ("device", c_int),
        ("multiprocessors", c_int),
        ("threads_per_multiprocessor", c_int),
        ("threads_per_block", c_int),
        ("shared_memory", c_size_t),
        ("major", c_int),
        ("minor", c_int),
        ("flags", c_uint),
        ("reserved", c_int),
    )


@cache
def _context() -> _Context:
    gpu = library("cupy").cuda.runtime.getDeviceProperties(0)
    names = "multiProcessorCount maxThreadsPerMultiProcessor maxThreadsPerBlock sharedMemPerBlock"
    return _Context(None, 0, *(gpu[name] for name in [*names.split(), "major", "minor"]), 0, 0)


@cache
def _function(part: str, name: str) -> Any:
    path = library("cuda.pathfinder").load_nvidia_dynamic_lib(part).abs_path
    return getattr(ctypes.CDLL(path), f"nppi{name}_C1R_Ctx")


def _call(part: str, name: str, *arguments: object) -> None:
    if status := _function(part, name)(*arguments, _context()):
        raise RuntimeError(f"NPP's {name} gave status {status}")


def _plane(array: Array) -> tuple[c_void_p, int]:
    return c_void_p(array.data.ptr), array.strides[0]


def erode(image: Array, footprint: Array) -> Array:
    """uint8, with the footprint on the GPU. A 3×3 one is taken to be full."""
    result, size = library("cupy").empty_like(image), _Pair(*image.shape[::-1])
    planes = (*_plane(image), size, _Pair(0, 0), *_plane(result), size)
    if footprint.shape == (3, 3):
        _call("nppim", "Erode3x3Border_8u", *planes, _REPLICATE)
    else:
        side = len(footprint)
        mask = (c_void_p(footprint.data.ptr), _Pair(side, side), _Pair(side // 2, side // 2))
        _call("nppim", "ErodeBorder_8u", *planes, *mask, _REPLICATE)
    return result


def integral(image: Array) -> Array:
    """uint8 to int32, with a leading row and column of zeros."""
    height, width = image.shape
    result = library("cupy").empty((height + 1, width + 1), "i4")
    _call("nppist", "Integral_8u32s", *_plane(image), *_plane(result), _Pair(width, height), 0)
    return result
