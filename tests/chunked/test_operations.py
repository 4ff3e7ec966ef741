"""Over random chunkings, every operation gives the in-memory result."""

import dask
import dask.array as da
import numpy as np
import pytest
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_cc as cc
from napari_cc_kernels.tables.properties import NEED_INTENSITY, SHAPES
from tests.strategies import extreme_values, generators, grey, patchy, shapes_and_axes, windows

quick = settings(max_examples=settings().max_examples // 2)
pytestmark = pytest.mark.filterwarnings("ignore:invalid value")


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def chunked(array, rng):
    """Up to about 30 chunks of uneven sizes, some of them empty."""
    most = max(round(30 ** (1 / array.ndim)), 2)
    cuts = [np.sort(rng.integers(0, n + 1, rng.integers(most + 1))) for n in array.shape]
    chunks = [np.diff([0, *each, n]).tolist() for each, n in zip(cuts, array.shape, strict=True)]
    return da.from_array(array, tuple(map(tuple, chunks)))


def check(operation, image, rng, *arguments, close=False, **options):
    lazy, expected = (
        operation(chunked(image, rng), *arguments, **options),
        operation(image, *arguments, **options),
    )
    assert isinstance(lazy, da.Array)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    if close:
        np.testing.assert_allclose(lazy.compute(), expected, 1e-9, 1e-6, strict=True)
    else:
        np.testing.assert_array_equal(lazy.compute(), expected, strict=True)


@st.composite
def label_images(draw, dtypes=("?", "u1", "i8", "f4")):
    (shape, axes), dtype = draw(shapes_and_axes()), draw(st.sampled_from(dtypes))
    return draw(patchy(shape, np.array([True] if dtype == "?" else [3, 1, 2], dtype))), axes


@given(label_images(), st.integers(1, 3), st.booleans(), st.booleans(), generators)
def test_label(case, steps, by_value, compact, rng):
    image, axes = case
    steps = min(steps, len(axes or image.shape))
    options = {"connectivity": steps, "by_value": by_value, "compact": compact, "axes": axes}
    labels, table = cc.label_with_stats(chunked(image, rng), **options)
    expected = cc.label_with_stats(image, **options)
    np.testing.assert_array_equal(labels.compute(), expected[0], strict=True)
    assert table == expected[1]
    assert [column.dtype for column in table.values()] == [
        each.dtype for each in expected[1].values()
    ]


@quick
@given(st.data(), label_images(), st.sampled_from(["u1", "i8", "f4"]), generators)
def test_measure(data, case, dtype, rng):
    labels, axes = case
    image = data.draw(grey((*labels.shape, 2), dtype))
    image = image >> 20 if dtype == "i8" else image
    ndim = len(axes or labels.shape)
    names = ["area", "bbox", "centroid", *NEED_INTENSITY, *(n for n in SHAPES if ndim in SHAPES[n])]
    options = {"properties": names, "spacing": rng.choice([0.5, 2], ndim), "axes": axes}
    expected = cc.measure(labels, image, **options)
    lazy_labels, lazy_image = data.draw(st.sampled_from([(1, 1), (1, 0), (0, 1)]))
    inputs = (
        chunked(labels, rng) if lazy_labels else labels,
        chunked(image, rng) if lazy_image else image,
    )
    table = cc.measure(*inputs, **options)
    assert list(table) == list(expected)
    for name, column in expected.items():
        rounded = column.dtype.kind == "f" and not name.startswith(("centroid-", "orient", "perim"))
        np.testing.assert_allclose(
            table[name], column, 1e-8 * rounded, 1e-8 * rounded, err_msg=name, strict=True
        )


@given(st.data(), shapes_and_axes(), st.sampled_from(["?", "i1", "f4"]), generators)
def test_morphology(data, where, dtype, rng):
    operation = data.draw(st.sampled_from([cc.erode, cc.closing, cc.gradient, cc.white_tophat]))
    image = data.draw(grey(where[0], dtype))
    footprint, options = data.draw(windows(*where, extreme_values(dtype)))
    check(operation, image, rng, footprint, **options)


@quick
@given(
    st.data(),
    label_images(["u1"]),
    st.sampled_from([cc.erode_labels, cc.dilate_labels]),
    generators,
)
def test_label_morphology(data, case, operation, rng):
    footprint, options = data.draw(windows(case[0].shape, case[1], np.uint8([0, 2])))
    check(operation, case[0], rng, footprint, **options)


@quick
@given(label_images(), st.sampled_from([None, 2]), generators)
def test_cleanup(case, max_area, rng):
    image, axes = case
    check(cc.fill_holes, image, rng, max_area=max_area, axes=axes)
    check(cc.clear_border, image, rng, border_axes=(axes or [-1])[-1], axes=axes)
    check(cc.keep_labels, image, rng, [1, 3, 9], renumber=max_area is None)


@quick
@given(
    st.data(),
    shapes_and_axes(),
    st.sampled_from(["?", "u1", "i8", "f4"]),
    st.booleans(),
    generators,
)
def test_sums(data, where, dtype, padded, rng):
    (shape, axes), close = where, dtype == "f4"
    image = data.draw(grey(shape, dtype))
    image = image >> 40 if dtype == "i8" else image
    check(cc.integral_image, image, rng, padded=padded, squared=not padded, axes=axes, close=close)
    ends = np.sort(rng.integers(-1, 12, (4, 2, len(axes or shape))), 1).reshape(4, -1)
    check(cc.box_sum, cc.integral_image(image, axes=axes), rng, ends, axes=axes, close=close)
    options = {"border": rng.choice(["wrap", "reflect101"]), "axes": axes}
    check(cc.box_mean, image, rng, 4, **options, close=True)
    check(cc.threshold_local, image, rng, 5, "niblack", **options)


@quick
@given(label_images(["u1"]), st.sampled_from([None, 3]), st.booleans(), generators)
def test_crop(case, size, mask, rng):
    labels, axes = case
    image = rng.integers(1, 99, labels.shape)
    boxes = rng.uniform(-0.3, 1.3, (3, 2 * len(axes or labels.shape)))
    for cut in (
        lambda image, _: cc.crop(image, boxes, normalized=True, size=size, fill=7, axes=axes),
        lambda *images: cc.crop_objects(*images, pad=int(mask), mask=mask, size=size, axes=axes)[
            :6
        ],
    ):
        [crops] = dask.compute(cut(chunked(image, rng), chunked(labels, rng)))
        for ours, expected in zip(crops, cut(image, labels), strict=True):
            np.testing.assert_array_equal(ours, expected, strict=True)


def test_errors_that_only_all_chunks_together_show():
    with pytest.raises(OverflowError):
        cc.integral_image(da.full(4, 2**61, chunks=1)).compute()
    with pytest.raises(ValueError, match="dtype must hold the largest id, 300"):
        cc.label(da.arange(600, chunks=100) % 2, dtype="u1").compute()


@pytest.mark.parametrize("chunks", [1, 2, (1, 3, 2)])
def test_a_narrow_table_may_be_exactly_full(chunks):
    image = np.full((2, 3, 5), 17, "u1")  # 255 in each frame
    options = {"dtype": "u1", "axes": (1, 2)}
    table = cc.integral_image(da.from_array(image, chunks), **options).compute()
    np.testing.assert_array_equal(table, cc.integral_image(image, **options), strict=True)
    image[0, 0, 0] += 1
    with pytest.raises(OverflowError):
        cc.integral_image(da.from_array(image, chunks), **options).compute()


def test_bad_arguments_are_refused_at_once():
    lazy = da.zeros((10**5,) * 3, dtype="u1", chunks=20_000)
    with pytest.raises(ValueError, match="device must be"):
        cc.label(lazy, device="gpu")
    with pytest.raises(cc.TooLargeError, match="halo"):
        cc.erode(lazy, np.ones((3, 3, 3)), iterations=10**4)
    with pytest.raises(ValueError, match="known chunk sizes"):
        cc.label(da.ones(4)[da.ones(4) > 0])
    assert cc.label(lazy).dtype == np.int64


def test_zarr_quantized_and_empty_arrays():
    image = np.random.default_rng(0).integers(0, 3, (20, 30)).astype(">u2")
    stored = zarr.create_array({}, data=image, chunks=(7, 9))
    np.testing.assert_array_equal(cc.label(stored).compute(), cc.label(image))
    eroded = cc.erode(cc.Quantized(stored, -2), np.ones((3, 3)))
    np.testing.assert_array_equal(eroded.values.compute(), cc.dilate(image, np.ones((3, 3))))
    labels, table = cc.label_with_stats(da.zeros((0, 4)))
    assert (labels.compute().shape, table.n_rows) == ((0, 4), 0)
    assert cc.fill_holes(cc.erode(labels, np.ones((3, 3)))).compute().shape == (0, 4)


@pytest.fixture
def counted():
    """A lazy image of 4 × 4 chunks, and the list of those that have been read."""
    reads = []

    def chunk(block_id):
        reads.append(block_id)
        return np.eye(10, dtype="u1")

    return da.map_blocks(chunk, chunks=((10,) * 4,) * 2, meta=np.empty((0, 0), "u1")), reads


@pytest.mark.parametrize("operation", [cc.label, cc.fill_holes, cc.clear_border, cc.integral_image])
def test_nothing_is_read_until_asked_and_a_second_slice_reads_one_chunk(counted, operation):
    image, reads = counted
    result = operation(image)
    assert (len(result.dask), reads) == (32, [])
    result[:5, :5].compute()
    reads.clear()
    (result + 1)[35:, 15:20].compute()
    assert reads == [(3, 1)]


def test_a_crop_reads_only_what_it_touches(counted):
    image, reads = counted
    cc.crop(image, [[-5, 8, 10, 12]], size=4).compute()
    assert sorted(reads) == [(0, 0), (0, 1)]


def test_a_lazy_crop_depends_on_no_other():
    image = np.zeros((64, 64), "u2")
    image[20, 20] = 999
    good, bad = cc.crop(da.from_array(image, 32), [[0, 0, 4, 4], [18, 18, 22, 22]], dtype="u1")
    assert good.compute().tolist() == [[0] * 4] * 4
    with pytest.raises(ValueError, match="dtype must hold"):
        bad.compute()


def test_a_crop_of_several_chunks_stays_in_chunks(counted):
    image, reads = counted
    [large] = cc.crop(image, [[5, 5, 35, 35]])
    assert (large[:5, :5].compute().trace(), reads) == (5, [(0, 0)])


def test_later_changes_to_the_arguments_do_not_reach_a_lazy_result():
    image, footprint = da.ones((2, 8), dtype=bool, chunks=4), np.ones((1, 3), bool)
    labels, eroded = cc.label(image), cc.erode(image, footprint, border_value=False)
    image[:, 3], footprint[0, 0] = False, False
    assert labels.compute().tolist() == [[1] * 8] * 2
    assert eroded.compute().tolist() == [[0, 1, 1, 1, 1, 1, 1, 0]] * 2


def test_box_sum_waits_to_be_asked(counted):
    image, reads = counted
    sums = cc.box_sum(cc.integral_image(image), [[0, 0, 4, 4]])
    assert (len(reads), sums.compute().tolist()) == (0, [4])
