"""Images as people save them give the result of clean data, or a message that names the cause."""

import npe2
import numpy as np
import pandas as pd
import pytest
import tifffile
from napari.components import ViewerModel
from napari.layers._layer_actions import _duplicate_layer
from PIL import Image

import napari_cc as cc
from napari_cc import command

MASK = np.zeros((40, 50), bool)
MASK[3:9, 4:20] = MASK[20:31, 30:36] = MASK[33, 10] = True
GREY = np.where(MASK, 200, 20).astype("u1")
COLUMNS = ["area", "centroid-0", "centroid-1"]


@pytest.fixture(scope="module", autouse=True)
def _napari_readers():
    npe2.PluginManager.instance().discover()


def picture(pixels, mode=None):
    return lambda path: Image.fromarray(pixels).convert(mode).save(path, "PNG")


def palette(path):
    """Index 0 is the bright colour, so reading the indices would invert the image."""
    image = Image.fromarray((~MASK).astype("u1"))
    image.putpalette([250, 220, 0, 0, 0, 60])
    image.save(path, "PNG")


def tiff(pixels, **options):
    return lambda path: tifffile.imwrite(path, pixels, **options)


def hyperstack(pixels, axes, **options):
    return tiff(pixels, imagej=True, metadata={"axes": axes}, **options)


def with_nan_border():
    image = GREY.astype("f4")
    image[:2] = image[:, -3:] = np.nan
    return image


def analysed(path, save):
    save(path)
    status = command.main([str(path), "--out", str(path.parent / "out")])
    return pd.read_csv(path.parent / "out/objects.csv") if status == 0 else None


PLANES = {
    "1-bit.png": picture(MASK),
    "palette.png": palette,
    "rgba.png": picture(GREY, "RGBA"),
    "grey and alpha.png": picture(GREY, "LA"),
    "0 and 255.png": picture(MASK * np.uint8(255)),
    "16-bit.png": picture(GREY * np.uint16(300)),
    "1-bit.tif": tiff(MASK),
    "float mask.tif": tiff(MASK.astype("f4")),
    "big-endian.tif": tiff(GREY * np.uint16(300), byteorder=">"),
    "big-endian ImageJ.tif": hyperstack(GREY.astype("f4"), "YX", byteorder=">"),
    "singleton axes.tif": hyperstack(GREY[None, None, None], "TZCYX"),
    "NaN border.tif": tiff(with_nan_border()),
    "Zellkern ü 細胞 µm.tif": tiff(GREY),
}


@pytest.mark.parametrize("name", PLANES)
def test_a_plane(tmp_path, name):
    table = analysed(tmp_path / name, PLANES[name])
    assert table[COLUMNS].equals(cc.analyze(MASK).table.to_pandas()[COLUMNS])
    assert set(table["file"]) == {str(tmp_path / name)}


@pytest.mark.parametrize(
    ("axes", "spatial"),
    [("TYX", "YX"), ("ZYX", "ZYX"), ("CYX", "YX"), ("TZYX", "ZYX"), ("TZCYX", "ZYX")],
)
def test_a_hyperstack_keeps_time_and_channels_apart(tmp_path, axes, spatial):
    stack = np.broadcast_to(GREY, (*[2] * (len(axes) - 2), *GREY.shape))
    table = analysed(tmp_path / "stack.tif", hyperstack(stack, axes))
    expected = cc.analyze(stack, cc.Recipe(axes=list(map(axes.index, spatial)))).table
    assert table.drop(columns="file").equals(expected.to_pandas())


def animation(path):
    frames = [Image.fromarray(each) for each in (GREY, GREY + np.uint8(1))]
    frames[0].save(path, save_all=True, append_images=frames[1:])


@pytest.mark.parametrize("name", ["movie.ome.tif", "movie.ome.btf", "movie.gif", "movie.png"])
def test_a_movie_is_not_one_volume(tmp_path, name):
    save = tiff(np.stack([GREY, GREY]), metadata={"axes": "TYX"}) if "ome" in name else animation
    assert analysed(tmp_path / name, save)["area"].tolist() == [96, 66, 1] * 2


@pytest.mark.parametrize("samples", [3, 4])
@pytest.mark.parametrize("planar", ["separate", "contig"])
def test_colours_are_never_taken_for_z(tmp_path, samples, planar):
    pixels = np.stack([GREY[:25, :26]] * samples, 0 if planar == "separate" else -1)
    table = analysed(tmp_path / "rgb.tif", tiff(pixels, photometric="rgb", planarconfig=planar))
    assert (table["area"].tolist(), "bbox-4" in table) == ([96], False)


def test_a_second_sample_is_not_always_alpha(tmp_path):
    save = tiff(np.dstack([GREY, GREY]), photometric="minisblack", planarconfig="contig")
    assert analysed(tmp_path / "two.tif", save)["area"].tolist() == [96, 66, 1] * 2


def test_a_copy_keeps_the_names_of_a_file_that_has_gone(tmp_path):
    hyperstack(np.stack([GREY, GREY]), "TYX")(tmp_path / "movie.tif")
    viewer = ViewerModel()
    assert cc.analyze(viewer.open(tmp_path / "movie.tif", plugin="napari")[0]).axes == (1, 2)
    (tmp_path / "movie.tif").unlink()
    _duplicate_layer(viewer.layers)
    assert [cc.analyze(layer).axes for layer in viewer.layers] == [(1, 2)] * 2


def several_images(path):
    with tifffile.TiffWriter(path, ome=True) as file:
        file.write(GREY)
        file.write(GREY)


def test_every_scene_is_analysed(tmp_path):
    table = analysed(tmp_path / "wells.ome.tif", several_images)
    assert table.groupby("scene").size().to_dict() == {"Image0": 3, "Image1": 3}
    names = pd.read_csv(tmp_path / "out/objects-summary.csv")["labels"]
    assert [cc.read(tmp_path / "out" / name).data.max() for name in names.unique()] == [3, 3]


def cut_short(path):
    for _ in range(3):
        tifffile.imwrite(path, GREY, append=True)
    path.write_bytes(path.read_bytes()[: -GREY.size - 300])


@pytest.mark.parametrize(
    ("name", "save", "cause"),
    [
        ("print.jpg", lambda path: Image.fromarray(GREY).convert("CMYK").save(path), "is CMYK"),
        ("copy.tif", cut_short, "cut short"),
    ],
)
def test_a_file_that_napari_shows_and_should_not(tmp_path, capsys, name, save, cause):
    assert analysed(tmp_path / name, save) is None
    assert cause in capsys.readouterr().err
    with pytest.raises(ValueError, match=cause):
        cc.analyze(ViewerModel().open(tmp_path / name)[0])


def test_what_is_made_from_a_movie_knows_its_time_axis(tmp_path):
    hyperstack(np.stack([GREY, GREY]), "TYX")(tmp_path / "movie.tif")
    viewer = ViewerModel()
    cc.analyze(viewer.open(tmp_path / "movie.tif", plugin="napari")[0], viewer=viewer)
    assert viewer.layers["movie labels"].axis_labels == ("time", "y", "x")


@pytest.mark.parametrize("shape", [(1, 40, 50), (40, 50, 1), (1, 1, 40, 50)])
def test_singleton_axes(shape):
    table = cc.analyze(GREY.reshape(shape), cc.Recipe(axes=range(len(shape))[-3:])).table
    assert table["area"].tolist() == [96, 66, 1]


def test_a_stack_of_one_plane_is_that_plane(tmp_path):
    ring = np.pad(np.pad(np.zeros((2, 2), "u1"), 2, constant_values=200), 3)
    recipe = cc.Recipe(fill_holes=True, properties=["touches_border"])
    tifffile.imwrite(tmp_path / "a.tif", ring[None])
    expected = cc.analyze(ring, recipe).table
    assert (expected["area"].tolist(), expected["touches_border"].tolist()) == ([36], [False])
    assert cc.analyze(tmp_path / "a.tif", recipe).table == expected
    assert all(
        np.array_equal(column, cc.analyze(ring[None], recipe).table[name])
        for name, column in expected.items()
    )


def test_an_imagej_file_gives_square_micrometres(tmp_path):
    squares = np.zeros((20, 20), "u1")
    squares[1:5, 1:5] = squares[10:16, 10:16] = 200
    save = tiff(squares, imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    assert analysed(tmp_path / "a.tif", save)["area_um2"].tolist() == [4, 9]


@pytest.mark.parametrize("dtype", ["u1", "u2", "i4", "f4"])
def test_labels_keep_their_ids_unless_the_recipe_overrules(tmp_path, capsys, dtype):
    ids = np.zeros((20, 20), dtype)
    ids[1:5, 1:5], ids[1:5, 5:8], ids[10:16, 10:16] = 7, 3, 9
    assert analysed(tmp_path / "a.tif", tiff(ids))["label"].tolist() == [3, 7, 9]
    assert "taken as labels" in capsys.readouterr().out
    for recipe, areas in [
        (cc.Recipe(threshold=0), [28, 36]),
        (cc.Recipe(segmented=False), [16, 36]),
        (cc.Recipe(threshold=0, segmented=True), [12, 16, 36]),
    ]:
        assert cc.analyze(tmp_path / "a.tif", recipe).table["area"].tolist() == areas


def test_a_file_with_too_many_axes_can_still_be_analysed_as_a_layer(tmp_path):
    np.save(tmp_path / "a.npy", np.broadcast_to(GREY, (2, 2, 2, 2, *GREY.shape)))
    with pytest.raises(ValueError, match="more axes than time, channel, z, y and x"):
        cc.read(tmp_path / "a.npy")
    [layer] = ViewerModel().open(tmp_path / "a.npy")
    assert cc.analyze(layer, cc.Recipe(axes=(-2, -1))).table.n_rows == 48


def test_dark_objects_in_a_mask(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", ~MASK * np.uint8(255))
    assert cc.analyze(tmp_path / "a.tif", cc.Recipe(dark=True)).table == cc.analyze(MASK).table


@pytest.mark.parametrize("recipe", [None, cc.Recipe(threshold=1000)])
def test_wide_integers_are_not_always_labels(tmp_path, recipe):
    noise = np.random.default_rng(0).integers(0, 99, MASK.shape)
    tifffile.imwrite(tmp_path / "a.tif", (MASK * 5000 + noise).astype("u4"))
    for source in (tmp_path / "a.tif", ViewerModel().open(tmp_path / "a.tif")[0]):
        assert cc.analyze(source, recipe).table == cc.analyze(MASK).table


@pytest.mark.parametrize("width", [3, 4])
def test_a_narrow_stack_is_not_taken_for_colour(tmp_path, width):
    stack, path = GREY[..., None] * (np.arange(width) != 1).astype("u1"), tmp_path / "narrow.tif"
    table = analysed(path, tiff(stack, photometric="minisblack"))
    assert table.drop(columns="file").equals(cc.analyze(stack).table.to_pandas())
    viewer = ViewerModel()
    assert cc.analyze(viewer.open(path)[0]).table == cc.analyze(stack).table
    cc.analyze(viewer.open(path, plugin="napari", rgb=False)[0], viewer=viewer)
    assert viewer.layers[-2].data.shape == stack.shape


@pytest.mark.parametrize("value", [0, 7, np.nan])
def test_a_constant_image_has_no_objects(tmp_path, value):
    table = analysed(tmp_path / "flat.tif", tiff(np.full((40, 50), value, "f4")))
    assert (len(table), "area" in table) == (0, True)


def test_objects_that_are_only_in_the_transparency(tmp_path, capsys):
    black = np.dstack([0 * GREY] * 3 + [MASK * np.uint8(255)])
    assert analysed(tmp_path / "cut out.png", picture(black)) is None
    assert "only in its transparency" in capsys.readouterr().err
