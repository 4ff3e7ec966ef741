"""A file that napari opens, analysed in the panel, gives the command's table with nothing typed."""

import json

import imagecodecs
import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

import napari_cc as cc
from napari_cc import command
from napari_cc.widgets.analyze.panel import AnalyzePanel
from napari_cc.widgets.crop import CropPanel
from napari_cc.widgets.large_data import LargeDataPanel
from napari_cc.widgets.morphology.panel import MorphologyPanel

IDS = np.zeros((30, 30), "u1")
IDS[2:8, 2:8], IDS[2:8, 8:14], IDS[20:25, 20:28] = 1, 2, 3
GREY = ((IDS > 0) * 150 + np.random.default_rng(0).integers(0, 50, IDS.shape)).astype("u1")
MICRONS = {"imagej": True, "resolution": (2, 2)}


@pytest.fixture
def panel(open_panel):
    return open_panel(AnalyzePanel)


def volume(path):
    notes = {"axes": "ZYX", "unit": "um", "spacing": 2}
    tifffile.imwrite(path, np.stack([GREY] * 2), **MICRONS, metadata=notes)
    return path


def channels(path):
    notes = {"axes": "CYX", "unit": "um", "Labels": ["GFP", "DAPI"]}
    tifffile.imwrite(path, np.stack([GREY.T, GREY]), **MICRONS, metadata=notes)
    return path


def palette(path):
    picture = Image.fromarray(IDS)
    picture.putpalette([0, 0, 0, 255, 0, 0, 0, 9, 0, 0, 0, 99])
    picture.save(path)


def appended(path):
    for _ in range(5):
        tifffile.imwrite(path, GREY, append=True)


FILES = {
    "volume.tif": volume,
    "channels.tif": channels,
    "ids.tif": lambda path: tifffile.imwrite(path, IDS),
    "palette.png": palette,
    "wide.tif": lambda path: tifffile.imwrite(path, GREY.astype("u4")),
    "appended.tif": appended,
    "small.png": lambda path: Image.fromarray(GREY).convert("RGB").save(path),
    "alpha.png": lambda path: Image.fromarray(GREY).convert("LA").save(path),
    "deep.png": lambda path: imagecodecs.imwrite(
        path, np.pad(np.dstack([GREY] * 3), ((9,), (9,), (0,))).astype("u2")
    ),
    "signed.tif": lambda path: tifffile.imwrite(
        path, GREY.astype("u2"), imagej=True, metadata={"cf": 0, "c0": -32768, "c1": 1}
    ),
    "one plane.tif": lambda path: tifffile.imwrite(path, GREY[None]),
    "unnamed.tif": lambda path: tifffile.imwrite(path, np.stack([[GREY] * 2] * 2)),
    "a.zarr": lambda path: cc.write_ome_zarr(IDS[None], path, scale=(3, 2, 1), units="um"),
}


def assert_same_as_the_command(panel, press, path, out):
    press(panel)
    assert command.main([str(path), "--out", str(out)]) == 0
    theirs = pd.read_csv(out / "objects.csv").drop(columns="file")
    if "scene" in theirs:
        theirs = theirs[theirs["scene"] == theirs["scene"][0]].drop(columns="scene")
    ours = panel.explorer.table.table.rows().to_pandas()
    assert len(ours) > 0, panel.runner.message.value
    pd.testing.assert_frame_equal(ours, theirs, check_dtype=False, rtol=1e-12, atol=0)


@pytest.mark.parametrize("name", FILES)
def test_as_people_save_them(panel, viewer, press, tmp_path, name):
    FILES[name](tmp_path / name)
    [layer] = viewer.open(tmp_path / name)
    assert_same_as_the_command(panel, press, tmp_path / name, tmp_path / "out")
    assert {*layer.scale} == {1}


def test_real_files(panel, viewer, press, tmp_path, outside_data):
    for each in json.loads((outside_data / "files/expected.json").read_text("utf-8")):
        if each["kind"] != "rois" and "neuron" not in each["file"]:
            path = outside_data / "files" / each["file"]
            viewer.layers.clear()
            viewer.open(path, plugin=None)
            assert_same_as_the_command(panel, press, path, tmp_path / path.stem)


def test_a_store_with_labels_opens_whole(viewer, tmp_path):
    import zarr

    cc.write_ome_zarr(GREY, tmp_path / "a.zarr", labels=False, scale=2, units="um")
    zarr.create_group(tmp_path / "a.zarr/labels")
    cc.write_ome_zarr(IDS, tmp_path / "a.zarr/labels/cells")
    image, labels = viewer.open(tmp_path / "a.zarr", plugin="napari-cc")
    table = cc.analyze(labels, intensity={"": image}).table
    assert table["area_um2"].tolist() == [144, 144, 160]


def typed(panel):
    size = panel.measure.pixel_size
    return [
        field.value
        for field in (*size.fields.values(), size.unit)
        if field.native.isVisibleTo(size.native)
    ]


def test_the_pixel_size_has_a_field_for_each_axis_and_stays_with_its_image(
    panel, viewer, press, tmp_path
):
    size = panel.measure.pixel_size
    viewer.open(volume(tmp_path / "a.tif"))
    assert (typed(panel), size.note.value) == (["2", "0.5", "0.5", "µm"], "From the file.")
    first, second = (viewer.add_image(np.stack([GREY] * 2)) for _ in range(2))
    panel.layer.value = first
    assert (typed(panel), "has none" in size.note.value) == ([""] * 4, True)
    size.fields["y"].value, size.unit.value = "0.25", "um"
    press(panel)
    assert "along z too" in panel.runner.message.value
    size.fields["z"].value = "3"
    press(panel)
    assert (panel.outputs.result.recipe.spacing, "Typed" in size.note.value) == (
        (3, 0.25, 0.25),
        True,
    )
    panel.layer.value = second
    assert (typed(panel), panel.recipe().spacing) == ([""] * 4, None)


def test_it_says_how_it_took_a_file_and_can_be_overruled(panel, viewer, press, tmp_path):
    tifffile.imwrite(tmp_path / "ids.tif", IDS)
    viewer.open(tmp_path / "ids.tif")
    kind = panel.segment.segmented
    assert (kind.current_choice, kind.native.isVisible()) == ("A mask or labels", True)
    assert panel.use_recipe(cc.Recipe(threshold=0))
    press(panel)
    assert (kind.value, panel.outputs.result.table.n_rows) == (False, 2)


@pytest.mark.parametrize("options", [{}, {"channel_axis": 0}])
def test_channels_go_by_name(panel, viewer, press, tmp_path, options):
    path, recipe = (
        channels(tmp_path / "a.tif"),
        cc.Recipe(channel="DAPI", properties="intensity_max"),
    )
    panel.layer.value = viewer.open(path, **options)[0]
    assert panel.use_recipe(recipe)
    assert panel.segment.channel.current_choice.startswith("DAPI")
    press(panel)
    table = panel.explorer.table.table.rows()
    assert (table == cc.analyze(path, recipe).table, "intensity_max-GFP" in table) == (True, True)
    assert cc.analyze(path, panel.recipe_to_save()).table == table


def test_a_channels_layer_saves_a_recipe_for_that_channel(panel, viewer, press, tmp_path):
    path = channels(tmp_path / "a.tif")
    for layer in viewer.open(path, channel_axis=0):
        panel.layer.value = layer
        press(panel)
        assert cc.analyze(path, panel.recipe_to_save()).table == panel.explorer.table.table.rows()


def test_the_other_scenes_are_offered(panel, viewer, press, tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        file.write(IDS)
        file.write(IDS % 3)
    viewer.open(tmp_path / "a.ome.tif")
    assert panel.file.scene.native.isVisible()
    assert panel.file.scene.current_choice == "1 of 2: Image0"
    panel.file.scene.value = 1
    press(panel)
    assert (panel.layer.value.name, panel.outputs.result.table.n_rows) == ("a (Image1)", 2)


def test_the_other_panels_pass_the_pixel_size_on(open_panel, viewer, press, tmp_path, monkeypatch):
    [layer] = viewer.open(volume(tmp_path / "a.tif"))
    press(open_panel(MorphologyPanel))
    assert cc.analyze(viewer.layers[-1]).recipe.spacing == (2, 0.5, 0.5)

    cc.analyze(layer, viewer=viewer)
    crop = open_panel(CropPanel)
    crop.layer.value, crop.regions.value = layer, viewer.layers["a labels"]
    monkeypatch.setattr("napari_cc.widgets.crop.ask_for_folder", lambda *_: tmp_path)
    press(crop, crop.save_button)

    large = open_panel(LargeDataPanel)
    large.layer.value = layer
    monkeypatch.setattr(
        "napari_cc.widgets.large_data.ask_for_file", lambda *_, **__: tmp_path / "b.zarr"
    )
    press(large)
    for name in ("a-label-1.tif", "b.zarr"):
        image = cc.read(tmp_path / name)
        assert (image.axes, image.spacing, image.unit) == ("ZYX", (2, 0.5, 0.5), "µm")
