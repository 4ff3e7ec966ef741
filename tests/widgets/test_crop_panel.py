import dask.array as da
import numpy as np
import pytest
import tifffile
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QApplication, QMessageBox

import napari_cc as cc
from napari_cc.analysis.tools import gallery
from napari_cc.layers.source import spatial_candidates
from napari_cc.widgets import crop
from napari_cc.widgets.crop import CropPanel

IMAGE = np.arange(1, 601, dtype=np.uint16).reshape(20, 30)
VOLUME = np.arange(1, 3601).reshape(6, 20, 30)
LABELS = np.zeros((20, 30), np.int32)
LABELS[0:3, 2:6], LABELS[10:15, 20:22], LABELS[14, 22:25] = 7, 2, 2


@pytest.fixture
def panel(open_panel):
    return open_panel(CropPanel)


def rectangle(top, left, bottom, right):
    return np.array([[top, left], [top, right], [bottom, right], [bottom, left]], float)


@pytest.mark.parametrize("box", [(14, 14, 18, 18), (13, 13, 19, 19)], ids=["centres", "edges"])
def test_scale_2_and_translate_10(panel, viewer, press, box):
    viewer.add_image(IMAGE, scale=(2, 2), translate=(10, 10))
    viewer.add_shapes(rectangle(*box))
    press(panel)
    np.testing.assert_array_equal(viewer.layers[2].data, IMAGE[2:5, 2:5])
    assert (*viewer.layers[2].translate, *viewer.layers[2].scale) == (14, 14, 2, 2)


def test_a_crop_of_a_crop_of_a_turned_image(panel, viewer, press):
    placement = {"scale": (2, 3), "rotate": 30, "affine": [[1, 0.2, 4], [0, 1, -7], [0, 0, 1]]}
    source = viewer.add_image(IMAGE, **placement)
    shapes = viewer.add_shapes(rectangle(2, 3, 15, 20), **placement)
    press(panel)
    panel.layer.value = viewer.layers[2]
    shapes.data = [rectangle(5, 0, 8, 6)]
    press(panel)
    np.testing.assert_array_equal(viewer.layers[3].data, IMAGE[5:9, 3:7])
    np.testing.assert_allclose(viewer.layers[3].data_to_world((1, 2)), source.data_to_world((6, 5)))


def test_layers_in_different_units(panel, viewer, press):
    viewer.add_image(IMAGE, units=("um", "um"))
    viewer.add_shapes(rectangle(2000, 3000, 4000, 9000), units=("nm", "nm"))
    press(panel)
    np.testing.assert_array_equal(viewer.layers[2].data, IMAGE[2:5, 3:10])


@pytest.mark.parametrize("one_slice", [False, True])
def test_swapped_axes(panel, viewer, press, one_slice):
    viewer.add_image(VOLUME)
    viewer.dims.order = (1, 0, 2)
    viewer.add_shapes(np.insert(rectangle(1, 4, 3, 9), 1, 11, axis=1))
    panel.one_slice.value = one_slice
    press(panel)
    rows = slice(11, 12) if one_slice else slice(None)
    np.testing.assert_array_equal(viewer.layers[2].data, VOLUME[1:4, rows, 4:10])
    assert tuple(viewer.layers[2].translate) == (1, 11 * one_slice, 4)


def test_other_shapes_give_their_bounds_or_a_mask(panel, viewer, press, click):
    viewer.add_image(IMAGE)
    shapes = viewer.add_shapes([[2, 2], [2, 5], [5, 2]], shape_type="polygon")
    press(panel)
    np.testing.assert_array_equal(viewer.layers[2].data, IMAGE[2:6, 2:6])
    click(panel.mask)
    press(panel)
    np.testing.assert_array_equal(viewer.layers[2].data, IMAGE[2:6, 2:6] * np.tri(4)[::-1])
    shapes.data = [(rectangle(2, 2, 10, 10), "ellipse")]
    press(panel)
    np.testing.assert_array_equal(
        viewer.layers[2].data, IMAGE[2:11, 2:11] * cc.footprint("ball", 4)
    )


def test_a_resized_crop_of_labels_keeps_its_ids_and_its_place(panel, viewer, press, click):
    source = viewer.add_labels(LABELS)
    panel.regions.value = viewer.add_shapes(rectangle(8, 18, 15, 25))
    click(panel.resize)
    press(panel)
    result = viewer.layers[2]
    np.testing.assert_array_equal(result.data, LABELS[8:16, 18:26].repeat(8, 0).repeat(8, 1))
    assert result.data_to_world((-0.5, 63.5)) == source.data_to_world((7.5, 25.5))


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("most_bytes", [0, 2**28])
def test_objects_become_one_named_stack(panel, viewer, press, monkeypatch, lazy, most_bytes):
    monkeypatch.setattr(gallery, "_MOST_BYTES", most_bytes)
    viewer.add_image(da.from_array(IMAGE, 7) if lazy else IMAGE)
    viewer.add_labels(LABELS)
    panel.pad.value, panel.mask.value, panel.per_page.value = 1, True, 1
    press(panel)
    stack, names = viewer.layers[2:]
    tall, wide = cc.crop_objects(IMAGE, LABELS, pad=1, mask=True)
    np.testing.assert_array_equal(stack.data[0], tall)
    np.testing.assert_array_equal(stack.data[1], np.pad(wide, [(1, 1), (0, 1)]))
    assert names.features["name"].tolist() == ["2", "7"]
    assert names.data[:, 0].tolist() == [0, 1]
    panel.per_page.value = 100
    press(panel)
    assert len(viewer.layers) == 4
    assert np.asarray(viewer.layers[2].data).sum() == IMAGE[LABELS > 0].sum()


def test_labels_on_a_coarser_grid_under_channels_of_rgb(panel, viewer, press):
    image = np.random.default_rng(0).integers(0, 255, (2, 40, 60, 3), np.uint8)
    viewer.add_image(image, rgb=True)
    viewer.add_labels(LABELS * (LABELS == 7), scale=(2, 2), translate=(0.5, 0.5))
    press(panel)
    assert viewer.layers[2].rgb
    np.testing.assert_array_equal(viewer.layers[2].data, image[:, 0:6, 4:12])


def test_a_lazy_layer_is_read_only_under_the_crops(panel, viewer, press):
    read = []

    def chunk(block_id):
        read.append(block_id)
        return np.ones((10, 10), "u1")

    lazy = da.map_blocks(chunk, chunks=((10,) * 9,) * 2, meta=np.ones((0, 0), "u1"))
    viewer.add_image(lazy, contrast_limits=(0, 1), visible=False, cache=False)
    viewer.add_shapes([rectangle(1, 1, 5, 5), rectangle(81, 81, 85, 85)])
    read.clear()
    press(panel)
    assert sorted(set(read)) == [(0, 0), (8, 8)]


def test_bad_shapes_get_a_message(panel, viewer, press):
    viewer.add_image(IMAGE)
    press(panel)
    assert "Add a Shapes layer" in panel.runner.message.value
    shapes = viewer.add_shapes()
    press(panel)
    assert "Draw a rectangle" in panel.runner.message.value
    shapes.add([rectangle(1, 1, 5, 5), rectangle(40, 1, 50, 5)])
    press(panel)
    assert panel.runner.message.value == "Shape 2 covers no pixel of the image."
    assert len(viewer.layers) == 2


def test_saving(panel, viewer, press, monkeypatch, tmp_path):
    placement = {"axis_labels": (*"tyx",), "scale": (1, 0.5, 0.5), "units": ("s", "um", "um")}
    viewer.add_image(VOLUME[:2], name="../a/b", **placement)
    viewer.add_labels(np.stack([LABELS, LABELS == 7]), **placement)
    folder = tmp_path / "missing"
    monkeypatch.setattr(crop, "ask_for_folder", lambda *_: folder)
    press(panel, panel.save_button)
    assert "Cannot write" in panel.runner.message.value
    folder.mkdir()
    press(panel, panel.save_button)
    names = ["a_b-label-1-frame-1.tif", "a_b-label-2-frame-0.tif", "a_b-label-7-frame-0.tif"]
    assert sorted(path.name for path in folder.iterdir()) == names
    with tifffile.TiffFile(folder / names[0]) as file:
        np.testing.assert_array_equal(file.asarray(), VOLUME[1, 0:3, 2:6])
        assert (file.pages[0].resolution, file.imagej_metadata["unit"]) == ((2, 2), "micron")

    def decline():
        question = QApplication.activeModalWidget()
        if question is None:
            QTimer.singleShot(10, decline)
        else:
            question.button(QMessageBox.StandardButton.No).click()

    (folder / names[0]).write_text("mine")
    decline()
    press(panel, panel.save_button)
    assert (folder / names[0]).read_text() == "mine"


def test_the_pages_of_a_gallery_are_not_space(panel, viewer, press):
    viewer.add_image(np.ones((9, 9)))
    viewer.add_labels(np.diag(np.arange(9)))
    press(panel)
    assert spatial_candidates(viewer.layers[2]) == (1, 2)
