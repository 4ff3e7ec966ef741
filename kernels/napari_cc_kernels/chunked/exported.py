"""What the package's top level offers for Dask arrays."""

from .blocks import aligned as in_chunks
from .blocks import gather as gather_chunks
from .blocks import lazily
from .blocks import mapped as map_chunks
from .blocks import summed as sum_chunks
from .running import prepare as compute_first_chunk
from .running import watching

__all__ = [
    "compute_first_chunk",
    "gather_chunks",
    "in_chunks",
    "lazily",
    "map_chunks",
    "sum_chunks",
    "watching",
]
