import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from napari_cc_kernels._cpu import copying
from tests.strategies import generators, layouts


@given(st.lists(st.sampled_from([1, 3, 17, 70]), min_size=1, max_size=5), layouts, generators)
def test_any_layout(many_threads, monkeypatch, shape, layout, rng):
    many_threads(3)
    monkeypatch.setattr(copying, "_FEW_ITEMS", 2)
    shape = [min(n, 17) for n in shape[:-2]][:2] + [2] * (len(shape) > 4) + shape[-2:]
    array = layout(rng.integers(0, 256, shape).astype(rng.choice(["u1", "f8"])))
    array = array.transpose(rng.permutation(array.ndim))
    copy = copying.contiguous(array)
    assert (copy.flags.c_contiguous, copy.flags.aligned, copy.dtype.isnative) == (True,) * 3
    np.testing.assert_array_equal(copy, array)
