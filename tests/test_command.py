import subprocess
import sys

import pandas as pd
import pytest
import skimage
import tifffile

import napari_cc as cc
from napari_cc import command


def exactly(column):
    return column if column.name == "file" else column.map(float)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_it_writes_files_and_says_where(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    assert command.main([]) == 0
    folder = tmp_path / "napari-cc-results"
    labels, table = folder / "galaxies-labels.tif", folder / "objects.csv"
    said = capsys.readouterr().out
    assert str(labels) in said
    assert str(table) in said
    expected = cc.measure(tifffile.imread(labels))
    assert expected.n_rows > 1000
    pd.testing.assert_frame_equal(pd.read_csv(table).drop(columns="file"), expected.to_pandas())


def test_earlier_results_are_kept(tmp_path):
    (tmp_path / "objects.csv").write_text("mine")
    assert command.main(["--out", str(tmp_path)]) == 0
    assert (tmp_path / "objects.csv").read_text() == "mine"
    assert (tmp_path / "objects-2.csv").exists()


def test_a_batch_with_bad_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    coins, names = (
        skimage.data.coins(),
        ["=Zellkern ü.tif", "bad.tif", "gone.tif", "b/=Zellkern ü.tif"],
    )
    (tmp_path / "b").mkdir()
    tifffile.imwrite(names[0], coins)
    (tmp_path / names[1]).write_text("no image")
    tifffile.imwrite(names[3], coins[:100])
    recipe = cc.Recipe(smoothing=2, spacing=0.5, unit="um", ranges={"area_um2": (9, None)})
    recipe.save("r.json")
    program = [sys.executable, "-c", "from napari_cc.command import main; exit(main())"]
    options = ["--recipe", "r.json", "--out", "out"]
    run = subprocess.run([*program, *names, *options], capture_output=True, text=True)
    errors = run.stderr
    assert run.returncode == 1
    assert "4/4" in errors
    assert "bad.tif: napari cannot read it" in errors
    assert "gone.tif: " in errors
    table = pd.read_csv("out/objects.csv", dtype=str).apply(exactly)
    for name, image in [("'" + names[0], coins), (names[3], coins[:100])]:
        assert cc.analyze(image, recipe).table == dict(
            table[table.file == name].drop(columns="file")
        )
    assert pd.read_csv("out/objects-summary.csv").failed.eq(True).tolist() == [
        False,
        True,
        True,
        False,
    ]
    assert len(list((tmp_path / "out").glob("*-labels.tif"))) == 2
    assert cc.Recipe.load("out/objects-recipe.json") == recipe


def test_a_bad_recipe_stops_it_at_once(tmp_path, capsys):
    (tmp_path / "r.json").write_text('{"version": 2}')
    assert command.main(["--recipe", str(tmp_path / "r.json"), "--out", str(tmp_path / "out")]) == 1
    assert "Update napari-cc" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_folder_that_cannot_be_made(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert command.main(["--out", str(tmp_path / "file" / "out")]) == 1
    assert "file" in capsys.readouterr().err
