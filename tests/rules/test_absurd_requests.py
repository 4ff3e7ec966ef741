"""Absurd radii, sizes and counts are refused or finished, within a cap on memory and on work.

The cap on work is one of processor time, far above what any case needs. It catches a run of hours.
"""

import contextlib
import multiprocessing
import sys

import numpy as np
import pytest

import napari_cc as cc

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces both caps")

GREY = np.random.default_rng(0).integers(0, 200, (200, 300), np.uint8)
LABELS = np.pad(np.arange(12, dtype="i4").reshape(3, 4).repeat(20, 0).repeat(20, 1), 60)
BOX, SHIFT = np.ones((3, 3)), [[1, 0, 0]]
REQUESTS = {
    "a ball": lambda n: cc.footprint("ball", n),
    "a ball in 3D": lambda n: cc.footprint("ball", n, ndim=3),
    "a fine spacing": lambda n: cc.footprint("box", 1, spacing=1 / n),
    "erode by a ball": lambda n: cc.erode(GREY, cc.footprint("ball", n)),
    "erode by a box": lambda n: cc.erode(GREY, cc.footprint("box", n), border="wrap"),
    "erode by a view": lambda n: cc.erode(GREY, np.broadcast_to(True, (n, min(n, 10**6)))),
    "dilate_labels by a ball": lambda n: cc.dilate_labels(LABELS, cc.footprint("ball", n)),
    "iterations of a box": lambda n: cc.closing(GREY, BOX, iterations=n),
    "iterations of a cross": lambda n: cc.gradient(GREY, cc.footprint("cross", 1), iterations=n),
    "mirrored iterations": lambda n: cc.erode(GREY, [[1, 1]], iterations=n, border="reflect101"),
    "iterations that shift": lambda n: cc.erode(GREY, SHIFT, iterations=n, border="wrap"),
    "iterations on labels": lambda n: cc.dilate_labels(LABELS, BOX, iterations=n),
    "iterations that shrink": lambda n: cc.erode_labels(LABELS, SHIFT, iterations=n),
    "a crop's size": lambda n: cc.crop(GREY, [[0, 0, 9, 9]], size=n),
    "a crop's length": lambda n: cc.crop(GREY, [[0, 0, 9, 9]], size=(1, n)),
    "a crop's box": lambda n: cc.crop(GREY, [[-n, -n, n, n]]),
    "a thin box": lambda n: cc.crop(GREY, [[0, 0, 1, n]]),
    "an empty box": lambda n: cc.crop(GREY, [[0, 0, 0, n]]),
    "a shrunk box": lambda n: cc.crop(GREY, [[-n, -n, n, n]], size=8),
    "a normalized box": lambda n: cc.crop(GREY, [[0, 0, n, n]], normalized=True),
    "padding": lambda n: cc.crop_objects(LABELS, LABELS, pad=n),
    "a summed box": lambda n: cc.box_sum(cc.integral_image(GREY), [[-n, -n, n, n]]),
    "a window": lambda n: cc.threshold_local(GREY, n, "sauvola"),
    "a hole's area": lambda n: cc.fill_holes(LABELS, max_area=n),
    "an id": lambda n: cc.keep_labels(LABELS, [n]),
    "threads": lambda n: (cc.set_threads(n), cc.label(np.tile(GREY, (9, 9))), cc.set_threads(2)),
    **{
        f"a recipe's {name}": lambda n, name=name: cc.analyze(GREY, cc.Recipe(**{name: n}))
        for name in ("smoothing", "background", "opening", "split")
    },
    "a recipe's window": lambda n: cc.analyze(GREY, cc.Recipe(threshold="niblack", window=n)),
}
MEMORY, SECONDS = 2 * 2**30, 40


def attempt(name):
    """As on a machine with only that much free memory."""
    import resource

    import psutil

    with contextlib.suppress(ValueError):
        REQUESTS[name](2)  # compiles
    used, memory = psutil.Process().memory_info().data, psutil.virtual_memory()
    psutil.virtual_memory = lambda: memory._replace(
        available=used + MEMORY - psutil.Process().memory_info().data
    )
    resource.setrlimit(resource.RLIMIT_DATA, (used + MEMORY + 2**29,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (int(sum(psutil.Process().cpu_times())) + SECONDS,) * 2)
    for number in (1000, 5000, 10**5, 10**8, 10**12, 2**63, 10**30):
        print(number, flush=True)
        with contextlib.suppress(ValueError, TypeError):  # but no plain MemoryError
            REQUESTS[name](number)


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
@pytest.mark.parametrize("name", REQUESTS)
def test_it_is_refused_or_finished(name):
    child = multiprocessing.get_context("fork").Process(target=attempt, args=(name,))
    child.start()
    child.join()
    assert child.exitcode == 0
