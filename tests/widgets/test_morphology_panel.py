import dask.array as da
import numpy as np
import pytest
import skimage
from napari.layers import Labels

import napari_cc as cc
from napari_cc.widgets.morphology.panel import MorphologyPanel

COINS = skimage.data.coins()
STACK = np.random.default_rng(0).integers(0, 999, (12, 20, 30), np.uint16)


@pytest.fixture
def panel(open_panel):
    return open_panel(MorphologyPanel)


def test_in_a_real_window(make_napari_viewer, press, previewed):
    viewer = make_napari_viewer(show=True)
    [coins] = viewer.open_sample("napari-cc", "coins")
    dock, panel = viewer.window.add_plugin_dock_widget("napari-cc", "Morphology")
    dock.show()
    panel.operation.value = "white top-hat"
    panel.footprint.radius.value = 30
    expected = cc.white_tophat(COINS, cc.footprint("ball", 30))
    np.testing.assert_array_equal(previewed(panel).data, expected)
    assert viewer.layers.selection.active is coins
    press(panel)
    assert [layer.name for layer in viewer.layers] == ["coins", "coins white top-hat"]
    np.testing.assert_array_equal(viewer.layers[-1].data, expected)


@pytest.mark.parametrize("border", ["ignore", "constant", "reflect", "reflect101", "wrap"])
@pytest.mark.parametrize("lazy", [False, True])
def test_the_preview_equals_its_slice_of_the_result(panel, viewer, press, previewed, border, lazy):
    source = viewer.add_image(da.from_array(STACK, 5) if lazy else STACK, translate=(3, 4, 5))
    panel.operation.value, panel.border.value = "open", border
    panel.footprint.offsets[0].value = 1
    slices = {}
    for z in (0, 6, 11):
        viewer.dims.set_point(0, z + 3)
        preview = previewed(panel)
        assert tuple(preview.translate) == (z + 3, 4, 5)
        slices[z] = preview.data[0]
    press(panel)
    assert viewer.layers[0] is source
    for z, pixels in slices.items():
        np.testing.assert_array_equal(pixels, viewer.layers[1].data[z])


def test_a_huge_plane_is_previewed_around_the_middle_of_the_view(panel, viewer, previewed):
    levels = [da.zeros((side, side), dtype="u1", chunks=2000) for side in (40_000, 400)]
    viewer.add_image(levels, contrast_limits=(0, 1))
    viewer.scene.camera.center = (0, 30_000, 100)
    panel.footprint.radius.value = 2
    preview = previewed(panel)
    assert preview.data.size <= 2**22
    assert preview.translate[0] < 30_000 < preview.translate[0] + len(preview.data)


def test_a_radius_in_units_gives_a_round_ball(panel, viewer, press):
    viewer.add_image(STACK, scale=(1.5, 1 / 3, 1 / 3), units=("um",) * 3)
    assert panel.footprint.in_units.current_choice.casefold() == "µm".casefold()  # either mu
    assert panel.footprint.caption.value == "1 × 3 × 3 pixels"
    panel.footprint.radius.value = 2
    press(panel)
    ball = cc.footprint("ball", 2, ndim=3, spacing=(1.5, 1 / 3, 1 / 3))
    np.testing.assert_array_equal(viewer.layers[1].data, cc.erode(STACK, ball))
    assert tuple(viewer.layers[1].scale) == (1.5, 1 / 3, 1 / 3)


def test_time_is_not_filtered(panel, viewer, press):
    viewer.add_image(STACK, axis_labels=("t", "y", "x"))
    panel.iterations.value = 2
    press(panel)
    expected = cc.erode(STACK, cc.footprint("ball", 1), iterations=2, axes=(1, 2))
    np.testing.assert_array_equal(viewer.layers[1].data, expected)


def test_rgba_is_filtered_by_colour_and_keeps_its_alpha(panel, viewer, press):
    pixels = np.dstack([COINS, COINS[::-1], COINS // 2, np.full_like(COINS, 255)])
    viewer.add_image(pixels, rgb=True)
    panel.operation.value = "gradient"
    press(panel)
    result = viewer.layers[1]
    assert result.rgb
    assert (result.data[..., 3] == 255).all()
    expected = cc.gradient(pixels[..., :3], cc.footprint("ball", 1), axes=(0, 1))
    np.testing.assert_array_equal(result.data[..., :3], expected)


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        ("erode", [0, 0, 9, 0, 0, 0, 0, 0, 0, 0, 0, 0]),
        ("dilate", [9, 9, 9, 9, 2, 2, 2, 2, 2, 2, 0, 0]),
        ("open", [0, 9, 9, 9, 0, 0, 0, 0, 0, 0, 0, 0]),
        ("close", [9, 9, 9, 9, 2, 2, 2, 2, 2, 0, 0, 0]),
        ("outline", [0, 9, 0, 9, 2, 2, 0, 2, 2, 0, 0, 0]),
    ],
)
def test_one_cell_never_eats_its_neighbour(panel, viewer, press, operation, expected):
    viewer.add_labels(np.array([[0, 9, 9, 9, 2, 2, 0, 2, 2, 0, 0, 0]] * 3))
    panel.operation.value = operation
    press(panel)
    assert isinstance(viewer.layers[1], Labels)
    assert viewer.layers[1].data.tolist() == [expected] * 3


def test_holes_are_filled_without_a_footprint(panel, viewer, press):
    viewer.add_labels(np.pad([[0]], 1, constant_values=4))
    panel.operation.value = "fill holes"
    assert not panel.footprint.shape.native.isVisible()
    press(panel)
    assert (viewer.layers[1].data == 4).all()


def test_a_painted_footprint(panel, viewer, press):
    viewer.add_image(COINS)
    drawing = viewer.add_labels(np.zeros((9, 9), int), name="mine")
    panel.footprint.shape.value = "layer"
    panel.footprint.layer.value = drawing
    press(panel)
    assert panel.runner.message.value == "mine is empty, so it makes no footprint."
    drawing.data_setitem(tuple(np.array([[2, 3, 3], [4, 4, 5]])), 1)
    assert panel.footprint.caption.value == "2 × 2 pixels"
    press(panel)
    np.testing.assert_array_equal(viewer.layers[-1].data, cc.erode(COINS, [[1, 0], [1, 1]]))


def test_a_rerun_replaces_its_result_unless_painted_on(panel, viewer, press):
    viewer.add_labels((COINS > 100).astype(int))
    press(panel)
    press(panel)
    assert len(viewer.layers) == 2
    viewer.layers[1].paint((5, 5), 7)
    press(panel)
    assert len(viewer.layers) == 3
    assert viewer.layers[1].data[5, 5] == 7


def test_bad_settings_get_a_message(panel, viewer, press):
    viewer.add_image(COINS)
    panel.border.value, panel.border_value.value = "constant", "300"
    press(panel)
    assert "must fit uint8" in panel.runner.message.value
    panel.border.value, panel.footprint.offsets[2].value = "ignore", 2
    press(panel)
    assert "anchor lies outside" in panel.runner.message.value
    panel.footprint.radius.value = 1e6
    press(panel)
    assert "radius is too large" in panel.runner.message.value
    assert len(viewer.layers) == 1


def test_the_preview_goes_with_the_panel_the_tick_or_the_source(panel, viewer, previewed, click):
    source = viewer.add_image(COINS)
    panel.footprint.radius.value = 2
    assert previewed(panel) not in panel.layer.choices
    viewer.layers.remove(previewed(panel))
    assert not panel.preview.box.value
    click(panel.preview.box)
    previewed(panel)
    panel.hide()
    assert list(viewer.layers) == [source]
    panel.show()
    panel.footprint.radius.value = 3
    previewed(panel)
    viewer.layers.remove(source)
    assert not viewer.layers
