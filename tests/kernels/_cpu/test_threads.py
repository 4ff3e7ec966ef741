import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import napari_cc as cc
from napari_cc_kernels._cpu.pool import run_all
from tests import oracles

MASKS = np.random.default_rng(0).random((16, 200, 300)) < 0.45


@pytest.mark.large
def test_calls_from_many_threads_at_once(device, many_threads):
    many_threads(4)
    with ThreadPoolExecutor(8) as callers:
        results = list(callers.map(lambda mask: cc.label_with_stats(mask, device=device), MASKS))
    for mask, (labels, stats) in zip(MASKS, results, strict=True):
        np.testing.assert_array_equal(labels, oracles.label(mask))
        assert stats["area"].sum() == mask.sum()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_calls_after_a_fork(many_threads):
    many_threads(3)
    expected = cc.label(MASKS[0])
    with multiprocessing.get_context("fork").Pool(1) as pool:
        labels = pool.apply_async(cc.label, (MASKS[0],)).get(timeout=60)
    np.testing.assert_array_equal(labels, expected)


def test_a_call_while_the_interpreter_exits():
    script = (
        "import atexit, numpy, napari_cc as cc; cc.set_threads(2); label = cc.label;"
        "image = numpy.ones((2000, 2000), bool); label(image);"
        "atexit.register(lambda: print(label(image).sum()))"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "4000000"


def test_an_error_in_any_task_reaches_the_caller(many_threads):
    many_threads(3)
    with pytest.raises(ZeroDivisionError):
        run_all(lambda n: 1 / n, [3, 2, 1, 0], 1e9)


def test_bad_thread_count():
    with pytest.raises(ValueError, match="at least 1, got 0"):
        cc.set_threads(0)
