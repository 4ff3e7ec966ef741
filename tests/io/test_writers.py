import numpy as np
import pandas as pd
import pytest
import tifffile

import napari_cc as cc
from napari_cc.analysis.export import write_labels
from napari_cc.io import tiff_writer
from napari_cc.io.atomic import replacing
from napari_cc.io.names import file_stem
from napari_cc.io.table_writer import write_table
from napari_cc.io.tiff_writer import write_tiff


def test_a_table_keeps_every_digit(tmp_path):
    table = cc.measure([[2**60 + 1, 0, 3], [3, 3, 3]])
    write_table(table.to_pandas(), tmp_path / "größe.csv")
    read = pd.read_csv(tmp_path / "größe.csv")
    pd.testing.assert_frame_equal(read, table.to_pandas(), check_exact=True)


def test_labels_three_wide_are_not_saved_as_colour(tmp_path):
    labels = np.arange(18, dtype=np.int32).reshape(3, 2, 3)
    write_tiff(labels, tmp_path / "a.tif", "ZYX", {}, None)
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        assert "S" not in file.series[0].axes
        np.testing.assert_array_equal(file.asarray(), labels, strict=True)


MASK = np.random.default_rng(0).random((2, 3, 6, 7)) > 0.7


@pytest.mark.parametrize(
    ("mask", "settings", "axes", "spacing", "unit"),
    [
        (MASK[0], {"spacing": (2, 0.3, 1 / 3), "unit": "um"}, "ZYX", (2, 0.3, 1 / 3), "µm"),
        (MASK[0], {"spacing": (50, 4, 4), "unit": "nm"}, "ZYX", (0.05, 0.004, 0.004), "µm"),
        (MASK[0], {"axes": (1, 2), "spacing": 12.5, "unit": "mm"}, "TYX", (12.5, 12.5), "mm"),
        (MASK, {"axes": (1, 2, 3), "spacing": 7, "unit": "µm"}, "TZYX", (7, 7, 7), "µm"),
        (MASK[0, 0], {"spacing": 1 / 300, "unit": "inch"}, "YX", (254 / 3, 254 / 3), "µm"),
        (MASK[0, 0], {"spacing": 1, "unit": "px"}, "YX", None, None),
        (MASK[0], {}, "ZYX", None, None),
    ],
)
def test_labels_come_back_as_they_were(tmp_path, mask, settings, axes, spacing, unit):
    result = cc.analyze(mask, cc.Recipe(connectivity=1, **settings))
    image = cc.read(write_labels(result, tmp_path / "a.tif"))
    assert (image.axes, image.unit, image.kind) == (axes, unit, "labels")
    assert image.spacing == (spacing and pytest.approx(spacing, rel=1e-13))
    np.testing.assert_array_equal(image.data, result.labels, strict=True)


def test_what_imagej_reads_of_a_volume(tmp_path):
    write_tiff(MASK, tmp_path / "a.tif", "CZYX", {"Z": 2, "Y": 0.5, "X": 0.25}, "um", labels=True)
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        notes = {"images": 6, "slices": 3, "channels": 2, "spacing": 2, "unit": "micron"}
        assert notes.items() <= file.imagej_metadata.items()
        assert (file.pages[0].resolution, file.is_bigtiff) == ((4, 2), False)
        np.testing.assert_array_equal(file.asarray(), MASK.swapaxes(0, 1))


@pytest.mark.parametrize(("largest", "dtype"), [(9, "i4"), (2**32 - 1, "u4"), (2**32, "i8")])
def test_wide_labels_are_narrowed_if_the_ids_fit(tmp_path, largest, dtype):
    labels = np.array([[0, 1], [2, largest]])
    write_tiff(labels, tmp_path / "a.tif", "YX", {}, None, labels=True)
    np.testing.assert_array_equal(
        cc.read(tmp_path / "a.tif").data, labels.astype(dtype), strict=True
    )


def test_a_large_stack_is_a_bigtiff(tmp_path, monkeypatch):
    monkeypatch.setattr(tiff_writer, "_MOST_CLASSIC_BYTES", 99)
    write_tiff(MASK, tmp_path / "a.tif", "TZYX", dict.fromkeys("ZYX", 2), "um", labels=True)
    assert (tmp_path / "a.tif").read_bytes()[2] == 43
    assert (cc.read(tmp_path / "a.tif").axes, cc.read(tmp_path / "a.tif").spacing) == (
        "TZYX",
        (2, 2, 2),
    )


def test_a_store_follows_the_specification(tmp_path):
    import ngff_zarr

    cc.write_ome_zarr(MASK, tmp_path / "a.zarr", scale=(1, 2, 0.5, 0.5), units="um", axes=(1, 2, 3))
    [image] = ngff_zarr.from_ome_zarr(str(tmp_path / "a.zarr")).images
    assert (image.scale["z"], image.axes_units["z"]) == (2, "micrometer")
    np.testing.assert_array_equal(image.data, MASK)
    cc.write_ome_zarr(MASK[0], tmp_path / "b.zarr", labels=False, units="px")
    ngff_zarr.from_ome_zarr(str(tmp_path / "b.zarr"), validate=True)
    assert cc.read(tmp_path / "b.zarr").spacing is None


def test_very_long_names_stay_distinct():
    stems = {file_stem(f"{'é' * 99} {well} {'é' * 99}") for well in ("A01", "B02")}
    assert [len(stem.encode()) <= 180 for stem in stems] == [True, True]


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    def fail_half_way():
        with replacing(tmp_path / "a.csv") as draft:
            draft.write_text("half")
            raise OSError(28, "No space left on device")

    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(OSError, match=r"Cannot write .*a\.csv: No space left"):
        fail_half_way()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.csv", "old")]
