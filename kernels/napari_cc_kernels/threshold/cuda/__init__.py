"""Window sums and histograms on the GPU."""

from .histogram import count_bins
from .window_sums import average

__all__ = ["average", "count_bins"]
