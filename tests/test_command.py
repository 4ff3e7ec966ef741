import sys

import pandas as pd
import pytest
import tifffile

import napari_cc as cc
from napari_cc import command


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_it_writes_files_and_says_where(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    assert command.main([]) == 0
    labels, table = sorted((tmp_path / "napari-cc-results").iterdir())
    said = capsys.readouterr().out
    assert str(labels) in said
    assert str(table) in said
    expected = cc.measure(tifffile.imread(labels))
    assert expected.n_rows > 1000
    pd.testing.assert_frame_equal(pd.read_csv(table), expected.to_pandas())


def test_earlier_results_are_kept(tmp_path):
    (tmp_path / "galaxies-table.csv").write_text("mine")
    assert command.main(["--out", str(tmp_path)]) == 0
    assert (tmp_path / "galaxies-table.csv").read_text() == "mine"
    assert (tmp_path / "galaxies-2-table.csv").exists()


def test_a_folder_that_cannot_be_made(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert command.main(["--out", str(tmp_path / "file" / "out")]) == 1
    assert "file" in capsys.readouterr().err
