"""Array kinds: what comes in, how it reaches a back end, and what goes back."""

import contextlib
import math
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from .._base import memory
from .._base.types import Array
from .._cpu import copying
from .._cpu.copying import read_only
from .._cpu.pool import for_slices
from .._cuda import transfer
from .._cuda.device import arrays, current_gpu, last_of
from .arguments import as_dtype, is_integer

_DLPACK_GPU = (2, 13)  # CUDA and CUDA managed memory
_ON_HOST = (np.ndarray, np.generic, int)
_PIXEL_TYPES = "bool, an integer type, float16, float32 or float64"


def accept(value: object, name: str) -> Array:
    """Return an image as a NumPy, CuPy or Dask array of a supported dtype, uncopied if possible."""
    array = value if type(value) is np.ndarray else _convert(value, name)
    if array.dtype.kind not in "buif" or array.dtype.itemsize > 8:
        as_dtype(f"the dtype of {name}", array.dtype, "buif", _PIXEL_TYPES)
    return array


def _convert(value: Array, name: str) -> Array:
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError(
            f"{name} must be a plain array, got a masked one: pass {name}.filled(value) "
            "to say what its masked pixels are"
        )
    if hasattr(value, "multiscale"):
        raise TypeError(f"{name} must be an array, got a napari layer: pass its .data")
    if isinstance(value, Sequence) and hasattr(value, "shapes"):
        value = value[0]  # napari's multiscale data, of which np.asarray takes the coarsest level
    if hasattr(value, "dims") and is_lazy(value.data):  # xarray
        value = value.data
    if is_lazy(value):
        return as_dask(value, name)
    if getattr(value, "requires_grad", False):
        value = value.detach()
    if _is_gpu_array(value):
        return transfer.adopt(value)
    if isinstance(getattr(value, "dtype", None), np.dtype) and not isinstance(value, np.ndarray):
        shape = getattr(value, "shape", ())
        memory.require(math.prod(shape) * value.dtype.itemsize, "Loading", shape)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} must be an array with rows of equal length: {error}") from None
    if array.dtype.kind in "OSU":
        raise TypeError(f"{name} must be an array of numbers, got {type(value).__name__}")
    if (
        isinstance(value, list | tuple)
        and array.dtype.kind == "f"
        and (array >= np.float64(2**63)).any()
    ):
        # NumPy makes floats of a list of ints if some need uint64.
        with contextlib.suppress(OverflowError):
            if all(map(is_integer, np.array(value, object).flat)):
                return np.array(value, np.uint64)
    return array


def _is_gpu_array(value: Array) -> bool:
    if hasattr(value, "__dlpack_device__"):
        return value.__dlpack_device__()[0] in _DLPACK_GPU
    return hasattr(value, "__cuda_array_interface__")


def is_lazy(value: object) -> bool:
    """Whether it is a Dask or a Zarr array."""
    return hasattr(value, "chunks") and type(value).__module__.startswith(("dask.array", "zarr"))


def as_dask(array: Array, name: str) -> Array:
    """A Dask or Zarr array as Dask's, with known, non-empty chunks and in native byte order."""
    from .._dask.blocks import normalized

    return normalized(array, name)


def on_gpu(array: Array) -> bool:
    return not isinstance(array, np.ndarray) and not is_lazy(array)


def require_one_gpu(arrays: Sequence[Array], names: str) -> None:
    """A kernel cannot read another GPU's memory."""
    gpus = sorted({array.data.device_id for array in arrays if on_gpu(array)})
    if len(gpus) > 1:
        raise _other_gpu(names, *gpus[:2])


def _other_gpu(names: str, first: int, second: int) -> ValueError:
    return ValueError(
        f"{names} must be on one GPU, got GPUs {first} and {second}: copy one array over, with "
        f"cupy.asarray inside `with cupy.cuda.Device({first})`"
    )


def is_readable(array: np.ndarray) -> bool:
    """Whether kernels can take a host array as it is."""
    flags = array.flags
    return flags.c_contiguous and flags.aligned and array.dtype.isnative


def native(dtype: np.dtype) -> np.dtype:
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def library_of(backend: ModuleType) -> Any:
    """NumPy or CuPy."""
    return arrays() if backend.ON_GPU else np


def to_backend(array: Array, backend: ModuleType) -> Array:
    """Return an array that is not lazy on `backend`: contiguous, aligned, in native byte order."""
    if not isinstance(array, np.ndarray):
        if backend.ON_GPU and array.data.device_id != current_gpu():
            raise _other_gpu("the arrays of a call", current_gpu(), array.data.device_id)
        array = transfer.contiguous(array)
        return array if backend.ON_GPU else read_only(transfer.download(array))
    if not is_readable(array):
        array = copying.contiguous(array)
    return transfer.upload(array) if backend.ON_GPU else read_only(array)


def to_host(array: Array) -> np.ndarray:
    """Loads a lazy array, if it fits."""
    if isinstance(array, _ON_HOST):
        return array  # type: ignore[return-value]
    if is_lazy(array):
        return all_to_host([as_dask(array, "the array")])[0]
    return transfer.download(array) if on_gpu(array) else array


def all_to_host(arrays: Sequence[Array]) -> list[np.ndarray]:
    """For arrays of one kind. Dask's are loaded together, so that a chunk is read only once."""
    if len(arrays) and is_lazy(arrays[0]):
        from .._dask.scheduler import load_arrays

        size, largest = sum(each.nbytes for each in arrays), max(arrays, key=lambda each: each.size)
        memory.require(2 * size, "Loading", largest.shape, chunked=True)
        arrays = load_arrays(arrays)
    return list(map(to_host, arrays))


def like(source: Array, result: Array) -> Array:
    """Return a contiguous `result` as the kind of array that `source` is."""
    if type(result) is type(source):
        return result
    if not on_gpu(source):
        return to_host(result)
    return result if on_gpu(result) else transfer.upload(result)


def is_raised(flag: Array) -> bool:
    """Whether a kernel has set this array of one item."""
    return bool(last_of(flag) if on_gpu(flag) else flag[0])


def value_range(array: Array) -> tuple[Any, Any]:
    """The least and the greatest value, as Python numbers."""
    if on_gpu(array) or not array.flags.c_contiguous:
        return array.min().item(), array.max().item()
    flat = array.ravel()
    ends: list[Any] = []
    for_slices(lambda part: ends.extend((flat[part].min(), flat[part].max())), flat)
    return np.min(ends).item(), np.max(ends).item()


def as_numbers(pixels: Array) -> Array:
    """Bools as the bytes 0 and 1, whatever their own are. Other pixels stay as they are."""
    return (pixels.view(np.uint8) != 0).view(np.uint8) if pixels.dtype.kind == "b" else pixels


def near_zero(pixels: Array, name: str) -> tuple[Array, int]:
    """Pixels that kernels can read as float64 without loss, and what was taken from each."""
    if pixels.dtype == np.float16:
        return pixels.astype(np.float32), 0
    if pixels.dtype.kind == "f" or pixels.itemsize <= 2 or pixels.size == 0:
        return as_numbers(pixels), 0
    low, high = value_range(pixels)
    if high - low > 2**53:
        raise ValueError(
            f"{name} must span at most 2**53, got integers from {low} to {high}: "
            "convert it to float if rounding is acceptable"
        )
    return (pixels - pixels.dtype.type(low) if low else pixels).view(f"u{pixels.itemsize}"), low


def near_zero_bytes(dtype: np.dtype) -> int:
    """The most that `near_zero` allocates for each pixel."""
    if dtype.kind == "f":
        return 4 * (dtype.itemsize == 2)
    return dtype.itemsize * (dtype.kind == "b" or dtype.itemsize > 2)


def elementwise(function: Callable[..., Array], result: Array, *arrays: Array) -> Array:
    """Fill the flat `result` with `function(*arrays)`: on the host, in cache and on all threads."""

    @np.errstate(all="ignore")  # here, since each thread has its own
    def fill(out: Array, *inputs: Array) -> None:
        if isinstance(function, np.ufunc):
            function(*inputs, out=out)
        else:
            out[...] = function(*inputs)

    if on_gpu(result):
        fill(result, *arrays)  # unsliced, as CuPy copies an input that is only a view of the result
    else:
        for_slices(lambda part: fill(result[part], *(array[part] for array in arrays)), result)
    return result
