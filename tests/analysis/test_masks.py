import math
from fractions import Fraction

import numpy as np
import pytest

from napari_cc.analysis.source import Source
from napari_cc.analysis.tools import masks
from tests.strategies import extreme_values


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "i8", "u8"])
@pytest.mark.parametrize("relation", masks.COMPARISONS)
def test_integers_compare_exactly(dtype, relation):
    pixels = np.append(extreme_values(dtype), np.zeros(1, dtype))
    for value in [0, 0.5, -0.5, 1, 127, 300, -300, 2**63 - 2, 2.0**63, 2**70, math.inf, math.nan]:
        exact = Fraction(value) if math.isfinite(value) else value
        expected = [masks.COMPARISONS[relation](int(pixel), exact) for pixel in pixels]
        assert masks.compare(pixels, relation, value).tolist() == expected


def test_floats_compare_as_they_are_written_and_nan_never_does():
    pixels = np.array([0.1, np.nan, 2], "f4")
    assert masks.compare(pixels, "=", 0.1).tolist() == [True, False, False]
    assert masks.compare(pixels, "≠", 0.1).tolist() == [False, False, True]


def test_large_integers_never_pass_through_floats():
    whole, rounded = Source(np.array([2**60, 2**60 + 1])), Source(np.full(2, 2.0**60))
    assert masks.equal(whole, rounded).tolist() == [True, False]
    with pytest.raises(ValueError, match="No dtype holds both"):
        masks.replace(whole, whole, rounded)


def test_too_many_points_are_refused():
    with pytest.raises(ValueError, match="the limit is 1,000,000 points"):
        masks.points(Source(np.ones((1001, 1000), bool)))
