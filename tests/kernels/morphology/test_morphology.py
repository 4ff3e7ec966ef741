import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import napari_cc as cc
from napari_cc_kernels._base.cache import forget_plans
from napari_cc_kernels.morphology import filters
from tests import oracles
from tests.conftest import SIMULATED
from tests.strategies import DTYPES, extreme_values, grey, layouts, shapes_and_axes, windows

OPERATIONS = [
    cc.erode,
    cc.dilate,
    cc.opening,
    cc.closing,
    cc.gradient,
    cc.white_tophat,
    cc.black_tophat,
]


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.fixture
def small_tiles(monkeypatch, many_threads, device):
    """Cut even tiny images into many tiles: on several threads, or in and out of shared memory."""
    many_threads(3)
    if device == "cpu":
        monkeypatch.setattr("napari_cc_kernels.morphology.cpu._TILE_BYTES", 1500)
    else:
        shared_bytes = "napari_cc_kernels.morphology.cuda.tiled.most_shared_bytes"
        monkeypatch.setattr(shared_bytes, lambda: 800 if SIMULATED else 12_000)


@pytest.mark.usefixtures("small_tiles")
@given(
    data=st.data(),
    geometry=shapes_and_axes(),
    dtype=st.sampled_from([*DTYPES, "?", "?", "u1"]),
    layout=layouts,
    maximum=st.booleans(),
)
def test_erode_and_dilate_equal_the_oracle(device, data, geometry, dtype, layout, maximum):
    image = layout(data.draw(grey(geometry[0], dtype)))
    constants = np.append(extreme_values(dtype), np.zeros(1, dtype))
    footprint, options = data.draw(windows(*geometry, constants))
    before = image.tobytes()
    result = (cc.dilate if maximum else cc.erode)(image, footprint, device=device, **options)
    assert_same(result, oracles.extreme(image, footprint, maximum, **options))
    assert image.tobytes() == before


@pytest.mark.parametrize("dtype", ["u1", "i2", "f2", "f4", "i8"])
@pytest.mark.parametrize("border", ["constant", "reflect101", "wrap"])
def test_three_by_three_on_rows_of_whole_words(device, dtype, border):
    shape = (2, 6, 12) if SIMULATED else (2, 53, 52)
    image = np.random.default_rng(0).integers(-99, 99, shape).astype(dtype)
    image[1, 3, 4] = np.nan if dtype[0] == "f" else 0
    options = {"border": border, "border_value": [3, 70], "axes": (1, 2)}
    for maximum, operation in enumerate([cc.erode, cc.dilate]):
        result = operation(image, np.ones((3, 3)), device=device, **options)
        assert_same(result, oracles.extreme(image, np.ones((3, 3)), maximum, **options))


@pytest.mark.usefixtures("small_tiles")
@given(data=st.data(), geometry=shapes_and_axes(), value=st.sampled_from([255, 1, 77]))
def test_uint8_masks_with_or_without_a_stray_value(device, monkeypatch, data, geometry, value):
    monkeypatch.setattr(filters, "_WORTH_SAMPLING", 0)
    monkeypatch.setattr(filters, "_SAMPLES", 3)
    monkeypatch.setattr(f"napari_cc_kernels.morphology.{device}.WORTH_PACKING", 0)
    image = data.draw(grey(geometry[0], "?")) * np.uint8(value)
    if data.draw(st.booleans()):
        image.flat[data.draw(st.integers(0, image.size - 1))] = 9
    footprint, options = data.draw(windows(*geometry, np.uint8([0, value, value, 200])))
    for maximum, operation in enumerate([cc.erode, cc.dilate]):
        result = operation(image, footprint, device=device, **options)
        assert_same(result, oracles.extreme(image, footprint, maximum, **options))


@pytest.fixture
def thin_slabs(monkeypatch, device):
    """Cut even tiny images into slabs, however much those overlap."""
    monkeypatch.setattr(f"napari_cc_kernels.morphology.{device}.WORTH_SLABS", 1)
    monkeypatch.setattr(filters, "_MOST_OVERLAP", np.inf)
    monkeypatch.setattr(filters, "_WORTH_COPYING_IN_PARTS", 1)


@pytest.mark.usefixtures("thin_slabs")
@given(data=st.data(), geometry=shapes_and_axes(), dtype=st.sampled_from(["?", "u1", "i2", "f4"]))
def test_slabs_have_no_seams(device, data, geometry, dtype):
    image = data.draw(grey(geometry[0], dtype))
    footprint, options = data.draw(windows(*geometry, extreme_values(dtype)))
    opened = oracles.two_steps(image, footprint, False, **options)
    eroded = oracles.extreme(image, footprint, False, **options)
    image = data.draw(layouts)(image)
    assert_same(cc.opening(image, footprint, device=device, **options), opened)
    assert_same(cc.erode(image, footprint, device=device, **options), eroded)


@pytest.mark.large
@pytest.mark.parametrize("shape", [(1031, 1033), (5, 499, 501), (530, 45, 47)])
@pytest.mark.parametrize("operation", [*OPERATIONS, cc.erode_labels])
def test_slabs_equal_the_whole(device, monkeypatch, shape, operation):
    image = np.random.default_rng(0).integers(1, 30, shape, np.uint8).clip(0, 3)
    footprint = cc.footprint("cross", 1, ndim=3 if shape[0] == 530 else 2)
    options = {"axes": range(-footprint.ndim, 0), "iterations": 2, "device": device}
    results = []
    for least in (1, np.inf):
        forget_plans()
        monkeypatch.setattr(f"napari_cc_kernels.morphology.{device}.WORTH_SLABS", least)
        results.append(operation(image, footprint, **options))
    assert_same(*results)


@given(data=st.data(), geometry=shapes_and_axes(), dtype=st.sampled_from(DTYPES))
def test_compound_operations_equal_the_oracle(data, geometry, dtype):
    image = data.draw(grey(geometry[0], dtype))
    footprint, options = data.draw(windows(*geometry, extreme_values(dtype)))
    least, most = (oracles.extreme(image, footprint, m, **options) for m in (False, True))
    opened, closed = (oracles.two_steps(image, footprint, m, **options) for m in (False, True))
    assert_same(cc.opening(image, footprint, **options), opened)
    assert_same(cc.closing(image, footprint, **options), closed)
    for operation, a, b in [
        (cc.gradient, most, least),
        (cc.white_tophat, image, opened),
        (cc.black_tophat, closed, image),
    ]:
        wider = np.dtype({"i1": "i2", "i2": "i4", "i4": "i8", "i8": "u8"}.get(dtype, dtype))
        with np.errstate(all="ignore"):
            exact = a - b if wider.kind == "f" else a.astype(object) - b.astype(object)
        expected = np.maximum(exact, 0) if wider.kind in "ub" else exact
        assert_same(operation(image, footprint, **options), expected.astype(wider))


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "f2", "f4", "i8"])
@pytest.mark.parametrize("operation", OPERATIONS[2:])
def test_compound_operations_on_each_device(device, operation, dtype):
    image = np.random.default_rng(0).integers(0, 3, (4, 9)).astype(dtype)
    assert_same(operation(image, [[1, 1]], device=device), operation(image, [[1, 1]], device="cpu"))


@given(data=st.data(), geometry=shapes_and_axes(frames=False))
def test_opening_and_closing_are_idempotent_and_ordered(data, geometry):
    image = data.draw(grey(geometry[0], "u1"))
    footprint, options = data.draw(windows(*geometry, [0]))
    opened = cc.opening(image, footprint, anchor=options["anchor"])
    closed = cc.closing(image, footprint, anchor=options["anchor"])
    assert (opened <= image).all()
    assert (image <= closed).all()
    assert_same(cc.opening(opened, footprint, anchor=options["anchor"]), opened)
    assert_same(cc.closing(closed, footprint, anchor=options["anchor"]), closed)


def test_opening_with_an_even_footprint_leaves_a_bar_in_place(device):
    bar = (np.arange(12) >= 4) & (np.arange(12) <= 7)
    assert_same(cc.opening(bar, [1, 1], device=device), bar)


@pytest.mark.large
@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "f4", "f8"])
@pytest.mark.parametrize(
    ("shape", "footprint", "border"),
    [
        ((701, 2503), cc.footprint("box", 1), "constant"),
        ((512, 1024), cc.footprint("ball", 7), "reflect"),
        ((301, 403), cc.footprint("cross", 150), "wrap"),
        ((130, 403), cc.footprint("diamond", (3, 40)), "replicate"),
        ((33, 70, 131), cc.footprint("ball", 4, ndim=3), "reflect101"),
    ],
)
def test_many_full_sized_tiles(device, dtype, shape, footprint, border):
    rng = np.random.default_rng(0)
    noise = (
        rng.random(shape) > 0.7 / footprint.sum()
        if dtype == "?"
        else rng.random(shape) ** 0.1 * 255
    )
    image = noise.astype(dtype)
    expected = oracles.extreme(image, footprint, False, border=border)
    assert_same(cc.erode(image, footprint, border=border, device=device), expected)


@pytest.mark.parametrize("border", oracles.PAD_MODES)
def test_a_large_box_is_swept_axis_by_axis(device, border):
    image = np.random.default_rng(0).integers(0, 2**16, (7, 150), np.uint16)
    options = {"border": border, "border_value": 60_000, "iterations": 2}
    expected = oracles.extreme(image, np.ones((2, 140)), True, anchor=[1, 120], **options)
    result = cc.dilate(image, np.ones((2, 140)), anchor=(1, 120), device=device, **options)
    assert_same(result, expected)


@pytest.mark.parametrize("border", ["reflect", "reflect101"])
@pytest.mark.parametrize("iterations", [2, 3, 9])
def test_repeats_of_a_centred_box_at_a_mirrored_border(border, iterations):
    image = np.random.default_rng(0).integers(0, 2**16, (5, 40), np.uint16)
    options = {"border": border, "iterations": iterations}
    expected = oracles.extreme(image, np.ones((3, 5)), False, **options)
    assert_same(cc.erode(image, np.ones((3, 5)), **options), expected)


def test_many_trailing_channels_each_with_a_border_value(device):
    image = np.random.default_rng(0).integers(0, 99, (4, 3, 40), np.uint8)
    options = {"axes": (1, 0), "border_value": np.arange(40) * 2}
    expected = oracles.extreme(image, [[1, 0, 1], [0, 1, 1]], False, **options)
    assert_same(cc.erode(image, [[1, 0, 1], [0, 1, 1]], device=device, **options), expected)


@pytest.mark.parametrize("shape", ["box", "cross"])
@pytest.mark.parametrize("border", ["constant", "reflect"])
def test_absurd_iterations_end_when_nothing_changes(shape, border):
    image = np.arange(600).reshape(20, 30)
    assert not cc.erode(image, cc.footprint(shape, 1), border=border, iterations=10**30).any()


def test_bool_with_other_bytes_than_one(device):
    mask = np.array([255, 2, 128, 0, 255], np.uint8).view(bool)
    assert cc.erode(mask, [1, 1], device=device).view(np.uint8).tolist() == [1, 1, 1, 0, 0]
    assert cc.white_tophat(mask, [1, 1], device=device).view(np.uint8).tolist() == [0, 0, 0, 0, 1]


@pytest.mark.parametrize("operation", OPERATIONS)
def test_empty_images(device, operation):
    result = operation(np.empty((0, 4), np.uint8), np.ones((3, 3)), device=device)
    assert_same(result, np.empty((0, 4), np.uint8))


@pytest.mark.parametrize("dtype", ["?", "i2", "f4"])
@pytest.mark.parametrize("operation", [cc.erode, cc.opening, cc.erode_labels, cc.dilate_labels])
def test_zero_iterations_give_a_copy(device, operation, dtype):
    image = np.arange(4).astype(dtype)
    result = operation(image, [1, 1], iterations=0, device=device)
    assert_same(result, image)
    assert not np.shares_memory(result, image)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"footprint": [[0, 0]]}, ValueError, "footprint must have a true cell"),
        ({"footprint": np.ones((0, 3))}, ValueError, "footprint must have a true cell"),
        ({"footprint": [1, 1]}, ValueError, r"axes is needed for a 1D footprint.*axes=\(1,\)"),
        ({"footprint": np.ones((1, 1, 1))}, ValueError, "footprint must have a dimension for each"),
        ({"footprint": 3}, ValueError, "footprint must have a dimension for each"),
        ({"footprint": "disk"}, TypeError, "footprint must be an array of numbers"),
        ({"anchor": (3, 0)}, ValueError, r"anchor must be a cell of .* \(3, 3\), got \(3, 0\)"),
        ({"anchor": (-1, -1)}, ValueError, "anchor must be a cell"),
        ({"anchor": (1,)}, ValueError, "anchor must be a cell"),
        ({"anchor": (0.5, 1)}, TypeError, "anchor must be a whole number"),
        ({"iterations": -1}, ValueError, "iterations must be a whole number, 0 or more, got -1"),
        ({"iterations": 1.5}, ValueError, "iterations must be a whole number"),
        ({"footprint": [[1, 0]], "iterations": 10**9}, ValueError, "iterations must be at most"),
        ({"border": "mirror"}, ValueError, "border must be one of .*'reflect101'.* got 'mirror'"),
        ({"border_value": 256}, ValueError, "border_value must fit uint8.* 0 to 255, got 256"),
        ({"border_value": -1}, ValueError, "border_value must fit uint8"),
        ({"border_value": 0.5}, ValueError, "border_value must fit uint8"),
        ({"border_value": np.nan}, ValueError, "border_value must fit uint8"),
        ({"border_value": "0"}, TypeError, "border_value must be a number"),
        ({"border_value": [1, 2]}, ValueError, "border_value must be one value, or one for each"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        cc.erode(np.ones((4, 4), np.uint8), **{"footprint": np.ones((3, 3)), **options})


def test_a_border_value_beyond_float16():
    with pytest.raises(ValueError, match="border_value must fit float16"):
        cc.erode(np.ones(3, np.float16), [1, 1], border_value=1e6)


@pytest.mark.large
@pytest.mark.parametrize("number", range(18))
def test_burn_vision_case(device, outside_data, number):
    case = json.loads((outside_data / "burn/morphology_cases.json").read_text())[number]
    image, expected = (
        np.asarray(
            Image.open(outside_data / "burn/morphology" / case[name]).convert(case["pil_mode"])
        )
        for name in ("input", "expected")
    )
    options = {name: case[name] for name in ("border", "border_value", "iterations")}
    operation = getattr(cc, case["op"])
    result = operation(
        image, case["kernel"], anchor=case["anchor_yx"], axes=(0, 1), device=device, **options
    )
    assert_same(result, expected)


@pytest.mark.large
@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["?", "i1"])
def test_more_than_2_to_the_31_pixels(device, dtype):
    image = np.zeros((2**15 + 3, 2**16 + 1), dtype)
    image[-1, -1] = image[0, 0] = 1
    result = cc.dilate(image, np.ones((3, 3)), device=device)
    assert (np.count_nonzero(result), np.count_nonzero(result[-2:, -2:])) == (8, 4)
