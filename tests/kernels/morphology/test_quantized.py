import numpy as np
import pytest

import napari_cc as cc
from tests.kernels.morphology.test_morphology import OPERATIONS

CODES = np.random.default_rng(0).integers(-128, 128, (5, 7), np.int8)


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize("scale", [0.25, -2.0])
@pytest.mark.parametrize("border_value", [None, 6.0])
def test_the_result_is_that_on_the_real_values(operation, scale, border_value):
    image = cc.Quantized(CODES, scale, zero_point=-3)
    result = operation(image, [[1, 1, 0], [0, 1, 1]], border_value=border_value)
    expected = operation(image.dequantize(), [[1, 1, 0], [0, 1, 1]], border_value=border_value)
    np.testing.assert_array_equal(result.dequantize(), expected)


def test_erosion_keeps_the_coding(device):
    result = cc.erode(cc.Quantized(CODES, 0.1, 5), np.ones((2, 2)), border_value=0.3, device=device)
    assert (result.values.dtype, result.scale, result.zero_point) == (np.int8, 0.1, 5)
    np.testing.assert_array_equal(result.values, cc.erode(CODES, np.ones((2, 2)), border_value=8))


@pytest.mark.parametrize("value", [0.3, 1000, np.nan, np.inf])
def test_a_border_value_with_no_code(value):
    with pytest.raises(ValueError, match=r"border_value must be 0.5 \* \(k - 0\) for a whole k"):
        cc.erode(cc.Quantized(CODES, 0.5, 0), [[1]], border_value=value)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([0.5], 1, 0), TypeError, "values must be integers, got float64"),
        (([1], 0, 0), ValueError, "scale must be above or below zero"),
        (([1], [1, 2], 0), TypeError, "scale must be one number"),
        (([1], 1, np.nan), ValueError, "zero_point must be finite"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        cc.Quantized(*arguments)
