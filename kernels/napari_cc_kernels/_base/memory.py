"""Refuse a request that cannot fit, before the system starts to swap or kills the process.

An operation first asks for what its input's shape implies. What depends on the content, such as the
number of runs or objects, is asked for once it has been counted, and before it is allocated.
"""

from . import limits
from .errors import TooLargeError

#: Smaller requests are not worth the system call.
ALWAYS_FITS = 2**28


def require(size: int, purpose: str, shape: tuple[int, ...], *, chunked: bool = False) -> None:
    """Raise `TooLargeError` unless the host has `size` bytes to spare."""
    if size > ALWAYS_FITS and size > (free := limits.free_memory()):
        limit = f"{free / 2**30:,.1f} GiB of memory is free"
        raise too_large(size, purpose, shape, limit, chunked=chunked)


def too_large(
    size: int, purpose: str, shape: tuple[int, ...], limit: str, *, chunked: bool = False
) -> TooLargeError:
    advice = "" if chunked else " Pass a chunked array (Dask or Zarr), which is worked on in parts."
    return TooLargeError(
        f"{purpose} an array of shape {shape} needs about {size / 2**30:,.1f} GiB, but {limit}."
        + advice
    )
