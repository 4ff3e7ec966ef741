"""`cc.read` gives what a file holds and says, or a message that names the file and the cause."""

import json
import pickle
import struct
import sys
from pathlib import Path

import dask.array as da
import imagecodecs
import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

import napari_cc as cc
from napari_cc.io import reader

NOISE = np.random.default_rng(0).integers(100, 60_000, (2, 3, 4, 30, 40), dtype="u2")
PLANE, STACK = NOISE[0, 0, 0], NOISE[0].reshape(12, 30, 40)
IDS = np.zeros((30, 40), "u1")
IDS[2:8, 2:8], IDS[2:8, 8:14], IDS[20:25, 20:30] = 1, 2, 3


@pytest.fixture(params=["loaded", "lazy"])
def read(request, monkeypatch):
    """Also as a large file is read, and as it reaches a cluster's workers."""

    def read(path, **options):
        image = cc.read(path, **options)
        assert isinstance(image.data, da.Array) == (request.param == "lazy")
        pixels = np.asarray(pickle.loads(pickle.dumps(image.data)))
        assert np.array_equal(np.asarray(image.data[..., 1::2, -1]), pixels[..., 1::2, -1])
        return image, pixels

    if request.param == "lazy":
        monkeypatch.setattr(reader, "MOST_LOADED", 0)
    return read


@pytest.mark.filterwarnings("ignore:.*holds 6 scenes")
def test_real_files(outside_data, read):
    listed = json.loads((outside_data / "files/expected.json").read_text("utf-8"))
    images = [each for each in listed if each["kind"] != "rois"]
    assert len(images) >= 17
    for expected in images:
        image, pixels = read(outside_data / "files" / expected["file"])
        found = {
            "axes": image.axes,
            "shape": list(pixels.shape),
            "dtype": pixels.dtype.name,
            "spacing": image.spacing and pytest.approx(list(image.spacing), rel=1e-8),
            "unit": image.unit,
            "channels": image.channels and list(image.channels),
            "kind": image.kind,
        }
        assert expected | found == expected
        if expected["objects"]:
            assert len(np.unique(cc.analyze(image).table["label"])) == expected["objects"]


def test_zeiss_and_nikon_pixels_are_their_libraries(outside_data, read):
    import czifile
    import nd2

    for name, library in [("0T-4C-5Z.czi", czifile), ("example-zstack.nd2", nd2)]:
        path = outside_data / "files" / name
        np.testing.assert_array_equal(read(path)[1], library.imread(path))


def imagej(axes, resolution=(2, 4), **notes):
    return {"imagej": True, "resolution": resolution, "metadata": {"axes": axes, **notes}}


def ome(axes, **notes):
    return {"ome": True, "photometric": "minisblack", "metadata": {"axes": axes, **notes}}


PLANAR = {"photometric": "rgb", "planarconfig": "separate"}
OME_SIZES = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25}


@pytest.mark.parametrize(
    ("pixels", "options", "axes", "spacing", "unit"),
    [
        (PLANE, imagej("YX", unit="micron"), "YX", (0.25, 0.5), "µm"),
        (PLANE, imagej("YX", unit="nm"), "YX", (0.25, 0.5), "nm"),
        (PLANE, imagej("YX", unit="um", yunit="mm"), "YX", (250, 0.5), "µm"),
        (STACK, imagej("ZYX", unit="um", spacing=2), "ZYX", (2, 0.25, 0.5), "µm"),
        (STACK, imagej("ZYX", unit="um"), "ZYX", (1, 0.25, 0.5), "µm"),
        (STACK, imagej("TYX", unit="µm", spacing=2), "TYX", (0.25, 0.5), "µm"),
        (NOISE, imagej("TZCYX"), "TZCYX", None, None),
        (PLANE, imagej("YX", unit="px"), "YX", None, None),
        (PLANE, imagej("YX", unit="pixel"), "YX", None, None),
        (PLANE, imagej("YX", (300, 300), unit="inch"), "YX", None, None),
        (NOISE, ome("TCZYX", **OME_SIZES, PhysicalSizeZ=3), "TCZYX", (3, 0.25, 0.5), "µm"),
        (STACK, ome("ZYX", **OME_SIZES), "ZYX", None, None),
        (PLANE, ome("YX") | {"resolution": (72, 72)}, "YX", None, None),
        (PLANE, imagej("YX", (2, 2), unit="inch"), "YX", (0.5, 0.5), "in"),
        (PLANE, {"metadata": {"unit": "um", "spacing": 0.5}}, "YX", None, None),
        (PLANE, {"resolution": (118, 118), "resolutionunit": "centimeter"}, "YX", None, None),
        (STACK, {"metadata": {"axes": "tyx"}}, "TYX", None, None),
        (STACK[..., :3].astype("i4"), {"photometric": "rgb"}, "YXS", None, None),
        (PLANE, {"resolution": (300, 300)}, "YX", None, None),
        (PLANE, {"resolution": (28.35, 28.35), "resolutionunit": "centimeter"}, "YX", None, None),
        (
            PLANE,
            {"resolution": (2e4, 4e4), "resolutionunit": "centimeter"},
            "YX",
            (0.25, 0.5),
            "µm",
        ),
        (PLANE, {"resolution": (50_800, 50_800)}, "YX", (0.5, 0.5), "µm"),
        (PLANE, {"compression": "lzw", "predictor": True}, "YX", None, None),
        (STACK, {"compression": "zstd", "tile": (16, 16), "byteorder": ">"}, "ZYX", None, None),
        (STACK, {"bigtiff": True, "metadata": None}, "ZYX", None, None),
        (PLANE[None], {}, "YX", None, None),
        (STACK[..., :3], {"photometric": "minisblack"}, "ZYX", None, None),
        (STACK[..., :3], {"photometric": "rgb"}, "YXS", None, None),
        (STACK[:3].astype("i4"), PLANAR, "ZYX", None, None),
    ],
)
def test_tiff(tmp_path, read, pixels, options, axes, spacing, unit):
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
    image, found = read(tmp_path / "a.tif")
    assert (image.axes, image.spacing, image.unit) == (axes, spacing, unit)
    np.testing.assert_array_equal(found, pixels.squeeze(), strict=True)


def test_colour_planes_come_last(tmp_path, read):
    tifffile.imwrite(tmp_path / "a.tif", NOISE[:, :, 0], **PLANAR)
    image, pixels = read(tmp_path / "a.tif")
    assert image.axes == "ZYXS"
    np.testing.assert_array_equal(pixels, np.moveaxis(NOISE[:, :, 0], 1, -1))


def test_pages_that_were_appended(tmp_path, read):
    for plane in STACK[:5]:
        tifffile.imwrite(tmp_path / "a.tif", plane, append=True)
    image, pixels = read(tmp_path / "a.tif")
    assert (image.axes, len(image.scenes)) == ("ZYX", 1)
    np.testing.assert_array_equal(pixels, STACK[:5])


def test_scenes(tmp_path, read):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        for name, plane in zip("ABB", STACK, strict=False):
            file.write(plane, metadata={"Name": name})
    for function in (cc.read, cc.analyze):
        with pytest.warns(UserWarning, match="a.ome.tif holds 3 scenes") as heard:
            function(tmp_path / "a.ome.tif")
        assert heard[0].filename == __file__
    image, pixels = read(tmp_path / "a.ome.tif", scene=1)
    assert image.scenes == ("A", "B #2", "B #3")
    np.testing.assert_array_equal(pixels, STACK[1])
    np.testing.assert_array_equal(read(tmp_path / "a.ome.tif", scene="B #3")[1], STACK[2])
    with pytest.raises(ValueError, match="scene must be from 0 to 2, or a name such as 'A', got 3"):
        cc.read(tmp_path / "a.ome.tif", scene=3)


def test_a_thumbnail_is_no_scene(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(PLANE, metadata=None)
        file.write(PLANE[:7, :9], subfiletype=1, metadata=None)
    assert len(cc.read(tmp_path / "a.tif").scenes) == 1


@pytest.mark.parametrize(
    ("options", "channels"),
    [
        (ome("CYX", Channel={"Name": ["DAPI", "GFP"]}), ("DAPI", "GFP")),
        (ome("CYX", Channel={"Name": ["GFP", "GFP"]}), ("GFP #1", "GFP #2")),
        (ome("CYX"), None),
        (imagej("CYX", Labels=["DAPI", "GFP"]), ("DAPI", "GFP")),
        (imagej("CYX", Labels=["c:1/2 - a.czi", "c:2/2 - a.czi"]), None),
    ],
)
def test_channel_names(tmp_path, options, channels):
    tifffile.imwrite(tmp_path / "a.tif", STACK[:2], **options)
    assert cc.read(tmp_path / "a.tif").channels == channels


@pytest.mark.parametrize(("samples", "axes"), [(1, "YX"), (2, "YX"), (3, "YXS"), (4, "YXS")])
def test_a_png_keeps_16_bits(tmp_path, samples, axes):
    pixels = np.dstack(STACK[:samples]).squeeze()
    imagecodecs.imwrite(tmp_path / "a.png", pixels)
    image = cc.read(tmp_path / "a.png")
    assert image.axes == axes
    np.testing.assert_array_equal(image.data, PLANE if samples < 3 else pixels, strict=True)


def test_imagejs_signed_pixels(tmp_path, read):
    tifffile.imwrite(tmp_path / "a.tif", STACK, **imagej("ZYX", cf=0, c0=-32768.0, c1=1.0))
    expected = (STACK.astype(int) - 32768).astype("i2")
    np.testing.assert_array_equal(read(tmp_path / "a.tif")[1], expected, strict=True)


@pytest.mark.parametrize("most", [4095, 65535])
def test_a_pgm_is_not_stretched(tmp_path, most):
    pixels = PLANE % (most + 1) if most < 65535 else PLANE
    (tmp_path / "a.pgm").write_bytes(b"P5 40 30 %d\n" % most + pixels.astype(">u2").tobytes())
    np.testing.assert_array_equal(cc.read(tmp_path / "a.pgm").data, pixels, strict=True)


def test_planes_do_not_say_how_far_apart_they_are(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PLANE, **imagej("YX", unit="um"))
    assert reader.read_stack([tmp_path / "a.tif"] * 2).spacing is None


def test_planes_whose_pixel_sizes_differ_only_in_the_unit_are_not_stacked(tmp_path):
    for unit in ("um", "nm"):
        tifffile.imwrite(tmp_path / f"{unit}.tif", PLANE, **imagej("YX", unit=unit))
    with pytest.raises(ValueError, match="Cannot stack"):
        reader.read_stack([tmp_path / "um.tif", tmp_path / "nm.tif"])


def test_arrays_in_a_group_are_scenes_unless_they_are_levels(tmp_path):
    for folder, names, scenes in [("a", ("cell1", "cell2"), 2), ("b", "01", 1)]:
        group = zarr.create_group(tmp_path / folder)
        group[names[0]], group[names[1]] = PLANE, PLANE[::2, ::2]
        assert len(cc.read(tmp_path / folder, scene=0).scenes) == scenes


def test_a_ppm_is_not_cut_to_8_bits(tmp_path):
    (tmp_path / "a.ppm").write_bytes(b"P6 40 30 65535\n" + STACK[:3].tobytes())
    with pytest.raises(ValueError, match="would be cut to 8 bits"):
        cc.read(tmp_path / "a.ppm")


@pytest.mark.parametrize("name", ["a.png", "a.gif", "a.bmp"])
@pytest.mark.parametrize("palette", [[0, 0, 0, 255, 0, 0, 0, 9, 0, 0, 0, 99], [*range(255, 0, -5)]])
def test_a_palette_of_ids(tmp_path, name, palette):
    picture = Image.fromarray(IDS)
    picture.putpalette(palette)
    picture.save(tmp_path / name, optimize=False)
    image = cc.read(tmp_path / name)
    assert (image.kind, image.data.tolist()) == ("labels", IDS.tolist())


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_photograph_with_a_palette_is_its_colours(tmp_path, name):
    picture = Image.fromarray(np.dstack(STACK[:3] >> 8).astype("u1")).quantize(16)
    picture.save(tmp_path / name)
    np.testing.assert_array_equal(cc.read(tmp_path / name).data, picture.convert("RGB"))


def lif(path, pixels):
    """Of (mosaic tile, z, channel, y, x), with pixels of 0.5 µm and planes 2 µm apart."""
    m, z, c, y, x = zip(pixels.shape, pixels.strides, strict=True)
    channels = "".join(
        f'<ChannelDescription DataType="0" ChannelTag="0" Resolution="16" Min="0" Max="65535" '
        f'NameOfMeasuredQuantity="" Unit="" LUTName="Red" IsLUTInverted="0" '
        f'BytesInc="{n * c[1]}" BitInc="0"><ChannelProperty><Key>DyeName</Key>'
        f"<Value>dye {n}</Value></ChannelProperty></ChannelDescription>"
        for n in range(c[0])
    )
    dimensions = "".join(
        f'<DimensionDescription DimID="{number}" NumberOfElements="{length}" Origin="0" '
        f'Length="{(length - 1) * step}" Unit="m" BytesInc="{stride}" BitInc="0"/>'
        for number, (length, stride), step in [(1, x, 5e-7), (2, y, 5e-7), (3, z, 2e-6), (10, m, 1)]
    )
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="project"><Children>'
        f'<Element Name="tiles"><Data><Image><ImageDescription><Channels>{channels}</Channels>'
        f"<Dimensions>{dimensions}</Dimensions></ImageDescription></Image></Data>"
        f'<Memory Size="{pixels.nbytes}" MemoryBlockID="M1"/></Element>'
        "</Children></Element></LMSDataContainerHeader>"
    )
    head = struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml)) + xml.encode("utf-16-le")
    block = struct.pack("<IIBQBI", 0x70, 18, 0x2A, pixels.nbytes, 0x2A, 2) + "M1".encode(
        "utf-16-le"
    )
    path.write_bytes(head + block + pixels.tobytes())


def test_leica(tmp_path, read):
    lif(tmp_path / "a.lif", NOISE)
    image, pixels = read(tmp_path / "a.lif", scene=1)
    assert (image.scenes, image.axes) == (("tiles #1", "tiles #2"), "ZCYX")
    assert (image.spacing, image.unit, image.channels[3]) == ((2, 0.5, 0.5), "µm", "dye 3")
    np.testing.assert_array_equal(pixels, NOISE[1])


def store(path, pixels, names, scale, unit, version="0.5", **more):
    """As another library writes it."""
    import ngff_zarr

    units = unit and {name: unit for name in names if name in "zyx"}
    scale = {name: step for name, step in zip(names, scale, strict=True) if name in "zyx"}
    image = ngff_zarr.to_ngff_image(pixels, list(names), scale, axes_units=units)
    ngff_zarr.to_ome_zarr(str(path), ngff_zarr.to_multiscales(image, []), version)
    group = zarr.open_group(path, use_consolidated=False)
    group.attrs.update(more if version == "0.4" else {"ome": group.attrs["ome"] | more})


@pytest.mark.parametrize("version", ["0.4", "0.5"])
@pytest.mark.parametrize("label_unit", ["micrometer", None])
def test_ome_zarr_with_labels(tmp_path, read, version, label_unit):
    root, zarr_format = tmp_path / "a.ome.zarr", 2 + (version == "0.5")
    window = {"min": 0, "max": 1, "start": 0, "end": 1}
    omero = {"channels": [{"label": name, "color": "FFFFFF", "window": window} for name in "ab"]}
    sizes = (1, 1, 9, 0.5, 0.25)
    store(root, NOISE[None, :, :1, 0], "tczyx", sizes, "micrometer", version, omero=omero)
    zarr.create_group(root / "labels", zarr_format=zarr_format)
    store(
        root / "labels/cells", IDS, "yx", sizes[-2:] if label_unit else (1, 1), label_unit, version
    )
    image, pixels = read(root)
    assert (image.axes, image.spacing, image.channels) == ("CYX", (0.5, 0.25), ("a", "b"))
    np.testing.assert_array_equal(pixels, NOISE[:, 0, 0])
    for inside in ("labels", "labels/cells"):
        image, pixels = read(root / inside)
        assert (image.kind, image.spacing, image.unit) == ("labels", (0.5, 0.25), "µm")
        assert cc.analyze(image).table["area_um2"].tolist() == [4.5, 4.5, 6.25]


def test_a_plate_and_an_overall_scale(tmp_path, read):
    for row in ("", "A", "A/2", "A/10"):
        zarr.create_group(tmp_path / "plate.zarr" / row)
    for well, plane in [("A/2/0", STACK[0]), ("A/10/0", STACK[1])]:
        cc.write_ome_zarr(plane, tmp_path / "plate.zarr" / well, labels=False, scale=2, units="nm")
    group = zarr.open_group(tmp_path / "plate.zarr/A/10/0")
    notes = group.attrs["ome"]
    notes["multiscales"][0]["coordinateTransformations"] = [{"type": "scale", "scale": [3, 5]}]
    group.attrs["ome"] = notes
    image, pixels = read(tmp_path / "plate.zarr", scene=1)
    assert (image.scenes, image.spacing, image.unit) == (("A/2/0", "A/10/0"), (6, 10), "nm")
    np.testing.assert_array_equal(pixels, STACK[1])


def test_plain_arrays(tmp_path, read):
    zarr.save_array(tmp_path / "a.zarr", STACK)
    np.save(tmp_path / "a.npy", STACK)
    for name in ("a.zarr", "a.npy"):
        image, pixels = read(tmp_path / name)
        assert (image.axes, image.spacing) == ("ZYX", None)
        np.testing.assert_array_equal(pixels, STACK)


@pytest.mark.parametrize(
    ("name", "axes", "spacing", "unit"),
    [
        ("volume.tif", "ZYX", (2, 0.5, 0.25), "µm"),
        ("movie.tif", "TYX", (0.5, 0.25), "µm"),
        ("volumes.tif", "TZYX", (2, 0.5, 0.25), "nm"),
        ("px.tif", "YX", None, None),
        ("plain.tif", "ZYX", None, None),
        ("volume.ome.zarr", "ZYX", (2, 0.5, 0.25), "µm"),
        ("movie.ome.zarr", "TYX", None, None),
    ],
)
def test_labels_that_the_first_release_wrote(name, axes, spacing, unit):
    image = cc.read(Path(__file__).with_name("labels-0.1") / name)
    assert (image.axes, image.spacing, image.unit) == (axes, spacing, unit)
    assert image.kind == ("mask" if name == "px.tif" else "labels")
    np.testing.assert_array_equal(cc.analyze(image).labels, image.data)


def appended(path):
    for plane in STACK:
        tifffile.imwrite(path, plane, append=True)


WRITERS = {
    "plane.tif": lambda path: tifffile.imwrite(path, PLANE),
    "stack.tif": lambda path: tifffile.imwrite(path, STACK),
    "lzw.tif": lambda path: tifffile.imwrite(path, STACK, compression="lzw", metadata=None),
    "imagej.tif": lambda path: tifffile.imwrite(path, NOISE, imagej=True),
    "a.ome.tif": lambda path: tifffile.imwrite(path, STACK),
    "appended.tif": appended,
    "a.png": lambda path: imagecodecs.imwrite(path, PLANE),
    "rgb.png": lambda path: imagecodecs.imwrite(path, np.dstack(STACK[:3])),
    "a.jpg": lambda path: Image.fromarray(PLANE.astype("u1")).save(path),
    "a.lif": lambda path: lif(path, NOISE[:1]),
}


def assert_each_cut_is_refused(path, whole):
    for share in (0, 0.002, 0.1, 0.5, 0.7, 0.9, *[0.998] * (".ome" in path.name)):
        path.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(
            ValueError, match=f"Cannot read .*{path.name}: .*(cut short|empty|missing)"
        ):
            cc.read(path)


@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_file(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert cc.read(tmp_path / name).data.size >= PLANE.size
    assert_each_cut_is_refused(tmp_path / name, (tmp_path / name).read_bytes())


@pytest.mark.parametrize("name", ["example-zstack.nd2", "xyzc_16bit__spots.tif"])
def test_a_truncated_real_file(tmp_path, outside_data, name):
    assert_each_cut_is_refused(tmp_path / name, (outside_data / "files" / name).read_bytes())


def test_a_truncated_czi_is_refused_or_whole(tmp_path, outside_data):
    """It ends with attachments, which the image does not need."""
    path = outside_data / "files/0T-4C-5Z.czi"
    whole, image, outcomes = path.read_bytes(), cc.read(path), set()
    for share in np.linspace(0, 0.99, 23):
        (tmp_path / "a.czi").write_bytes(whole[: int(share * len(whole))])
        try:
            cut = cc.read(tmp_path / "a.czi")
            outcomes.add(np.array_equal(cut.data, image.data) and cut.spacing == image.spacing)
        except ValueError as error:
            outcomes.add("a.czi" in str(error))
    assert outcomes == {True}


def test_a_strip_that_is_too_short_is_not_padded(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PLANE, compression="packbits")
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        file.pages[0].tags["StripByteCounts"].overwrite(81)
    with pytest.raises(ValueError, match=r"a\.tif: it is (damaged|corrupt)"):
        cc.read(tmp_path / "a.tif")


def test_what_is_no_image(tmp_path, monkeypatch):
    for name in ("a.tif", "a.png", "a.czi", "a.nd2", "a.lif", "a.txt"):
        (tmp_path / name).write_text("no image" * 99)
        with pytest.raises(ValueError, match=f"{name}: it is corrupt, cut short or of another"):
            cc.read(tmp_path / name)
    with pytest.raises(FileNotFoundError, match=r"gone\.tif"):
        cc.read(tmp_path / "gone.tif")
    with pytest.raises(ValueError, match="it is a folder"):
        cc.read(tmp_path)
    with pytest.raises(TypeError, match="path must be text or a Path"):
        cc.read(PLANE)
    monkeypatch.setitem(sys.modules, "nd2", None)
    with pytest.raises(ValueError, match=r"needs the package nd2.*\[formats\]"):
        cc.read(tmp_path / "a.nd2")
