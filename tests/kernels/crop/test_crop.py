import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import napari_cc as cc
from tests import oracles
from tests.strategies import DTYPES, generators, grey, layouts, patchy, shapes_and_axes


def random_boxes(rng, lengths, count, empty):
    starts = rng.integers(-2, np.add(lengths, 1), (count, len(lengths)))
    stops = starts + rng.integers(1 - empty, np.add(lengths, 2), starts.shape)
    inside = rng.random(count) < 0.5
    starts[inside] = starts[inside].clip(0, np.subtract(lengths, 1))
    stops[inside] = stops[inside].clip(starts[inside] + 1, lengths)
    return np.hstack([starts, stops])


def ranges(box, spatial):
    return dict(zip(spatial, map(range, *box.reshape(2, -1)), strict=True))


@given(st.data(), shapes_and_axes(), st.sampled_from(DTYPES), layouts, generators)
def test_pixel_boxes(device, many_threads, data, where, dtype, layout, rng):
    many_threads(int(rng.integers(1, 4)))
    shape, axes = where
    image, spatial = data.draw(grey(shape, dtype)), axes or tuple(range(len(shape)))
    size = data.draw(st.sampled_from([None, rng.integers(1, 7, len(spatial))]))
    boxes = random_boxes(rng, [shape[axis] for axis in spatial], rng.integers(4), size is None)
    fill = image.flat[0]
    options = {"fill": fill, "size": size, "interpolation": "nearest", "axes": axes}
    crops = cc.crop(layout(image), boxes, **options, device=device)
    assert isinstance(crops, list) == (size is None)
    for ours, box in zip(crops, boxes, strict=True):
        expected = oracles.cut(image, ranges(box, spatial), fill)
        if size is not None:
            expected = oracles.resized(expected, dict(zip(spatial, size, strict=True)), False)
        np.testing.assert_array_equal(ours, expected, strict=True)


@given(shapes_and_axes(), st.sampled_from(["?", "u1", "i2", "u8", "f2", "f8", "u1 f4"]), generators)
def test_linear(device, many_threads, where, dtypes, rng):
    dtype, asked = [*dtypes.split(), None][:2]
    many_threads(int(rng.integers(1, 4)))
    shape, axes = where
    image, spatial = rng.integers(-99, 99, shape).astype(dtype), axes or tuple(range(len(shape)))
    image = image >> 20 if dtype == "u8" else image
    size = rng.integers(1, 8, len(spatial))
    boxes = random_boxes(rng, [shape[axis] for axis in spatial], 3, False)
    crops = cc.crop(image, boxes, fill=1, size=size, dtype=asked, axes=axes, device=device)
    assert crops.dtype == (asked or dtype)
    for ours, box in zip(crops, boxes, strict=True):
        part = oracles.cut(image, ranges(box, spatial), 1)
        expected = oracles.resized(part, dict(zip(spatial, size, strict=True)), True)
        np.testing.assert_allclose(
            ours.astype(float),
            expected,
            1e-3 * (ours.dtype == "f2"),
            1e-6 * np.abs(part.astype(float)).max() + 0.5 * (ours.dtype.kind != "f"),
        )


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4", "f8"])
@pytest.mark.parametrize("channels", [1, 3])
def test_long_rows_at_every_scale(dtype, channels):
    """The CPU gathers pixels that lie close together in another way than those far apart."""
    image = np.random.default_rng(0).integers(0, 256, (3, 90, channels)).astype(dtype)
    for width in range(17, 200, 7):
        options = {"size": (2, width), "dtype": "f4", "axes": (0, 1), "device": "cpu"}
        crops = cc.crop(image, [[0, 0, 1, 1], [0, 1, 1, 0]], normalized=True, **options)
        for ours, part in zip(crops, (image, image[:, ::-1]), strict=True):
            np.testing.assert_allclose(ours, oracles.resized(part, {0: 2, 1: width}, True), 0, 1e-3)


@pytest.mark.gpu
@pytest.mark.cuda
@pytest.mark.parametrize("dtype", ["u1", "u2", "i4", "f4", "f8"])
@pytest.mark.parametrize("shape", [(300, 400), (20, 50, 60)])
def test_both_devices_mix_to_the_same_bits(dtype, shape):
    rng = np.random.default_rng(0)
    image, boxes = (255 * rng.random(shape)).astype(dtype), random_boxes(rng, shape, 200, False)
    on_cpu, on_gpu = (cc.crop(image, boxes, size=40, device=name) for name in ("cpu", "cuda"))
    np.testing.assert_array_equal(on_cpu, on_gpu)


@given(generators, st.sampled_from([None, (3, 4)]))
def test_arm_boxes(device, rng, size):
    batch = rng.integers(0, 256, (3, 7, 9, 2), np.uint8)
    boxes, index = rng.uniform(-0.3, 1.3, (4, 4)), rng.integers(0, 3, 4)
    options = {"normalized": True, "box_index": index, "fill": -0.5, "dtype": np.float32}
    crops = cc.crop(batch, boxes, **options, size=size, axes=(1, 2), device=device)
    for ours, box, frame in zip(crops, boxes, index, strict=True):
        y0, x0, y1, x1 = (
            int(np.floor(np.float32(c) * np.float32(n - 1) + np.float32(0.5)))
            for c, n in zip(box, (7, 9, 7, 9), strict=True)
        )
        both_ends = [np.linspace(a, b, abs(b - a) + 1).round() for a, b in [(y0, y1), (x0, x1)]]
        positions = {axis: ends.astype(int) for axis, ends in enumerate(both_ends)}
        expected = oracles.cut(batch[frame].astype(np.float32), positions, -0.5)
        expected = oracles.resized(expected, dict(enumerate(size or ())), True)
        np.testing.assert_allclose(ours, expected, atol=1e-4 if size else 0)


@given(st.data(), shapes_and_axes(), st.booleans(), st.integers(0, 2), generators)
def test_crop_objects(device, data, where, mask, pad, rng):
    shape, axes = where
    spatial = sorted(axes or range(len(shape)))
    ids = np.array([3, 1, 2], data.draw(st.sampled_from(["u1", "i8", "f4"])))
    labels = data.draw(patchy(shape, ids))
    colours = data.draw(st.sampled_from([(), (11,)]))
    image = rng.integers(1, 99, shape + colours).astype("f4")
    size = data.draw(st.sampled_from([None, 3]))
    crops = cc.crop_objects(image, labels, pad=pad, mask=mask, size=size, axes=axes, device=device)
    expected = []
    for index, frame in oracles.frames_of(labels, axes):
        position = iter(index)
        pixels = image[
            tuple(slice(None) if a in spatial else next(position) for a in range(len(shape)))
        ]
        for value in np.unique(frame[frame > 0]):
            points = np.argwhere(frame == value)
            box = np.array([points.min(0) - pad, points.max(0) + 1 + pad])
            own = (pixels.T * (frame == value).T).T if mask else pixels
            part = oracles.cut(own, ranges(box, range(frame.ndim)), 0)
            expected.append(
                oracles.resized(part, dict.fromkeys(range(frame.ndim) if size else (), 3), True)
            )
    for ours, theirs in zip(crops, expected, strict=True):
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_channels_that_the_labels_lack(device):
    labels = np.array([[0, 5, 5], [0, 5, 0]])
    image = np.arange(24).reshape(4, 2, 3)
    [first] = cc.crop_objects(image, labels, mask=True, device=device)
    np.testing.assert_array_equal(first, (image * (labels == 5))[:, :, 1:])
    [middle] = cc.crop_objects(image.swapaxes(0, 1), labels, mask=True, axes=(0, 2), device=device)
    np.testing.assert_array_equal(middle, first.swapaxes(0, 1))
    with pytest.raises(ValueError, match="more than one way"):
        cc.crop_objects(np.ones((3, 3, 3)), np.ones((3, 3)))
    with pytest.raises(ValueError, match=r"labels must have the image's shape \(4, 2, 3\)"):
        cc.crop_objects(image, labels.T)


def test_values_survive(device):
    wild = np.array([np.inf, 1, np.nan, -np.inf])
    np.testing.assert_array_equal(cc.crop(wild, [[0, 4]], size=4, device=device)[0], wild)
    huge = np.array([2**64 - 1, 2**63 + 1], np.uint64)
    [copy] = cc.crop(huge, [[0, 3]], fill=2**64 - 2, device=device)
    assert copy.tolist() == [2**64 - 1, 2**63 + 1, 2**64 - 2]
    with pytest.raises(ValueError, match="interpolation must be 'nearest'"):
        cc.crop(huge, [[0, 2]], size=3, device=device)
    mask = np.array([255, 0], np.uint8).view(bool)
    assert cc.crop(mask, [[0, 2]], dtype=int, device=device)[0].tolist() == [1, 0]
    assert cc.crop([7, 300], [[-1, 1]], dtype="u1", device=device)[0].tolist() == [0, 7]
    with pytest.raises(ValueError, match="dtype must hold the cropped values, got uint8 and 300"):
        cc.crop([7, 300], [[0, 2]], dtype="u1", device=device)
    assert cc.crop(np.empty((0, 3)), [[0, 0, 1, 2]], fill=4, device=device)[0].tolist() == [[4, 4]]


def test_a_small_crop_does_not_copy_a_huge_view(device):
    huge = np.broadcast_to(np.arange(2**20), (2**20, 2**20))
    assert cc.crop(huge, [[5, 7, 6, 9]], device=device)[0].tolist() == [[7, 8]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"boxes": [[0, 0, 1, 1], [0, np.nan, 1, 1]]}, r"be finite, but box 1 is \[0.0, nan"),
        ({"boxes": [[0, 0, np.inf, 1]], "normalized": True}, "be finite"),
        ({"boxes": [[0, 0, 1e39, 1]], "normalized": True}, "lie within"),
        ({"boxes": [[2, 0, 1, 1]]}, "no stop before its start"),
        ({"boxes": [[0, 0, 1.5, 1]]}, "whole pixels"),
        ({"boxes": [0, 0, 1, 1]}, "a row of 4 numbers"),
        ({"boxes": [[0, 0, 2**40, 2**40]]}, "needs about"),
        ({"boxes": [[0, 0, 2**20, 2**20]]}, "needs about"),
        ({"boxes": [[0, 0, 0, 1]], "size": 2}, "must not be empty if"),
        ({"size": 2**30}, "needs about"),
        ({"size": 0}, "size must be"),
        ({"fill": 256}, "fill must fit uint8"),
        ({"interpolation": "cubic"}, "interpolation must be one of"),
        ({"box_index": [3]}, "box_index must lie between 0 and 2, got 3"),
        ({"box_index": [-1]}, "box_index must lie between"),
        ({"box_index": [0, 0]}, "a number for each of 1 boxes"),
        ({"box_index": [0], "axes": (0, 1)}, "leave out axis 0"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        cc.crop(np.ones((3, 4, 5), "u1"), **{"boxes": [[0, 0, 1, 1]], "axes": (1, 2)} | options)
