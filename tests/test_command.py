import signal
import subprocess
import sys
import time

import numpy as np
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
    assert "Cannot read bad.tif: it is corrupt" in errors
    assert "Cannot read gone.tif: No such file" in errors
    assert errors.endswith("Failed (2):\n  bad.tif\n  gone.tif\n")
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


PLANE = np.pad(np.full((2, 4), 255, "u1"), ((3, 15), (6, 10)))


def run(*arguments):
    assert command.main(list(map(str, arguments))) == 0


def test_it_needs_neither_napari_nor_its_readers(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PLANE)
    program = "import sys; sys.modules['napari'] = sys.modules['npe2'] = None\n"
    program += "from napari_cc.command import main; exit(main())"
    subprocess.run([sys.executable, "-c", program, "a.tif", "--out", "."], cwd=tmp_path, check=True)
    assert pd.read_csv(tmp_path / "objects.csv")["area"].tolist() == [8]


def test_a_folder_is_its_images_unless_it_is_a_stack(tmp_path):
    folder = tmp_path / "planes"
    folder.mkdir()
    for number, pixels in [(10, 0 * PLANE), (2, PLANE), (1, PLANE)]:
        tifffile.imwrite(folder / f"z{number}.tif", pixels)
    for other in ("notes.txt", "._z1.tif"):
        (folder / other).write_text("no image")
    run(folder, "--out", tmp_path / "each")
    summary = pd.read_csv(tmp_path / "each/objects-summary.csv")
    assert summary["labels"].tolist() == [f"z{number}-labels.tif" for number in (1, 2, 10)]
    assert summary["count"].tolist() == [1, 1, 0]
    run(folder, "--stack", "--out", tmp_path / "stack")
    table = pd.read_csv(tmp_path / "stack/objects.csv")
    assert table[["area", "bbox-0", "bbox-3"]].values.tolist() == [[16, 0, 2]]
    run(*sorted(folder.glob("z*")), "--stack", "--out", tmp_path / "listed")
    assert pd.read_csv(tmp_path / "listed/objects.csv").equals(table)
    tifffile.imwrite(folder / "z3.tif", PLANE[1:])
    assert command.main([str(folder), "--stack", "--out", str(tmp_path / "uneven")]) == 1


@pytest.mark.parametrize("order", [1, -1])
def test_a_column_has_one_meaning(tmp_path, order):
    names = ["YX", "ZYX", "TYX", "CYX"][::order]
    for axes in names:
        pixels = PLANE if axes == "YX" else np.stack([0 * PLANE, PLANE])
        tifffile.imwrite(tmp_path / f"{axes}.tif", pixels, imagej=True, metadata={"axes": axes})
    run(*(tmp_path / f"{axes}.tif" for axes in names), "--out", tmp_path)
    table = pd.read_csv(tmp_path / "objects.csv")[::order].fillna(-1)
    in_plane = ["centroid-1", "centroid-2", "bbox-1", "bbox-2", "bbox-4", "bbox-5"]
    assert table[in_plane].values.tolist() == [[3.5, 7.5, 3, 6, 5, 10]] * 4
    assert table[["centroid-0", "frame-0", "frame-1"]].values.tolist() == [
        [-1, -1, -1],
        [1, -1, -1],
        [-1, 1, -1],
        [-1, -1, 1],
    ]


def test_a_second_run_does_not_count_our_own_labels(tmp_path):
    for name in ("a.tif", "theirs-labels.tif"):
        skimage.io.imsave(tmp_path / name, PLANE, check_contrast=False)
    for table, sources in [("objects", "*.*"), ("objects-2", "*.tif"), ("objects-3", None)]:
        run(*(sorted(tmp_path.glob(sources)) if sources else [tmp_path]), "--out", tmp_path)
        assert len(pd.read_csv(tmp_path / f"{table}.csv")) == 2
    run(tmp_path / "a-labels.tif", "--out", tmp_path)
    assert len(pd.read_csv(tmp_path / "objects-4.csv")) == 1


def test_an_image_that_is_spread_over_files_is_counted_once(tmp_path):
    planes = "".join(
        f'<TiffData FirstZ="{z}" PlaneCount="1">'
        f'<UUID FileName="{z}.ome.tif">urn:uuid:{z}</UUID></TiffData>'
        for z in range(3)
    )
    for z in range(3):
        xml = (
            f'<OME UUID="urn:uuid:{z}"><Image ID="Image:0">'
            '<Pixels DimensionOrder="XYZCT" Type="uint8" '
            f'SizeX="20" SizeY="20" SizeZ="3" SizeC="1" SizeT="1">{planes}</Pixels></Image></OME>'
        )
        tifffile.imwrite(tmp_path / f"{z}.ome.tif", PLANE, description=xml, metadata=None)
    run(tmp_path, "--out", tmp_path / "out")
    assert pd.read_csv(tmp_path / "out/objects.csv")["area"].tolist() == [24]


def test_each_file_can_be_matched_with_its_labels(tmp_path):
    long = "2026-03-01_experiment_with_a_very_long_and_careful_name_well"
    names = [f"{long}A01.tif", f"{long}B02.tif", "day1/a.tif", "day2/a.tif", "b.tif", "b.tiff"]
    for number, name in enumerate(names):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        tifffile.imwrite(tmp_path / name, np.roll(PLANE, number, 0))
    run(*(tmp_path / name for name in names), "--out", tmp_path / "out")
    written = pd.read_csv(tmp_path / "out/objects-summary.csv")["labels"].tolist()
    stems = [f"{long}A01", f"{long}B02", "day1-a", "day2-a", "b.tif", "b.tiff"]
    assert written == [f"{stem}-labels.tif" for stem in stems]
    for name, labels in zip(names, written, strict=True):
        assert np.array_equal(
            cc.read(tmp_path / "out" / labels).data * 255, cc.read(tmp_path / name).data
        )


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such signals")
@pytest.mark.parametrize(("name", "status"), [("SIGTERM", 143), ("SIGINT", 130), ("SIGKILL", -9)])
def test_finished_files_outlast_a_signal(tmp_path, name, status):
    for number in range(999):
        tifffile.imwrite(tmp_path / f"{number}.tif", PLANE)
    program = [sys.executable, "-c", "from napari_cc.command import main; exit(main())"]
    with subprocess.Popen([*program, ".", "--out", "out"], cwd=tmp_path) as process:
        while not (tmp_path / "out/5-labels.tif").exists() and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(getattr(signal, name))
    assert process.returncode == status
    finished = len(list(tmp_path.glob("out/*-labels.tif")))
    for table in ("objects.csv", "objects-summary.csv"):
        files = pd.read_csv(tmp_path / "out" / table)["file"].tolist()
        assert files == [f"{number}.tif" for number in range(len(files))]
        assert finished - (name == "SIGKILL") <= len(files) <= finished < 999


def test_a_bad_recipe_stops_it_at_once(tmp_path, capsys):
    (tmp_path / "r.json").write_text('{"version": 3}')
    assert command.main(["--recipe", str(tmp_path / "r.json"), "--out", str(tmp_path / "out")]) == 1
    assert "Update napari-cc" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_folder_that_cannot_be_made(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert command.main(["--out", str(tmp_path / "file" / "out")]) == 1
    assert "file" in capsys.readouterr().err
