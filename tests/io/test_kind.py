import dask.array as da
import numpy as np
import pytest
import skimage
import tifffile
from PIL import Image
from scipy import ndimage

from napari_cc.io.kind import judged_kind

RANDOM = np.random.default_rng(0)
COINS = skimage.data.coins()
MASK = ndimage.binary_opening(COINS > 120, iterations=3)
IDS = ndimage.label(MASK)[0]
RADIUS = np.hypot(*np.mgrid[-99:100, -99:100])


def squares(background, *values):
    image = np.full((20, 10 * len(values)), background, "u1")
    for place, value in enumerate(values):
        image[5:12, 10 * place : 10 * place + 6] = value
    return image


def sparse():
    image = np.zeros((3000, 5000), "u1")
    image[:20, :30] = squares(0, 1, 2, 3)
    return image


CASES = {
    "labels": {
        "uint8": IDS.astype("u1"),
        "floats": IDS.astype("f4"),
        "huge ids": IDS.astype("u8") * 2**50,
        "with no background": skimage.segmentation.expand_labels(IDS, 999),
        "superpixels": skimage.segmentation.slic(COINS, 300, 0.1, channel_axis=None),
        "single pixels": np.diag(np.arange(1, 9)).repeat(2, 0) * (np.arange(16) % 2)[:, None],
        "in one corner": sparse(),
        "a stray pixel": np.pad(np.array([[1, 1, 1, 2, 2, 2, 0, n] for n in (0, 0, 1)]), 2),
        "with -1 to ignore": np.where(np.indices(IDS.shape)[1] < 9, -1, IDS),
        "two touching": np.pad(np.array([[1, 1, 2, 2]] * 3), 2),
    },
    "mask": {"bool": MASK, "255": MASK * np.uint8(255), "float": MASK.astype("f4")},
    "intensity": {
        "photograph": COINS,
        "noisy uint32": RANDOM.integers(0, 2**31, (30, 30), "u4"),
        "masked photograph": COINS * MASK,
        "peaks alone": RANDOM.integers(0, 60_000, (99, 99)) * (RANDOM.random((99, 99)) < 0.05),
        "many shapes on grey": squares(20, *range(100, 220, 10)),
        "posterised": COINS // 64,
        "enlarged": COINS[:99, :99].repeat(8, 0).repeat(8, 1),
        "saturated": np.clip((COINS.astype(int) - 110) * 20, 0, 255),
        "photon counts": RANDOM.poisson(0.3, (99, 99)),
        "blurred mask": ndimage.gaussian_filter(MASK * np.uint8(255), 0.7),
        "one smooth spot": (40 * np.exp(-((RADIUS / 50) ** 2))).astype("u1"),
        "ramp": np.indices((40, 200))[1] // 4,
        "distance map": ndimage.distance_transform_edt(MASK).astype("u1"),
        "shapes on grey": squares(20, 150, 200),
        "shapes of equal brightness": squares(0, 200, 200, 150),
        "two greys": squares(20, 200, 200),
        "negative": -IDS,
        "fractions": IDS / 2,
        "constant": np.full((9, 9), 7),
        "blank": np.zeros((9, 9), int),
    },
}


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in CASES for name in CASES[kind]])
def test_kind(kind, name):
    pixels = CASES[kind][name]
    assert judged_kind(pixels, "YX") == kind
    assert judged_kind(da.from_array(pixels, chunks=700), "YX") == kind
    assert judged_kind(np.stack([pixels, pixels]), "TYX") == kind


def test_ids_that_start_again_in_each_plane():
    planes = [ndimage.label(np.roll(MASK, 40 * n, 0)[:256, :256])[0] for n in range(5)]
    assert judged_kind(np.stack(planes), "ZYX") == "labels"


def test_real_spots_on_a_zeroed_background(outside_data):
    spots = tifffile.imread(outside_data / "files/xyz_16bit__spots.tif")
    for least in (8000, 15_000, 30_000):
        assert judged_kind(spots * (spots > least), "ZYX") == "intensity"


def test_nuclei_and_their_outlines(outside_data):
    paths = sorted((outside_data / "annotated").glob("dsb-fluo*.png"))
    assert len(paths) == 180
    for path in paths:
        pixels = np.array(Image.open(path))
        outlines = "labels" if pixels.max() > 1 else "mask"
        assert judged_kind(pixels, "YX") == (outlines if "labels" in path.name else "intensity"), (
            path
        )
