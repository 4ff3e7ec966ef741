import numpy as np
import pandas as pd
import pytest
import tifffile

import napari_cc as cc
from napari_cc.analysis.files.export import replacing, write_image, write_table
from napari_cc.analysis.source import Source


def test_a_table_keeps_every_digit(tmp_path):
    table = cc.measure([[2**60 + 1, 0, 3], [3, 3, 3]])
    write_table(table.to_pandas(), tmp_path / "größe.csv")
    read = pd.read_csv(tmp_path / "größe.csv")
    pd.testing.assert_frame_equal(read, table.to_pandas(), check_exact=True)


def test_labels_three_wide_are_not_saved_as_colour(tmp_path):
    labels = np.arange(18, dtype=np.int32).reshape(3, 2, 3)
    write_image(Source(labels), tmp_path / "a.tif")
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        assert "S" not in file.series[0].axes
        np.testing.assert_array_equal(file.asarray(), labels, strict=True)


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    def fail_half_way():
        with replacing(tmp_path / "a.csv") as draft:
            draft.write_text("half")
            raise OSError(28, "No space left on device")

    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(OSError, match=r"Cannot write .*a\.csv: No space left"):
        fail_half_way()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.csv", "old")]
