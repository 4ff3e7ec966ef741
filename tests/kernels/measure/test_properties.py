import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import marching_cubes, mesh_surface_area, regionprops_table

import napari_cc as cc
from napari_cc_kernels import DEFAULTS, MEASUREMENTS
from tests import oracles
from tests.strategies import DTYPES, generators, grey, layouts, patchy, shapes_and_axes

IDS = np.array([3, 1, 2], np.int32)


NEED_INTENSITY = [name for name, each in MEASUREMENTS.items() if each.needs_intensity]


def shapes_for(ndim):
    return [
        name
        for name, each in MEASUREMENTS.items()
        if ndim in each.ndims and name not in (*DEFAULTS, *NEED_INTENSITY)
    ]


def objects(labels, axes, *others):
    """Each object's mask within its frame, with that frame of the other arrays."""
    for frames in zip(*(oracles.frames_of(each, axes) for each in (labels, *others)), strict=True):
        frame, *rest = (each for _, each in frames)
        for value in np.unique(frame[frame > 0]):
            yield frame == value, *rest


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.data(), shapes_and_axes(), st.sampled_from(DTYPES), layouts, st.integers(1, 4))
def test_intensities(device, many_threads, data, where, dtype, layout, threads):
    many_threads(threads)
    shape, axes = where
    labels, image = data.draw(patchy(shape, IDS)), data.draw(grey(shape, dtype))
    image = image >> 14 if dtype in ("i8", "u8") else image
    table = cc.measure(labels, layout(image), properties=NEED_INTENSITY, axes=axes, device=device)
    found = list(objects(labels, axes, image))
    assert table.n_rows == len(found)
    for row, (mask, frame) in enumerate(found):
        values = frame[mask].astype(float if dtype[0] == "f" else object)
        real = values.astype(float)
        slack = 1e-9 * np.abs(real[np.isfinite(real)]).max(initial=0)
        ours = {name: column[row].item() for name, column in table.items()}
        np.testing.assert_equal(
            [ours["intensity_min"], ours["intensity_max"]], [values.min(), values.max()]
        )
        if dtype[0] != "f":
            assert ours["intensity_sum"] == sum(values.tolist())
        expected = [real.sum(), real.mean(), real.std()]
        names = ["intensity_sum", "intensity_mean", "intensity_std"]
        np.testing.assert_allclose([ours[name] for name in names], expected, atol=slack)
        if np.isfinite(real.sum()) and abs(real.sum()) > 1e6 * slack:
            weighted = [ours[f"centroid_weighted-{axis}"] for axis in range(mask.ndim)]
            np.testing.assert_allclose(weighted, real @ np.argwhere(mask) / real.sum(), atol=1e-6)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.data(), shapes_and_axes().filter(lambda w: len(w[1] or w[0]) > 1), generators)
def test_shapes_equal_scikit_image(device, many_threads, data, where, rng):
    many_threads(int(rng.integers(1, 4)))
    shape, axes = where
    labels, ndim = data.draw(patchy(shape, IDS)), len(axes or shape)
    spacing = rng.choice([0.5, 0.5, 3], ndim)
    options = {
        "properties": ["area", "centroid", *shapes_for(ndim)],
        "axes": axes,
        "device": device,
    }
    table = cc.measure(labels, spacing=spacing, unit="µm", **options)
    spacing = spacing[np.argsort(axes or range(ndim))]
    shared = ["centroid", "equivalent_diameter_area", "axis_major_length", "axis_minor_length"]
    shared += ["eccentricity", "orientation"] * (ndim == 2)
    for row, (mask,) in enumerate(objects(labels, axes)):
        ours = {name: column[row] for name, column in table.items()}
        assert ours["touches_border"] == (mask.sum() > mask[(slice(1, -1),) * ndim].sum())
        for suffix, steps in [("", np.ones(ndim)), ("_um", spacing)]:
            names = shared + ["perimeter"] * (ndim == 2 and len(set(steps)) == 1)
            theirs = regionprops_table(mask.view("u1"), None, names, spacing=steps)
            for name, [value] in theirs.items():
                if name != "orientation":
                    assert ours[name + suffix] == pytest.approx(value, abs=2e-5), name
                elif theirs["eccentricity"] > 1e-3:  # an axis has no direction
                    assert math.sin(ours[name + suffix] - value) == pytest.approx(0, abs=1e-6)
            if ndim == 3:
                mesh = marching_cubes(np.pad(mask, 1), 0.5, spacing=steps)[:2]
                surface = ours["surface_area" + suffix + "2" * bool(suffix)]
                assert surface == pytest.approx(mesh_surface_area(*mesh), 1e-5)
        assert ours["extent"] == regionprops_table(mask.view("u1"), None, ["extent"])["extent"]
        assert ours["area_um2" if ndim == 2 else "volume_um3"] == mask.sum() * spacing.prod()


@given(st.data(), shapes_and_axes(), st.booleans())
def test_labelling_gives_the_same_table(device, data, where, compact):
    shape, axes = where
    options = {"properties": shapes_for(len(axes or shape)), "axes": axes, "device": device}
    mask = data.draw(patchy(shape, np.array([True])))
    labels, table = cc.label_with_stats(mask, compact=compact, **options)
    for name, column in cc.measure(labels, **options).items():
        np.testing.assert_allclose(table[name], column, err_msg=name)


@pytest.mark.large
def test_round_things_are_round_in_their_units(device):
    disk = cc.footprint("ball", 40, spacing=(1, 0.5))
    table = cc.measure(disk, properties=shapes_for(2), spacing=(1, 0.5), unit="nm", device=device)
    assert table["eccentricity_nm"] < 0.15 < 0.8 < table["eccentricity"]
    assert table["perimeter_nm"] == pytest.approx(2 * math.pi * 40, 0.09)  # steps overshoot
    assert table["circularity_nm"] == pytest.approx(0.85, 0.02)
    ball = cc.footprint("ball", 20, ndim=3)
    assert cc.measure(ball, properties="sphericity", device=device)["sphericity"] == pytest.approx(
        0.92, 0.01
    )
    bar = cc.measure(np.ones((3, 5), bool), properties="perimeter", spacing=(10, 1), device=device)
    assert bar["perimeter_units"] == 2 * (2 * 10 + 4 * 1)


def test_channels_and_names(device):
    labels, image = np.array([[1, 1, 0, 2]]), np.arange(1, 9).reshape(1, 4, 2)
    names = ["centroid_weighted", "intensity_max"]
    ours = cc.measure(labels, image, properties=names, device=device)
    theirs = regionprops_table(labels, image, ["label", *names])
    assert ours == theirs
    named = cc.measure(
        labels, {"": labels, "GFP": image}, properties="intensity_sum", device=device
    )
    assert list(named) == ["label", "intensity_sum", "intensity_sum-GFP-0", "intensity_sum-GFP-1"]
    with pytest.raises(ValueError, match="'0' twice"):
        cc.measure(labels, {"": image, "0": labels})


@pytest.mark.parametrize("shape", [(0, 4), (3, 4)])
def test_no_objects_give_every_column(device, shape):
    options = {"properties": [*NEED_INTENSITY, *shapes_for(2)], "spacing": 2, "device": device}
    empty = cc.measure(np.zeros(shape, int), np.zeros((*shape, 2), int), **options)
    assert empty.n_rows == 0
    assert list(empty) == list(cc.measure([[1]], [[[1, 2]]], **options))


def test_wide_integers_stay_exact(device):
    table = cc.measure([1, 1, 2], 2**61 + np.array([1, 3, 7]), device=device)
    assert table["intensity_sum"].tolist() == [2**62 + 4, 2**61 + 7]
    assert (table["intensity_max"][0], table["intensity_std"][0]) == (2**61 + 3, 1)
    odd = 2**52 + 1
    assert (
        cc.measure([2, 1, 1, 1], [0, odd, odd, odd], device=device)["intensity_sum"][0] == 3 * odd
    )
    with pytest.raises(OverflowError, match="does not fit int64"):
        cc.measure([1, 1], [2**62, 2**62], device=device)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"intensity": np.ones((3, 2))}, r"labels' shape \(2, 2\)"),
        ({"properties": "intensity_mean"}, "needs measure's intensity"),
        ({"properties": "sphericity"}, "needs 3D objects, got 2D"),
        ({"spacing": (1, 0)}, "spacing must be"),
        ({"unit": "um"}, "unit needs a spacing"),
        ({"spacing": 1, "unit": "=1+1"}, "letters only"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        cc.measure(np.eye(2), **options)
