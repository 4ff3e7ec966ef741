import gc
import weakref

import numpy as np
import pytest
from napari.components import ViewerModel
from napari.layers import Layer

import napari_cc as cc
from napari_cc.analysis.steps import finish
from napari_cc.layers.outputs import outputs_for, outputs_holding


def names(viewer):
    return [layer.name for layer in viewer.layers]


def hover(labels, *position):
    return labels.get_status(labels.data_to_world(position), world=True)["coordinates"]


def remeasure(viewer):
    outputs = outputs_holding(viewer.layers[1])
    analysis = outputs.inputs.analysis(outputs.result.recipe, viewer)
    result = finish(analysis.of_edited(outputs.current_labels(), outputs.result))
    outputs.show_edited(outputs.inputs, result)


def test_a_rerun_updates_the_same_layers(viewer, image):
    before = image.data.copy()
    cc.analyze(image, viewer=viewer)
    _, labels, boxes = viewer.layers
    labels.name, boxes.name = "mine", "my boxes"
    result = cc.analyze(image, cc.Recipe(threshold=160), viewer=viewer)
    assert list(viewer.layers) == [image, labels, boxes]
    assert names(viewer) == ["cells", "mine", "my boxes"]
    np.testing.assert_array_equal(labels.data, result.labels)
    assert len(boxes.data) == result.table.n_rows == 1
    np.testing.assert_array_equal(image.data, before)


def test_each_source_has_its_own_layers(viewer, image):
    for source in (image, np.eye(3), image, np.eye(4)):
        cc.analyze(source, viewer=viewer)
    assert names(viewer)[1:] == ["cells labels", "cells boxes", "objects labels", "objects boxes"]


@pytest.mark.parametrize("removed", [["labels"], ["boxes"], ["labels", "boxes"]])
def test_removed_layers_come_back(viewer, image, removed):
    cc.analyze(image, viewer=viewer)
    for kind in removed:
        viewer.layers.remove(f"cells {kind}")
    cc.analyze(image, viewer=viewer)
    assert sorted(names(viewer)) == ["cells", "cells boxes", "cells labels"]


def test_outputs_lie_on_their_source_and_follow_it(viewer):
    image = viewer.add_image(
        np.eye(5),
        scale=(2, -3),
        translate=(10, 20),
        rotate=30,
        shear=[0.4],
        affine=[[1, 0.2, 5], [0, 2, 7], [0, 0, 1]],
        units=("um", "um"),
        axis_labels=("north", "east"),
    )
    cc.analyze(image, viewer=viewer)
    for scale in [image.scale, (7, 7)]:
        image.scale = scale
        for output in viewer.layers[1:]:
            np.testing.assert_allclose(output.data_to_world((3, 4)), image.data_to_world((3, 4)))
            assert (output.units, output.axis_labels) == (image.units, image.axis_labels)


def test_hover_and_naparis_table_find_the_right_object(viewer, image):
    cc.analyze(image, viewer=viewer)
    labels = viewer.layers["cells labels"]
    assert "area: 8" in hover(labels, 1, 2)
    assert "area: 1" in hover(labels, 6, 8)
    assert "area" not in hover(labels, 0, 0)
    assert labels.features["area"][[1, 2]].tolist() == [8, 1]


def paint(labels):
    labels.data_setitem((np.array([7]), np.array([0])), 5)


def replace(labels):
    labels.data = np.where(np.arange(80).reshape(8, 10) == 70, 5, labels.data)


def write_from_a_script(labels):
    labels.data[7, 0] = 5


@pytest.mark.parametrize("edit", [paint, replace, write_from_a_script])
def test_a_rerun_never_overwrites_edits(viewer, image, edit):
    cc.analyze(image, viewer=viewer)
    edited = viewer.layers["cells labels"]
    edit(edited)
    for _ in range(2):
        cc.analyze(image, viewer=viewer)
    assert edited.data[7, 0] == 5
    assert len(viewer.layers) == 5
    assert viewer.layers[2].name == "cells boxes (out of date)"


def test_figures_are_marked_after_painting_and_after_undo(viewer, image):
    cc.analyze(image, viewer=viewer)
    _, labels, boxes = viewer.layers
    for edit, objects in [(paint, 3), (type(labels).undo, 2), (type(labels).redo, 3)]:
        edit(labels)
        assert "out of date" in hover(labels, 1, 2)
        assert boxes.name == "cells boxes (out of date)"
        remeasure(viewer)
        assert "area: 8" in hover(labels, 1, 2)
        assert (boxes.name, len(boxes.data)) == ("cells boxes", objects)


def test_the_users_own_columns_survive_edits_and_reruns(viewer, image):
    cc.analyze(image, viewer=viewer)
    labels = viewer.layers[1]
    labels.features = labels.features.assign(kind=["", "dim", "bright"])
    cc.analyze(image, viewer=viewer)
    assert len(viewer.layers) == 5
    paint(labels)
    remeasure(viewer)
    assert "kind: bright" in hover(labels, 6, 8)


def test_a_duplicate_has_no_figures_to_go_stale(viewer, image):
    cc.analyze(image, viewer=viewer)
    copy = viewer.add_layer(Layer.create(*viewer.layers[1].as_layer_data_tuple()))
    assert "area" not in hover(copy, 1, 2)
    assert "area: 8" in hover(viewer.layers[1], 1, 2)


def test_an_id_painted_into_two_frames_shows_neither_frames_figures(viewer):
    image = viewer.add_image(np.ones((2, 8, 10), bool), axis_labels=["t", "y", "x"])
    cc.analyze(image, viewer=viewer)
    labels = viewer.layers[1]
    labels.data_setitem((np.array([1]), np.array([0]), np.array([0])), 1)
    remeasure(viewer)
    assert labels.features[["index", "area"]].to_numpy().tolist() == [[2, 79]]


def test_a_changed_source_is_marked_until_the_rerun(viewer, image):
    cc.analyze(image, viewer=viewer)
    image.data = np.eye(12, dtype=np.uint8)
    assert names(viewer)[2] == "cells boxes (out of date)"
    cc.analyze(image, viewer=viewer)
    assert names(viewer) == ["cells", "cells labels", "cells boxes"]
    assert viewer.layers[1].data.shape == (12, 12)


def test_a_source_on_labels_is_not_the_output(viewer):
    source = viewer.add_labels(np.array([[7, 0], [0, 9]]))
    cc.analyze(source, viewer=viewer)
    assert source.data.tolist() == [[7, 0], [0, 9]]
    assert viewer.layers[1].data.tolist() == [[7, 0], [0, 9]]
    assert not np.shares_memory(viewer.layers[1].data, source.data)


def test_reruns_add_no_callbacks(viewer, image):
    def callbacks():
        emitters = [image.events.data, viewer.layers.events.removed, viewer.dims.events.point]
        return [len(emitter.callbacks) for emitter in emitters]

    before = callbacks()
    for _ in range(3):
        cc.analyze(image, viewer=viewer)
    del viewer.layers[1:]
    assert callbacks() == before


def test_outputs_do_not_outlive_their_viewer():
    viewer = ViewerModel()
    cc.analyze(np.eye(3), viewer=viewer)
    outputs = weakref.ref(outputs_for(viewer, None))
    gc.collect()
    assert outputs() is not None
    del viewer
    gc.collect()
    assert outputs() is None
