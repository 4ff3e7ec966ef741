import numpy as np
import pytest
from skimage import morphology

import napari_cc as cc


@pytest.mark.parametrize("radius", [0, 1, 2, 5, 13, 25])
def test_shapes_equal_scikit_image(radius):
    for shape, ndim, expected in [
        ("ball", 2, morphology.disk),
        ("ball", 3, morphology.ball),
        ("diamond", 2, morphology.diamond),
        ("diamond", 3, morphology.octahedron),
    ]:
        actual = cc.footprint(shape, radius, ndim=ndim)
        np.testing.assert_array_equal(actual, expected(radius, dtype=bool), strict=True)


def test_a_radius_for_each_axis():
    assert cc.footprint("box", (0, 2)).tolist() == [[1] * 5]
    assert cc.footprint("cross", (1, 2)).tolist() == [[0, 0, 1, 0, 0], [1] * 5, [0, 0, 1, 0, 0]]
    assert cc.footprint("ball", (0, 1.9)).tolist() == [[1, 1, 1]]


def test_a_ball_is_round_in_physical_units():
    z, y, x = np.ogrid[-1:2, -3:4, -3:4]
    ball = cc.footprint("ball", 0.3, ndim=3, spacing=(0.2, 0.1, 0.1))
    np.testing.assert_array_equal(ball, (2 * z) ** 2 + y**2 + x**2 <= 9)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"shape": "disk"}, ValueError, "shape must be one of 'box', 'ball'"),
        ({"radius": -1}, ValueError, "radius must be one finite number, 0 or more"),
        ({"radius": np.nan}, ValueError, "radius must be"),
        ({"radius": (1, 2, 3)}, ValueError, "one for each of 2 axes"),
        ({"radius": "3"}, TypeError, "radius must be"),
        ({"spacing": (1, 0)}, ValueError, "spacing must be one finite number, above 0"),
        ({"ndim": 4}, ValueError, "ndim must be 1, 2 or 3, got 4"),
        ({"radius": 1e9}, cc.TooLargeError, "With radius 1000000000.0"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        cc.footprint(**{"shape": "ball", "radius": 1, **arguments})
