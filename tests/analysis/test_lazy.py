from concurrent.futures import ThreadPoolExecutor

import dask
import dask.array as da
import numpy as np
import pytest
import skimage
import zarr
from ngff_zarr import from_ome_zarr

import napari_cc as cc
from napari_cc.analysis import splitting
from napari_cc.io import zarr_writer
from napari_cc_kernels import watching

COINS = skimage.data.coins()
HOLED = np.where(np.indices(COINS.shape).sum(0) < 40, np.nan, COINS).astype("f4")


@pytest.mark.parametrize(
    ("image", "settings"),
    [
        *((COINS, {"threshold": name}) for name in ("otsu", "li", "mean", "triangle", "sauvola")),
        (HOLED, {"smoothing": 2, "background": 30, "threshold": "triangle", "opening": 2}),
        (HOLED, {"threshold": "niblack", "dark": True, "closing": 1, "fill_holes": True}),
        (COINS, {"split": 1, "exclude_borders": (0, 1), "ranges": {"area": (50, None)}}),
        (COINS // 100, {"segmented": True, "opening": 1, "properties": ["perimeter"]}),
        (
            np.dstack([COINS, ~COINS]),
            {"channel_axis": 2, "channel": 1, "properties": "intensity_sum"},
        ),
    ],
)
def test_analyze_gives_the_in_memory_result(image, settings):
    recipe = cc.Recipe(**settings)
    lazy, expected = cc.analyze(da.from_array(image, 110), recipe), cc.analyze(image, recipe)
    assert (lazy.threshold, lazy.table) == (expected.threshold, expected.table)
    np.testing.assert_array_equal(lazy.labels.compute(), expected.labels)


def test_what_cannot_be_exact_is_refused(monkeypatch):
    with pytest.raises(ValueError, match="cannot be exact on chunks"):
        cc.analyze(da.from_array(HOLED / 3), cc.Recipe(threshold="li"))
    monkeypatch.setattr(splitting, "_MOST_IN_A_FRAME", 100)
    with pytest.raises(ValueError, match="splitting needs whole objects"):
        cc.analyze(da.from_array(COINS), cc.Recipe(split=1))


def test_ome_zarr_as_another_reader_sees_it(tmp_path, monkeypatch):
    monkeypatch.setattr(zarr_writer, "_COARSEST", 100)
    labels = cc.label(np.stack([COINS > 100, COINS > 150], axis=-1), axes=(0, 1))
    geometry = {"scale": (0.5, 0.25, 3), "translate": (1, 2, 0), "units": ("um", "um", "s")}
    cc.write_ome_zarr(da.from_array(labels, 77), tmp_path / "a.zarr", axes=(0, 1), **geometry)
    levels = [image.data for image in from_ome_zarr(str(tmp_path / "a.zarr")).images]
    assert "image-label" in zarr.open_group(tmp_path / "a.zarr").attrs["ome"]
    for level, stride in zip(levels, (1, 2, 4), strict=True):
        np.testing.assert_array_equal(level, np.moveaxis(labels, 2, 0)[:, ::stride, ::stride])
    [scales] = zarr.open_group(tmp_path / "a.zarr").attrs["ome"]["multiscales"]
    assert [axis["unit"] for axis in scales["axes"]] == ["second", "micrometer", "micrometer"]
    scale, translation = scales["datasets"][1]["coordinateTransformations"]
    assert (scale["scale"], translation["translation"]) == ([3, 1, 0.5], [0, 1, 2])


def test_a_failed_write_leaves_nothing_and_harms_nothing(tmp_path):
    def chunk(block_id):
        if block_id == (1, 0):
            raise KeyboardInterrupt
        return np.ones((1024, 9), int)

    with pytest.raises(KeyboardInterrupt):
        cc.write_ome_zarr(
            da.map_blocks(chunk, chunks=((1024,) * 2, (9,)), meta=np.ones((0, 0), int)),
            tmp_path / "a",
        )
    assert not (tmp_path / "a").exists()
    cc.write_ome_zarr(np.ones((2, 2), int), tmp_path / "a")
    with pytest.raises(FileExistsError):
        cc.write_ome_zarr(np.zeros((2, 2), int), tmp_path / "a")
    assert zarr.open_array(tmp_path / "a" / "0")[:].all()


@pytest.mark.parametrize(
    "options", [{"translate": (np.nan, 0)}, {"units": "umm"}, {"units": ["um"]}]
)
def test_bad_geometry_is_refused(tmp_path, options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must"):
        cc.write_ome_zarr(np.ones((2, 2), int), tmp_path / "a", **options)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("turn", range(5))
def test_an_interrupted_store_leaves_nothing(tmp_path, turn):
    def stop(done):
        if done > 0.2 + 0.1 * turn:
            raise KeyboardInterrupt

    noise = da.from_array(
        np.random.default_rng(0).integers(0, 999, (16, 1024, 1024), "i4"), (1, -1, -1)
    )
    with ThreadPoolExecutor(4) as pool, dask.config.set(pool=pool):
        with watching(stop), pytest.raises(KeyboardInterrupt):
            cc.write_ome_zarr(noise, tmp_path / "a.zarr", axes=(1, 2))
        assert not list(tmp_path.iterdir())
    assert not list(tmp_path.iterdir())
