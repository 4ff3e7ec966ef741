"""One recipe serves many files, and what a file says wins over one that was saved from another."""

import json

import npe2
import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from napari.layers._layer_actions import _convert_to_labels, _split_stack

import napari_cc as cc
from napari_cc.analysis.export import write_labels

NOISE = np.random.default_rng(0).integers(0, 50, (2, 3, 20, 24))
CZYX = NOISE.astype("u2") + 100
CZYX[0, :, 2:9, 2:5] += 900
CZYX[1, :2, 11:15, 3:9] += 2000
CZYX[1, 1:, 3:6, 12:17] += 2000
NAMES = ["membrane", "nuclei"]
MEANS = {"properties": ["intensity_mean"]}


@pytest.fixture(scope="module", autouse=True)
def _napari_readers():
    npe2.PluginManager.instance().discover()


def save(path, axes, step=0.5, z=2):
    pixels = {
        "CZYX": CZYX,
        "ZCYX": CZYX.swapaxes(0, 1),
        "CYX": CZYX[:, 1],
        "YX": CZYX[1, 1],
    }.get(axes, CZYX[1])
    notes = {"axes": axes, "Channel": {"Name": NAMES}} if "C" in axes else {"axes": axes}
    notes |= {"PhysicalSizeX": step, "PhysicalSizeY": step} if step else {}
    notes |= {"PhysicalSizeZ": z} if step and z else {}
    path = path / f"{axes}-{step}-{z}.ome.tif"
    tifffile.imwrite(path, pixels, photometric="minisblack", metadata=notes)
    return path


def saved_from(path, **settings):
    cc.analyze(path, cc.Recipe(**settings)).recipe.save(path.with_suffix(".json"))
    return cc.Recipe.load(path.with_suffix(".json"))


def version_1(folder, **settings):
    (folder / "old.json").write_text(json.dumps({"version": 1, "segmented": False, **settings}))
    return cc.Recipe.load(folder / "old.json")


def assert_nuclei(table):
    assert table["volume_um3"].tolist() == [24, 15]
    for name, channel in zip(NAMES, CZYX, strict=True):
        means = [channel[:2, 11:15, 3:9].mean(), channel[1:, 3:6, 12:17].mean()]
        np.testing.assert_allclose(table[f"intensity_mean-{name}"], means)


@pytest.fixture(params=["name", "number", "numbers", "saved", "version 1"])
def recipe(request, tmp_path):
    """For the nuclei of a ZCYX file."""
    return {
        "name": lambda: cc.Recipe(channel="nuclei", **MEANS),
        "number": lambda: cc.Recipe(channel=1, **MEANS),
        "numbers": lambda: cc.Recipe(axes=(0, 2, 3), channel_axis=1, channel=1, **MEANS),
        "saved": lambda: saved_from(save(tmp_path, "ZCYX", 0.1), channel=1, **MEANS),
        "version 1": lambda: version_1(
            tmp_path, axes=[-4, -2, -1], channel_axis=-3, channel=1, spacing=9, unit="um", **MEANS
        ),
    }[request.param]()


@pytest.mark.parametrize("axes", ["ZCYX", "CZYX"])
def test_one_recipe_for_a_hyperstack_however_it_is_stored_or_shown(tmp_path, recipe, axes):
    path, viewer = save(tmp_path, axes), ViewerModel()
    result = cc.analyze(path, recipe)
    assert_nuclei(result.table)
    assert result.recipe.channel == "nuclei"
    assert cc.analyze(viewer.open(path)[0], recipe).table == result.table
    for layer in viewer.open(path, channel_axis=axes.index("C")):
        assert cc.analyze(layer, recipe).table == result.table  # with the others from the file
        assert cc.analyze(layer, recipe, viewer=viewer).table == result.table


def test_split_stack_keeps_what_the_file_said(tmp_path, recipe):
    viewer = ViewerModel()
    whole = cc.analyze(viewer.open(save(tmp_path, "CZYX"))[0], recipe)
    _split_stack(viewer.layers)
    result = cc.analyze(viewer.layers[0], recipe, viewer=viewer)
    assert result.table == whole.table
    assert_nuclei(cc.analyze(save(tmp_path, "ZCYX"), result.recipe).table)


@pytest.mark.parametrize("channel", ["nuclei", 1])
def test_channels_that_a_script_split(channel):
    viewer, placed = ViewerModel(), {"scale": (2, 0.5, 0.5), "units": [("um",) * 3] * 2}
    first, _ = viewer.add_image(CZYX.copy(), channel_axis=0, name=NAMES, **placed)
    table = cc.analyze(first, cc.Recipe(channel=channel, **MEANS), viewer=viewer).table
    assert table["volume_um3"].tolist() == [24, 15]
    assert table[f"intensity_mean-{channel}"].min() > 2000


@pytest.mark.parametrize("axes", ["ZCYX", "CZYX"])
def test_labels_from_one_channel_measure_the_whole_hyperstack(tmp_path, axes):
    path, viewer = save(tmp_path, axes), ViewerModel()
    [image] = viewer.open(path)
    result = cc.analyze(image, cc.Recipe(channel="nuclei"), viewer=viewer)
    plain = viewer.add_labels(result.labels, scale=(1, 1, 1))
    assert_nuclei(cc.analyze(viewer.layers[1], cc.Recipe(**MEANS), intensity={"": image}).table)
    recipe = cc.Recipe(segmented=True, spacing=(2, 0.5, 0.5), unit="um", **MEANS)
    assert_nuclei(cc.analyze(plain, recipe, intensity={"": image}).table)
    assert_nuclei(cc.analyze(result.labels, recipe, intensity={"": path}).table)


def test_a_channel_that_is_not_there(tmp_path):
    with pytest.raises(ValueError, match="one of 'membrane', 'nuclei', got 'DAPI'"):
        cc.analyze(save(tmp_path, "CYX"), cc.Recipe(channel="DAPI"))
    with pytest.raises(ValueError, match="this image names no channels"):
        cc.analyze(save(tmp_path, "YX"), cc.Recipe(channel="DAPI"))


def test_layers_that_a_recipe_measures_may_be_a_files_channels(tmp_path):
    assert_nuclei(
        cc.analyze(save(tmp_path, "ZCYX"), cc.Recipe(intensity_layers=["membrane"])).table
    )


@pytest.mark.parametrize(
    ("first", "settings", "second", "axes"),
    [
        ("ZYX", {}, "TYX", (1, 2)),
        ("ZYX", {"exclude_borders": (0, 1, 2), "connectivity": 6}, "YX", (0, 1)),
        ("YX", {"properties": ["circularity"], "connectivity": 8}, "ZYX", (0, 1, 2)),
        ("TYX", {}, "ZYX", (0, 1, 2)),
        ("ZYX", {"axes": (1, 2)}, "ZYX", (1, 2)),  # plane by plane, on purpose
        ("TYX", {"axes": (0, 1, 2)}, "TYX", (0, 1, 2)),
    ],
)
def test_a_file_keeps_its_own_axes_and_pixel_size(tmp_path, first, settings, second, axes):
    recipe = saved_from(save(tmp_path, first, 0.1, 7), **settings)
    result = cc.analyze(save(tmp_path, second), recipe)
    assert result.axes == axes
    assert result.recipe.spacing == (
        None if axes == (0, 1, 2) and "T" in second else (2, 0.5, 0.5)[-len(axes) :]
    )


def test_version_1_does_not_take_time_for_z(tmp_path):
    volume = version_1(tmp_path, axes=[-3, -2, -1], spacing=[9, 3, 3], unit="um")
    result = cc.analyze(save(tmp_path, "TYX"), volume)
    assert (result.axes, result.recipe.spacing) == ((1, 2), (0.5, 0.5))
    assert cc.analyze(save(tmp_path, "TYX", None), volume).recipe.spacing == (3, 3)
    assert cc.analyze(save(tmp_path, "ZYX"), version_1(tmp_path, axes=[-2, -1])).axes == (1, 2)


def test_a_typed_pixel_size_corrects_only_files_with_the_same_mistake(tmp_path):
    recipe = saved_from(save(tmp_path, "ZYX", 1, 1), spacing=(5, 3, 3), unit="um")
    for stated, used in [
        ((1, 1), (5, 3, 3)),
        ((0.5, 2), (2, 0.5, 0.5)),
        ((0.5, None), (5, 0.5, 0.5)),
        ((None, None), (5, 3, 3)),
    ]:
        assert cc.analyze(save(tmp_path, "ZYX", *stated), recipe).recipe.spacing == used


def test_a_layers_own_scale_wins_over_a_recipe_from_a_file(tmp_path):
    recipe, layer = (
        saved_from(save(tmp_path, "YX")),
        ViewerModel().add_image(CZYX[1], scale=(9, 3, 3)),
    )
    result = cc.analyze(layer, recipe)
    assert (result.recipe.spacing, result.axes) == ((3, 3), (1, 2))  # it does not name a z


@pytest.mark.parametrize("z", [2, None])
def test_planes_that_are_analysed_one_by_one_keep_their_z_step(tmp_path, z):
    path = save(tmp_path, "ZYX", 0.5, z)
    for source in (path, ViewerModel().open(path)[0]):
        written = cc.read(
            write_labels(cc.analyze(source, cc.Recipe(axes=(1, 2))), tmp_path / "a.tif")
        )
        assert (written.axes, written.steps) == ("ZYX", cc.read(path).steps)


def test_a_recipe_from_an_array_gives_way_too(tmp_path):
    recipe = cc.analyze(CZYX[1], cc.Recipe(spacing=(9, 3, 3), unit="um")).recipe
    assert cc.analyze(save(tmp_path, "ZYX"), recipe).recipe.spacing == (2, 0.5, 0.5)


def test_another_file_is_matched_by_its_axes(tmp_path):
    paths = [tmp_path / f"{axes}.ome.tif" for axes in ("CZYX", "ZCYX")]
    for path, pixels in zip(paths, (CZYX[:, :2], CZYX[:, :2].swapaxes(0, 1)), strict=True):
        tifffile.imwrite(path, pixels, metadata={"axes": path.name[:4]})
    table = cc.analyze(paths[0], intensity={"twin": paths[1]}).table
    assert table["intensity_mean-twin"].tolist() == table["intensity_mean"].tolist()


def test_a_file_that_was_saved_again_is_opened_again(tmp_path):
    viewer = ViewerModel()
    for step in (0.5, 0.25):
        path = save(tmp_path, "YX", step).replace(tmp_path / "a.ome.tif")
        assert cc.analyze(path, viewer=viewer).recipe.spacing == (step, step)


def test_what_a_script_asks_for_holds(tmp_path):
    result = cc.analyze(save(tmp_path, "TYX"), cc.Recipe(axes=(0, 1, 2), spacing=3, unit="mm"))
    assert "volume_mm3" in result.table


def test_a_missing_z_step_is_not_invented(tmp_path):
    path = save(tmp_path, "ZYX", 0.5, None)
    assert cc.analyze(path).recipe.spacing is None
    assert cc.analyze(path, cc.Recipe(axes=(1, 2))).recipe.spacing == (0.5, 0.5)


def test_a_layer_that_was_given_a_scale_keeps_it(tmp_path):
    viewer = ViewerModel()
    [layer] = viewer.open(save(tmp_path, "YX"))
    cc.analyze(layer, viewer=viewer)
    assert (tuple(layer.scale), cc.analyze(viewer.layers[1]).recipe.spacing) == ((1, 1), (0.5, 0.5))
    layer.scale = (3, 3)
    for each in viewer.layers[:2]:
        assert (cc.analyze(each).recipe.spacing, cc.analyze(each).recipe.unit) == ((3, 3), None)


def test_a_converted_layer_is_what_the_user_says(tmp_path):
    viewer = ViewerModel()
    cc.analyze(viewer.open(save(tmp_path, "YX"))[0])
    viewer.layers[0].projection_mode = "none"
    _convert_to_labels(viewer.layers)
    result = cc.analyze(viewer.layers[0])
    assert (result.table.max_label, result.recipe.spacing) == (CZYX[1, 1].max(), (0.5, 0.5))


def test_a_path_and_a_viewer(tmp_path):
    viewer, path = ViewerModel(), save(tmp_path, "ZCYX")
    for _ in range(2):
        result = cc.analyze(path, cc.Recipe(channel="nuclei", **MEANS), viewer=viewer)
    assert_nuclei(result.table)
    assert [tuple(layer.scale) for layer in viewer.layers] == [
        (2, 1, 0.5, 0.5),
        *[(2, 2, 0.5, 0.5)] * 2,
    ]
