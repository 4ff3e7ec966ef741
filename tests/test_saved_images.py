"""Images as people save them give the result of clean data, or a message that names the cause."""

import numpy as np
import pandas as pd
import pytest
import tifffile
from napari.components import ViewerModel
from PIL import Image

import napari_cc as cc
from napari_cc import command

MASK = np.zeros((40, 50), bool)
MASK[3:9, 4:20] = MASK[20:31, 30:36] = MASK[33, 10] = True
GREY = np.where(MASK, 200, 20).astype("u1")
COLUMNS = ["area", "centroid-0", "centroid-1"]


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


def test_what_is_made_from_a_movie_knows_its_time_axis(tmp_path):
    hyperstack(np.stack([GREY, GREY]), "TYX")(tmp_path / "movie.tif")
    viewer = ViewerModel()
    cc.analyze(viewer.open(tmp_path / "movie.tif", plugin="napari")[0], viewer=viewer)
    assert viewer.layers["movie labels"].axis_labels == ("time", "y", "x")


@pytest.mark.parametrize("shape", [(1, 40, 50), (40, 50, 1), (1, 1, 40, 50)])
def test_singleton_axes(shape):
    table = cc.analyze(GREY.reshape(shape), cc.Recipe(axes=range(len(shape))[-3:])).table
    assert table["area"].tolist() == [96, 66, 1]


@pytest.mark.parametrize("width", [3, 4])
def test_a_narrow_stack_is_not_taken_for_colour(tmp_path, width):
    stack, path = GREY[..., None] * (np.arange(width) != 1).astype("u1"), tmp_path / "narrow.tif"
    table = analysed(path, tiff(stack, photometric="minisblack"))
    assert table.drop(columns="file").equals(cc.analyze(stack).table.to_pandas())
    viewer = ViewerModel()
    with pytest.raises(ValueError, match=f"holds a stack that is {width} pixels wide"):
        cc.analyze(viewer.open(path, plugin="napari")[0])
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
