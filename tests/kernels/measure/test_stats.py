import pickle

import numpy as np
import pytest

import napari_cc as cc


@pytest.fixture
def stats():
    return cc.measure([[0, 9, 9], [4, 0, 9]])


def test_inclusive_edges(stats):
    edges = [stats.left, stats.top, stats.right, stats.bottom]
    assert np.array(edges).T.tolist() == [[0, 1, 0, 1], [1, 0, 2, 1]]


@pytest.mark.parametrize("shape", [(2,), (2, 2, 2)])
def test_edges_are_2d_only(shape):
    with pytest.raises(AttributeError, match="left needs 2D bounding boxes"):
        _ = cc.measure(np.ones(shape, int)).left


def test_to_pandas_is_an_independent_copy(stats):
    frame = stats.to_pandas()
    assert list(frame) == list(stats)
    assert frame["area"].tolist() == [1, 3]
    frame.loc[0, "area"] = 50
    assert stats["area"][0] == 1


def test_a_missing_column_names_the_ones_there_are(stats):
    with pytest.raises(KeyError, match="no column 'size'; this table has label, area"):
        stats["size"]


def test_equality_and_pickling(stats):
    assert pickle.loads(pickle.dumps(stats)) == stats
    assert stats != cc.measure([[0, 9, 9], [4, 4, 9]])
