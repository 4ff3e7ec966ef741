"""Seconds from a new process to each operation's first result, with and without its disk cache."""

import os
import subprocess
import sys
import tempfile
import time

from .calls import CALLS

_PROGRAM = """
import sys, numpy as np
from benchmarks.calls import CALLS
mask = np.pad(np.ones((50, 50), bool), 7)
mask[20, 20] = False
CALLS[sys.argv[1]](mask, mask * np.uint16(999), mask * np.int32(5))
"""


def _seconds(name: str, cache: str) -> float:
    start = time.perf_counter()
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    subprocess.run([sys.executable, "-c", _PROGRAM, name], env=environment, check=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    print("| First call | Cold, s | Warm, s |\n|---|---|---|")
    for name in CALLS:
        with tempfile.TemporaryDirectory() as folder:
            print(
                f"| {name} | {_seconds(name, folder):.1f} | {_seconds(name, folder):.1f} |",
                flush=True,
            )
