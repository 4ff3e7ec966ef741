import dask.array as da
import numpy as np
import pytest
from napari.layers import Image, Labels, Points

import napari_cc as cc


def test_a_labels_layer_is_not_thresholded_and_keeps_objects_apart():
    layer = Labels(np.array([[1, 1, 90, 0, 1]]))
    assert cc.analyze(layer).labels.tolist() == [[1, 1, 90, 0, 1]]
    assert cc.analyze(layer, cc.Recipe(relabel=True)).labels.tolist() == [[1, 1, 2, 0, 3]]
    layer.data = np.array([[255, 0, 255]])  # a mask
    assert cc.analyze(layer).labels.tolist() == [[1, 0, 2]]


def test_multiscale_is_read_at_full_resolution():
    pixels = np.eye(16, dtype=np.uint8)
    layer = Image([da.from_array(pixels), da.from_array(pixels[::2, ::2])], multiscale=True)
    np.testing.assert_array_equal(cc.analyze(layer).labels, pixels)


def test_colour_is_never_spatial():
    pixels = np.zeros((5, 6, 3), np.uint8)
    pixels[1, 1, 0] = pixels[3, 3, 1] = 255
    result = cc.analyze(Image(pixels, rgb=True), cc.Recipe(threshold=0))
    assert (result.labels.shape, result.table.n_rows) == ((5, 6), 2)


@pytest.mark.parametrize(
    ("hints", "axes"),
    [
        ({}, (0, 1, 2)),
        ({"axis_labels": ["z", "y", "x"]}, (0, 1, 2)),
        ({"axis_labels": ["plane", "row", "col"]}, (0, 1, 2)),
        ({"axis_labels": ["T", "Y", "X"]}, (1, 2)),
        ({"axis_labels": ["time (s)", "y", "x"]}, (1, 2)),
        ({"axis_labels": ["t_min", "y", "x"]}, (1, 2)),
        ({"axis_labels": ["y", "x", "Channel"]}, (0, 1)),
        ({"axis_labels": ["slice", "r", "c"]}, (0, 1, 2)),
        ({"axis_labels": ["c", "r", "c"]}, (1, 2)),
        ({"axis_labels": ["S", "A", "R"]}, (0, 1, 2)),
        ({"axis_labels": ["day", "y", "x"]}, (1, 2)),
        ({"units": ["min", "um", "um"]}, (1, 2)),
    ],
)
def test_spatial_axes_follow_labels_and_units(hints, axes):
    layer = Image(np.ones((2, 5, 6), bool), **hints)
    assert cc.analyze(layer).axes == axes
    assert cc.analyze(layer, cc.Recipe(axes=0)).axes == (0,)


def test_the_viewers_axis_labels_count_too(viewer):
    layer = viewer.add_image(np.ones((2, 5, 6), bool))
    viewer.dims.axis_labels = ("t", "y", "x")
    assert cc.analyze(layer, viewer=viewer).axes == (1, 2)


def test_labels_that_leave_less_than_a_plane_are_not_acted_on():
    with pytest.raises(ValueError, match="fewer than two spatial axes"):
        cc.analyze(Image(np.eye(3), axis_labels=["t", "x"]))


def test_the_kernels_take_a_layers_data_at_full_resolution():
    layer = Labels([np.ones((8, 8), int), np.ones((4, 4), int)], multiscale=True)
    assert cc.measure(layer.data)["area"].tolist() == [64]
    with pytest.raises(TypeError, match="got a napari layer"):
        cc.measure(layer)


def test_four_unnamed_axes_are_not_guessed():
    with pytest.raises(ValueError, match="axes is needed for a 4D array"):
        cc.analyze(Image(np.ones((2, 2, 5, 6), bool)))


def test_other_layers_are_refused():
    with pytest.raises(TypeError, match="got the Points layer 'dots'"):
        cc.analyze(Points(name="dots"))
