import itertools

import numpy as np
import pytest
import skimage
import tifffile
from scipy import ndimage

import napari_cc as cc
from napari_cc.analysis.memo import Memo
from napari_cc.analysis.pipeline import Analysis
from napari_cc.analysis.recipe import SETTINGS, Step
from napari_cc.analysis.source import Source
from napari_cc.analysis.steps import finish
from tests import oracles

COINS = skimage.data.coins()


def test_default_recipe_is_otsu_and_full_connectivity():
    image = skimage.data.coins()
    result = cc.analyze(image)
    assert result.threshold == skimage.filters.threshold_otsu(image)
    np.testing.assert_array_equal(result.labels, oracles.label(image > result.threshold))
    assert oracles.as_lists(result.table) == oracles.measure(result.labels)


def test_every_setting_is_used():
    image = np.random.default_rng(0).integers(0, 10, (9, 3, 9))
    result = cc.analyze(image, cc.Recipe(threshold=5, connectivity=4, axes=[-1, 0], device="cpu"))
    np.testing.assert_array_equal(result.labels, oracles.label(image > 5, 1, axes=(0, 2)))
    assert result.axes == (0, 2)


def test_a_single_analysis_runs_each_step_once_and_keeps_no_spent_image():
    recipe = cc.Recipe(smoothing=1, background=30, opening=1, fill_holes=True)
    analysis = Analysis(Source(COINS), recipe)
    steps = [progress.step for progress in analysis.result()]
    assert [step for step, _ in itertools.groupby(steps)] == list(dict.fromkeys(steps))
    assert set(analysis.memo._kept) == {Step.HISTOGRAM, Step.LEVEL, Step.LABELS, Step.FOUND}


def test_a_mask_is_not_thresholded():
    result = cc.analyze(np.ones((2, 2), bool), cc.Recipe(threshold=9))
    assert (result.threshold, result.table["area"].tolist()) == (None, [4])


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"threshold": "otzu"}, ValueError, "one of 'otsu', 'li', .* got 'otzu'"),
        ({"threshold": np.nan}, ValueError, "threshold must be"),
        ({"threshold": None}, TypeError, "threshold must be"),
        ({"connectivity": 5}, ValueError, "connectivity must be"),
        ({"axes": "zyx"}, TypeError, "axes must be"),
        ({"smoothing": -1}, ValueError, "smoothing must be from 0 to 1000"),
        ({"fill_holes": "yes"}, TypeError, "fill_holes must be True or False"),
        ({"ranges": {"area": (9, 1)}}, ValueError, "low end first"),
        ({"ranges": {"area": ("1", 9)}}, TypeError, "must be a finite number"),
        ({"properties": ["size"]}, ValueError, "each of properties"),
        ({"unit": "um"}, ValueError, "unit needs a spacing"),
        ({"device": "gpu"}, ValueError, "device must be"),
    ],
)
def test_bad_recipes(settings, error, message):
    with pytest.raises(error, match=message):
        cc.Recipe(**settings)


def test_arguments_of_the_wrong_kind():
    with pytest.raises(TypeError, match="recipe must be a Recipe"):
        cc.analyze(np.eye(2), {"threshold": 1})
    with pytest.raises(TypeError, match="viewer must be"):
        cc.analyze(np.eye(2), viewer="napari")


def test_an_image_too_large_is_refused_before_it_is_read():
    with pytest.raises(cc.TooLargeError):
        cc.analyze(np.broadcast_to(np.uint8(1), (10**6, 10**6)))


def test_the_steps_equal_those_of_scipy_and_scikit_image():
    recipe = cc.Recipe(smoothing=1.5, background=40, opening=2, closing=1, fill_holes=True)
    disk = skimage.morphology.disk
    grey = ndimage.gaussian_filter(COINS.astype("f4"), 1.5)
    grey = grey - skimage.morphology.opening(grey, disk(40), mode="ignore")
    mask = grey > skimage.filters.threshold_otsu(grey)
    mask = skimage.morphology.opening(mask, disk(2), mode="ignore")
    mask = ndimage.binary_fill_holes(skimage.morphology.closing(mask, disk(1), mode="ignore"))
    np.testing.assert_array_equal(cc.analyze(COINS, recipe).labels, oracles.label(mask))


@pytest.mark.parametrize("method", ["li", "yen", "triangle", "isodata", "mean"])
@pytest.mark.parametrize("dtype", ["u1", "i4", "f4"])
def test_automatic_thresholds(method, dtype):
    image = COINS.astype(dtype) if np.dtype(dtype).kind != "f" else COINS.astype(dtype) / 256
    level = getattr(skimage.filters, f"threshold_{method}")(image)
    labels = cc.analyze(image, cc.Recipe(threshold=method)).labels
    np.testing.assert_array_equal(labels > 0, image > level)


@pytest.mark.parametrize("threshold", ["otsu", "local_mean", "niblack", "sauvola"])
@pytest.mark.parametrize("background", [0, 30])
def test_dark_objects_are_bright_ones_inverted(threshold, background):
    recipe = cc.Recipe(threshold=threshold, background=background, offset=3)
    image = (COINS - 1.0) * (255 / 251) // 1  # from 0 to 255
    bright, dark = (
        cc.analyze(image.astype("u1"), recipe),
        cc.analyze(~image.astype("u1"), recipe.replace(dark=True)),
    )
    assert 0.2 < (bright.labels > 0).mean() < 0.5
    assert dark.table == bright.table


@pytest.mark.parametrize("settings", [{}, {"dark": True}, {"threshold": "sauvola", "dark": True}])
def test_a_constant_image_has_no_objects(settings):
    result = cc.analyze(np.zeros((9, 9)), cc.Recipe(smoothing=1, split=1, **settings))
    assert (result.table.n_rows, result.summary["count"].tolist()) == (0, [0])


def test_a_nan_border_does_not_spread():
    image = np.pad(np.pad(np.full((6, 6), 9.0), (0, 20)), 3, constant_values=np.nan)
    result = cc.analyze(image, cc.Recipe(smoothing=1, background=9, threshold=4))
    assert (result.table["bbox-0"].tolist(), result.table["bbox-2"].tolist()) == ([3], [9])


def test_splitting_cuts_necks_and_leaves_ellipses():
    z, y, x = np.ogrid[:60:3, :40, :90]
    balls = [np.sqrt((z - 30) ** 2 + (y - 20) ** 2 + (x - middle) ** 2) < 13 for middle in (15, 36)]
    egg = ((z - 30) / 22) ** 2 + ((y - 20) / 11) ** 2 + ((x - 70) / 11) ** 2 < 1
    mask, recipe = balls[0] | balls[1] | egg, cc.Recipe(split=1, spacing=(3, 1, 1))
    result = cc.analyze(mask, recipe)
    assert sorted(result.table["centroid-2"].round()) == [15, 36, 70]
    np.testing.assert_array_equal(result.labels > 0, mask)


def test_one_channel_is_segmented_and_all_are_measured():
    movie = np.stack([[COINS // 2, COINS], [COINS[::-1] // 2, COINS[::-1]]])  # t, c, y, x
    recipe = cc.Recipe(axes=(2, 3), channel_axis=1, channel=1, properties=["intensity_max"])
    result = cc.analyze(movie, recipe, intensity={"plane": COINS})
    np.testing.assert_array_equal(result.labels, cc.label(movie[:, 1] > 107, axes=(1, 2)))
    assert (result.table["intensity_max-0"] == result.table["intensity_max-1"] // 2).all()
    assert result.table["intensity_max-plane"][0] == result.table["intensity_max-1"][0]


def test_filters_and_the_summary():
    movie = np.zeros((3, 4, 9), bool)
    movie[0, 1, 1:4] = movie[0, 0, 6] = movie[2, 1:3, 1:3] = movie[2, 1:3, 8] = movie[2, 1, 5] = (
        True
    )
    recipe = cc.Recipe(axes=(1, 2), spacing=2, unit="nm")
    for settings, kept in [
        ({"exclude_borders": (1, 2)}, [2, 3, 4]),
        ({"exclude_borders": -1}, [1, 2, 3, 4]),
        ({"ranges": {"area_nm2": (8, 12)}}, [2, 5]),
        ({"deleted": [1, (4, 2)], "ranges": {"area": (None, 3)}}, [2, 5]),
    ]:
        result = cc.analyze(movie, recipe.replace(**settings))
        assert result.table["label"].tolist() == kept
        assert cc.measure(result.labels, axes=(1, 2), spacing=2, unit="nm") == result.table
    summary = result.summary
    assert (summary["count"].tolist(), summary["total_area_nm2"].tolist()) == (
        [1, 0, 1],
        [12, 0, 8],
    )
    np.testing.assert_equal(summary["mean_area"], [3, np.nan, 2])
    np.testing.assert_equal(summary["area_fraction"], [3 / 36, 0, 2 / 36])
    with pytest.raises(ValueError, match="among the spatial axes"):
        cc.analyze(movie, recipe.replace(exclude_borders=[0]))
    with pytest.raises(ValueError, match="ranges has 'size', but the columns are label"):
        cc.analyze(movie, recipe.replace(ranges={"size": (1, 2)}))


def test_deletions_do_not_carry_over_to_another_image():
    recipe = cc.Recipe(deleted=[1], deleted_from=cc.analyze(COINS).fingerprint)
    assert cc.analyze(COINS, recipe).table["label"][0] == 2
    with pytest.raises(ValueError, match="picked in another image"):
        cc.analyze(COINS[1:], recipe)


def test_a_changed_setting_reruns_only_the_steps_after_it():
    memo, image, recipe = Memo(), COINS.copy(), cc.Recipe(smoothing=1, fill_holes=True)

    def steps(**settings):
        analysis = Analysis(Source(image), recipe.replace(**settings), memo=memo)
        return [*dict.fromkeys(progress.step.split()[0] for progress in analysis.result())][1:]

    everything = ["Smoothing", "Counting", "Thresholding", "Filling", "Labelling", "Measuring"]
    assert steps() == [*everything, "Filtering"]
    assert steps(threshold=90) == [*everything[2:], "Filtering"]
    assert steps(threshold=90, properties=["extent"]) == ["Measuring", "Filtering"]
    assert steps(threshold=90, properties=["extent"], exclude_borders=[0]) == ["Filtering"]
    image[0, 0] += 1
    assert steps()[0] == "Smoothing"


@pytest.mark.parametrize("names", [None, ("DAPI", "GFP")])
def test_a_rerun_measures_a_changed_channel_again(names):
    memo, other = Memo(), np.full_like(COINS, 7)
    source = Source(COINS, split=(COINS, other), channels=names)
    recipe = cc.Recipe(channel=0, properties=["intensity_max"])
    finish(Analysis(source, recipe, memo=memo).result())
    other[:] = 9
    rerun = finish(Analysis(source, recipe, memo=memo).result())
    assert rerun.table == finish(Analysis(source, recipe).result()).table


OTHER_VALUES = {
    "segmented": True,
    "axes": (1, 2),
    "channel_axis": 0,
    "spacing": (3, 1, 1),
    "threshold": "li",
    "window": 9,
    "connectivity": 6,
    "properties": ["extent"],
    "exclude_borders": [1],
    "ranges": {"area": (99, None)},
    "deleted": [1],
    "device": "cpu",
    "background": 9,
}


@pytest.mark.parametrize("threshold", ["otsu", "niblack"])
def test_a_rerun_equals_a_fresh_run_whichever_setting_changed(threshold):
    image, memo = np.stack([COINS[:90, :130], COINS[90:180, :130]]), Memo()
    first = cc.Recipe(threshold=threshold, spacing=1, window=21)
    for name, default in vars(cc.Recipe()).items():
        plain = {bool: True, int: 2, float: 0.7, tuple: (), type(None): None}.get(type(default))
        changed = {name: OTHER_VALUES.get(name, plain)}
        recipe = first.replace(**changed, **{"channel": 1} if name == "channel_axis" else {})
        finish(Analysis(Source(image), first, memo=memo).result())
        rerun = finish(Analysis(Source(image), recipe, memo=memo).result())
        assert rerun.table == cc.analyze(image, recipe).table, name


def test_a_step_cannot_read_a_setting_that_is_declared_for_a_later_one(monkeypatch):
    monkeypatch.setitem(SETTINGS, "closing", SETTINGS["closing"]._replace(step=Step.LABELS))
    with pytest.raises(AttributeError, match="closing"):
        cc.analyze(COINS)


def test_nuclei(outside_data):
    image = tifffile.imread(outside_data / "real" / "human_mitosis.tif")
    assert cc.analyze(image, cc.Recipe(threshold=38)).table.n_rows == 293
    assert 320 < cc.analyze(image, cc.Recipe(threshold=38, split=0.5)).table.n_rows < 360
