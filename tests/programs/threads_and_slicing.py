"""napari colours wide ids in a parallel Numba kernel. Ours must be able to run beside it."""

from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
from napari.components import ViewerModel

import napari_cc as cc

MASK = np.random.default_rng(0).random((4, 700, 700)) < 0.45


def work(number):
    frame = MASK[number % len(MASK)]
    _, stats = cc.label_with_stats(cc.dilate(frame, [[1]], device="cpu"), device="cpu")
    return stats["area"].sum() == cc.integral_image(frame, device="cpu")[-1, -1] == frame.sum()


viewer = ViewerModel()
viewer.add_labels(cc.label(MASK, axes=(1, 2)))
numba.threading_layer()  # raises unless napari has run a parallel kernel
with ThreadPoolExecutor(8) as pool:
    jobs, slices = [pool.submit(work, number) for number in range(400)], 0
    while slices < 30 or not jobs[-1].done():
        viewer.dims.set_current_step(0, (slices := slices + 1) % len(MASK))
assert all(job.result() for job in jobs)
