from itertools import pairwise

import numpy as np
import pytest

import napari_cc as cc
from napari_cc.layers import box_layer


def extents(boxes):
    return [(shape.min(0).tolist(), shape.max(0).tolist()) for shape in boxes.data]


@pytest.fixture
def volume(viewer):
    pixels = np.zeros((6, 8, 10), bool)
    pixels[1:4, 2:4, 3:7] = pixels[3, 6, 9] = True
    return viewer.add_image(pixels, name="v", scale=(5, 1, 1), translate=(100, 0, 0))


def test_boxes_run_along_pixel_edges(viewer, image):
    cc.analyze(image, viewer=viewer)
    boxes = viewer.layers["cells boxes"]
    assert extents(boxes) == [([0.5, 1.5], [2.5, 5.5]), ([5.5, 7.5], [6.5, 8.5])]
    assert boxes.shape_type == ["rectangle"] * 2
    assert boxes.features["label"].tolist() == [1, 2]


def test_no_objects_no_boxes(viewer, image):
    cc.analyze(image, viewer=viewer)
    cc.analyze(image, cc.Recipe(threshold=255), viewer=viewer)
    assert len(viewer.layers["cells boxes"].data) == 0


def test_a_3d_box_shows_in_every_slice_that_it_spans(viewer, volume):
    cc.analyze(volume, viewer=viewer)
    boxes = viewer.layers["v boxes"]
    expected = [([z, 1.5, 2.5], [z, 3.5, 6.5]) for z in (1, 2, 3)]
    assert extents(boxes) == [*expected, ([3, 5.5, 8.5], [3, 6.5, 9.5])]
    viewer.dims.order = (1, 0, 2)
    assert extents(boxes)[:2] == [([0.5, y, 2.5], [3.5, y, 6.5]) for y in (2, 3)]


def test_a_3d_view_draws_all_twelve_edges(viewer, volume):
    cc.analyze(volume, viewer=viewer)
    viewer.dims.ndisplay = 3
    boxes = viewer.layers["v boxes"]
    assert extents(boxes)[0] == ([0.5, 1.5, 2.5], [3.5, 3.5, 6.5])
    edges = {frozenset(pair) for pair in pairwise(map(tuple, boxes.data[0]))}
    assert len(edges) == 12
    viewer.dims.ndisplay = 2
    assert boxes.shape_type == ["rectangle"] * 4


def test_frames_on_the_last_axis(viewer, volume):
    cc.analyze(volume, cc.Recipe(axes=(0, 1)), viewer=viewer)
    viewer.dims.order = (2, 0, 1)
    assert extents(viewer.layers["v boxes"])[0] == ([0.5, 1.5, 3], [3.5, 3.5, 3])


def test_too_many_boxes_follow_the_slice_and_say_so(viewer, volume, monkeypatch):
    monkeypatch.setattr(box_layer, "MOST_SHAPES", 1)
    assert cc.analyze(volume, viewer=viewer).table.n_rows == 2
    boxes = viewer.layers[2]
    for z, name, ids in [
        (0, "v boxes (this slice only)", []),
        (3, "v boxes (this slice only, largest 1 of 2)", [1]),
        (1, "v boxes (this slice only)", [1]),
    ]:
        viewer.dims.set_point(0, 100 + 5 * z)
        assert (boxes.name, boxes.features["label"].tolist()) == (name, ids)
        assert extents(boxes) == [([z, 1.5, 2.5], [z, 3.5, 6.5])] * len(ids)


def test_a_plane_beside_a_volume(viewer, volume, image):
    cc.analyze(image, viewer=viewer)
    viewer.dims.ndisplay = 3
    assert viewer.layers["cells boxes"].shape_type == ["rectangle"] * 2


def test_lines_keep_their_width_on_screen(viewer, image):
    cc.analyze(image, viewer=viewer)
    for zoom in (0.1, 3, 40):
        viewer.scene.camera.zoom = zoom
        assert 1 <= viewer.layers["cells boxes"].edge_width[0] * zoom <= 2.2


def test_too_many_boxes_follow_the_view(viewer, monkeypatch):
    monkeypatch.setattr(box_layer, "MOST_SHAPES", 100)
    dots = np.zeros((400, 400), bool)
    dots[::10, ::10] = True
    cc.analyze(viewer.add_image(dots, name="dots", scale=(2, 2)), viewer=viewer)
    boxes, camera = viewer.layers[2], viewer.scene.camera
    assert boxes.name == "dots boxes (largest 50 of 1,600)"
    camera.zoom = 20
    for centre in [(100, 700), (600, 200)]:
        camera.center = centre
        assert boxes.name == "dots boxes (those in view)"
        middles = np.mean(boxes.data, axis=1) * 2
        assert list(centre) in middles.tolist()
        assert np.abs(middles - centre).max() < 40
