import numpy as np
import pytest

import napari_cc as cc
from tests.kernels._cuda.test_gpu_arrays import LABELS, OPERATIONS

da = pytest.importorskip("dask.array")
pytestmark = [pytest.mark.gpu, pytest.mark.cuda]
IMAGE = (LABELS % 7).astype("i4")


@pytest.fixture(params=["host chunks", "GPU chunks"])
def lazy(request):
    cupy = pytest.importorskip("cupy")
    return da.from_array(
        cupy.asarray(IMAGE) if "GPU" in request.param else IMAGE, 170, asarray=False
    )


@pytest.mark.parametrize("name", ["label", *sorted({*OPERATIONS} - {"crop_objects"})])
def test_operations(lazy, name):
    operation = OPERATIONS.get(name, cc.label)
    result = operation(lazy, device="cuda").compute()
    assert type(result) is type(lazy._meta)
    assert result.tolist() == operation(IMAGE).tolist()


def test_measure(lazy):
    options = {"properties": ["centroid", "perimeter", "orientation", "intensity_std"]}
    table = cc.measure(lazy, lazy * 2, **options, device="cuda")
    for name, column in cc.measure(IMAGE, IMAGE * 2, **options).items():
        np.testing.assert_allclose(table[name], column)
