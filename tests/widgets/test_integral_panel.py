import numpy as np
import pytest
import skimage
from napari.utils._test_utils import read_only_mouse_event
from napari.utils.interactions import mouse_move_callbacks, mouse_press_callbacks

import napari_cc as cc
from napari_cc.widgets.integral import IntegralPanel

COINS = skimage.data.coins()


@pytest.fixture
def panel(open_panel):
    return open_panel(IntegralPanel)


@pytest.fixture
def statistics(panel, qtbot):
    def statistics():
        qtbot.waitUntil(lambda: not panel.statistics.worker.busy)
        return panel.statistics.table.table.rows().to_pandas().to_numpy().tolist()

    return statistics


def expected(number, values):
    return pytest.approx([number, values.size, values.sum(), values.mean(), values.std()])


def test_the_integral_image_lies_on_its_source(panel, viewer, press):
    viewer.add_image(COINS, scale=(2, 3), translate=(4, 5))
    press(panel)
    np.testing.assert_array_equal(viewer.layers[1].data, cc.integral_image(COINS))
    assert (*viewer.layers[1].scale, *viewer.layers[1].translate) == (2, 3, 4, 5)


def test_overflow_is_a_message(panel, viewer, press):
    viewer.add_image(np.full((2, 2), 2**62))
    press(panel)
    assert panel.runner.message.value.startswith("a sum of this image does not fit int64")
    assert len(viewer.layers) == 1


@pytest.mark.parametrize("output", ["box mean", "mean", "niblack", "sauvola"])
def test_preview_and_result(panel, viewer, press, previewed, output):
    volume = COINS[:300].reshape(20, 15, -1)
    viewer.add_image(volume)
    panel.size.value, panel.offset.value, panel.output.value = 5, "2", output
    preview = previewed(panel).data
    press(panel)
    if output == "box mean":
        result = cc.box_mean(volume, 5)
    else:
        result = cc.threshold_local(volume, 5, output, offset=2)
    np.testing.assert_array_equal(viewer.layers[1].data, result)
    np.testing.assert_array_equal(preview[0], result[9])


def test_figures_follow_a_drag(panel, viewer, statistics):
    viewer.add_image(COINS)
    shapes = viewer.add_shapes([[10, 20], [10, 60], [50, 60], [50, 20]])
    panel.statistics.shapes.value = shapes
    assert statistics() == [expected(1, COINS[10:51, 20:61])]
    shapes.mode = "select"
    mouse_press_callbacks(shapes, read_only_mouse_event(type="mouse_press", position=(30, 40)))
    for position in [(30, 40), (35, 140)]:
        event = read_only_mouse_event(type="mouse_move", is_dragging=True, position=position)
        mouse_move_callbacks(shapes, event)
    assert statistics() == [expected(1, COINS[15:56, 120:161])]


def test_figures_follow_the_slice_and_the_data_and_keep_nan_apart(panel, viewer, statistics):
    movie = np.random.default_rng(0).random((3, 9, 9)) + 1e9
    movie[:, 0, 0] = np.nan
    image = viewer.add_image(movie)
    corners = np.array([[0, 0], [0, 4], [4, 4], [4, 0]])
    panel.statistics.shapes.value = viewer.add_shapes(
        [corners + 3, corners, corners + 20], shape_type=["ellipse", "rectangle", "rectangle"]
    )
    viewer.dims.set_point(0, 2)
    disk, spoilt, outside = statistics()
    assert disk == expected(1, movie[2, 3:8, 3:8][cc.footprint("ball", 2)])
    assert np.isnan(spoilt[2:]).all()
    assert outside[:3] == [3, 0, 0]
    image.data = np.full((3, 9, 9), 2**62 + 1)
    assert statistics()[1][2] == 25 * (2**62 + 1)
