"""Labelling on the CPU: pack, connect, accumulate and paint. `cuda` has the same names."""

from .components import connect
from .pack import foreground_bits, mask_value
from .painting import paint
from .sums import accumulate

__all__ = ["accumulate", "connect", "foreground_bits", "mask_value", "paint"]
