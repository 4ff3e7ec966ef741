"""The package's own errors and warnings."""


class GpuError(RuntimeError):
    """The GPU cannot be used. The message names the cause and the fix."""


class GpuFallbackWarning(RuntimeWarning):
    """``device="auto"`` wanted the GPU, could not have it, and used the CPU."""


class TooLargeError(MemoryError, ValueError):
    """A request was refused because it cannot fit in memory."""
