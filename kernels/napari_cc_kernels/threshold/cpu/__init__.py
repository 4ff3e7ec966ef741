"""Window sums and histograms on the CPU."""

from .histogram import count_bins
from .window_sums import average

__all__ = ["average", "count_bins"]
