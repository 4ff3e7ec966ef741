"""The mask operations need neither napari nor Qt, so a GPU machine can run them."""

import doctest
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from napari_cc.analysis.source import Source
from napari_cc.analysis.tools import masks

pytestmark = [pytest.mark.gpu, pytest.mark.cuda]


def test_the_manual_with_cupy():
    page = Path(__file__).parents[3] / "docs" / "masks.md"
    text = page.read_text(encoding="utf-8").replace(">>> import numpy as", ">>> import cupy as")
    examples = doctest.DocTestParser().get_doctest(text.replace("```", "\n"), {}, "masks", None, 0)
    assert doctest.DocTestRunner().run(examples, clear_globs=False).failed == 0
    assert examples.globs["xp"].__name__ == "cupy"


@pytest.mark.parametrize(
    ("operation", "inputs"),
    [
        (masks.invert, 1),
        (partial(masks.combine, "subtract"), 2),
        (masks.equal, 2),
        (lambda source: masks.compare(source.pixels, "≥", 0.5), 1),
        (lambda source: masks.compare(source.pixels, "<", 999), 1),
        (partial(masks.fill, 7), 2),
        (masks.replace, 3),
        (partial(masks.flip, (1,)), 1),
        (masks.points, 1),
    ],
)
@pytest.mark.parametrize("rgb", [False, True])
def test_the_panel_s_operations(operation, inputs, rgb):
    pixels = np.random.default_rng(0).integers(0, 2, (inputs, 9, 8, 4), np.uint8)
    sources = [Source(each, rgb) for each in pixels]
    on_cpu, on_gpu = (masks.compute(operation, sources, device) for device in ("cpu", "cuda"))
    np.testing.assert_array_equal(on_gpu, on_cpu, strict=True)
