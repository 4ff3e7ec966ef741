"""A measurement is declared once, and all else follows."""

import re
from pathlib import Path

import numpy as np
import pytest

import napari_cc as cc
from napari_cc_kernels import MEASUREMENTS
from napari_cc_kernels.measure.properties import measurement, perimeter

LABELS = cc.footprint("ball", 6) * np.arange(1, 3).repeat([5, 8])


def row_in_the_manual(each):
    ndims = "" if len(each.ndims) == 3 else ", ".join(f"{ndim}D" for ndim in each.ndims)
    unit = {None: "", 0: "`_um`", 1: "`_um`", "ndim": "`_um2`, `_um3`"}.get(
        each.power, f"`_um{each.power}`"
    )
    needs = "intensity" if each.needs_intensity else ndims
    return f"| `{each.name}` | {needs} | {unit} | {each.help} |"


def test_the_manual_lists_every_measurement():
    """After a change, paste in the rows that this prints."""
    page = (Path(__file__).parents[3] / "docs/labelling.md").read_text(encoding="utf-8")
    expected = "\n".join(map(row_in_the_manual, MEASUREMENTS.values()))
    print(expected)
    assert re.search(r"(?s)\| Property \|.*?---\|\n(.*?)\n\n", page)[1] == expected
    assert all(each.help for each in MEASUREMENTS.values())


@pytest.fixture
def mean_width():
    @measurement(power=1, ndims=(2,))
    def mean_width(objects):
        """Twice the area over the perimeter."""
        return 2 * objects.size / perimeter(objects)

    yield
    del MEASUREMENTS["mean_width"]


@pytest.mark.usefixtures("mean_width")
def test_a_new_one_is_measured_calibrated_and_merged_across_chunks():
    options = {"properties": "mean_width", "spacing": (2, 3), "unit": "um"}
    known = cc.measure(LABELS, **options | {"properties": ["area", "perimeter"]})
    table = cc.measure(LABELS, **options)
    assert table == {
        "label": [1, 2],
        "mean_width": 2 * known["area"] / known["perimeter"],
        "mean_width_um": 2 * known["area_um2"] / known["perimeter_um"],
    }
    with pytest.raises(ValueError, match="'mean_width', which needs 2D objects"):
        cc.measure(LABELS[None], properties="mean_width")
    assert cc.measure(pytest.importorskip("dask.array").from_array(LABELS, 3), **options) == table
