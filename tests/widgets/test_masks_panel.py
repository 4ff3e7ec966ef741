import numpy as np
import pytest

from napari_cc.widgets.masks import MasksPanel

A, B, C = [0, 0, 5, 5, 9], [0, 3, 0, 5, 1], [0.5, 1.5, 2.5, 3.5, np.nan]


@pytest.fixture
def panel(open_panel, viewer):
    layers = [viewer.add_image(np.array([row] * 2, "f4"), scale=(2, 3)) for row in (A, B, C)]
    panel = open_panel(MasksPanel)
    for box, layer in zip(panel.layers, layers, strict=True):
        box.value = layer
    return panel


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        ("not", [1, 1, 0, 0, 0]),
        ("and", [0, 0, 0, 1, 1]),
        ("or", [0, 1, 1, 1, 1]),
        ("xor", [0, 1, 1, 0, 0]),
        ("subtract", [0, 0, 1, 0, 0]),
        ("equal", [1, 0, 0, 1, 0]),
        ("compare", [0, 0, 0, 0, 1]),
        ("fill", [0, 7, 5, 7, 7]),
        ("replace", [0, 1.5, 5, 3.5, np.nan]),
        ("flip", A[::-1]),
    ],
)
def test_operations(panel, viewer, press, operation, expected):
    panel.operation.value, panel.number.value = operation, "7"
    press(panel)
    np.testing.assert_array_equal(viewer.layers[3].data, [expected] * 2)
    assert tuple(viewer.layers[3].scale) == (2, 3)
    assert viewer.layers[0].data.tolist() == [A] * 2


def test_points(panel, viewer, press):
    panel.operation.value = "mask"
    press(panel)
    np.testing.assert_array_equal(viewer.layers[3].data, np.argwhere([A] * 2))
    assert tuple(viewer.layers[3].scale) == (2, 3)


def test_a_plane_masks_every_slice_of_an_rgba_stack(panel, viewer, press):
    panel.layers[0].value = viewer.add_image(
        np.full((3, 2, 5, 4), 9, "u1"), scale=(1, 2, 3), rgb=True
    )
    panel.operation.value, panel.number.value = "fill", "300"
    press(panel)
    assert "must fit uint8" in panel.runner.message.value
    panel.number.value = "1"
    press(panel)
    assert viewer.layers[4].data[2, 0, :2].tolist() == [[9, 9, 9, 9], [1, 1, 1, 9]]


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"data": np.ones((2, 6))}, "shape (2, 5) against (2, 6)"),
        ({"scale": (2, 4), "translate": (0, 1)}, "scale (2, 3) against (2, 4); translate (0, 0)"),
        ({"rotate": 10}, "their rotate"),
    ],
)
def test_different_grids(panel, viewer, press, change, told):
    for name, value in change.items():
        setattr(viewer.layers[1], name, value)
    panel.operation.value = "and"
    press(panel)
    assert told in panel.runner.message.value
    assert len(viewer.layers) == 3
