"""Remember each step of the last analysis, so that a changed setting reruns only those after it."""

import zlib
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from napari_cc_kernels import run_all, to_host

from .source import Source, blocks
from .steps import Steps

_CHECK_ONE_BYTE = 0.5  # nanoseconds, roughly


class Memo:
    """For one thread at a time."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[object, Any]] = {}

    def step[Outcome](
        self, name: Hashable, key: object, make: Callable[[], Steps[Outcome]]
    ) -> Steps[Outcome]:
        """The last outcome of the step `name` if `key` is the same, or else a new one."""
        if name in self._kept and self._kept[name][0] == key:
            return self._kept[name][1]
        self.forget(name)
        outcome = yield from make()
        self._kept[name] = (key, outcome)
        return outcome

    def forget(self, name: Hashable) -> None:
        self._kept.pop(name, None)


def checksum(source: Source) -> object:
    """Of the pixels themselves, since a script can change them without any notice."""
    pixels = source.pixels
    if source.is_lazy:  # its store may have changed, and finding out costs what the memo saves
        return object()
    sums = run_all(
        lambda block: zlib.crc32(np.ascontiguousarray(to_host(block)).data),
        list(blocks(pixels, pixels.shape)),
        pixels.nbytes * _CHECK_ONE_BYTE * isinstance(pixels, np.ndarray),
    )
    return sums, pixels.shape, pixels.dtype, source.rgb, source.segmented
