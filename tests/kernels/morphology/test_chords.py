import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import napari_cc as cc
from napari_cc_kernels.morphology.chords import program_for
from tests.strategies import generators


@given(rng=generators, density=st.sampled_from([0.1, 0.6, 0.97, 1]))
def test_a_program_reads_exactly_the_footprint(rng, density):
    cells = rng.random(rng.integers(1, (5, 20, 40))) < density
    cells.flat[-1] = True
    buffers = {0: {(0, 0, 0)}}
    for stage in program_for(cells).stages:
        assert stage.shifts.min() >= 0
        read = {tuple(cell + shift) for cell in buffers[stage.source] for shift in stage.shifts}
        buffers[stage.target] = read | (buffers[stage.target] if stage.keeps else set())
    assert buffers[stage.target] == set(map(tuple, np.argwhere(cells)))


def test_a_box_costs_little_at_any_size_and_a_disk_follows_its_diameter():
    assert (
        program_for(cc.footprint("box", 500)[None]).cost
        < 2.5 * program_for(cc.footprint("box", 15)[None]).cost
    )
    for radius in (15, 50, 200):
        assert program_for(cc.footprint("ball", radius)[None]).cost < 3.5 * (2 * radius + 1)
