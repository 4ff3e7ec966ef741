"""Run every function on arrays that another thread keeps refilling, as a camera does.

The result may mix frames, or be an error. Run with NUMBA_BOUNDSCHECK=1, a stray index is an
IndexError; on a GPU, run it under compute-sanitizer. Arguments: a device and a number of rounds.
"""

import contextlib
import itertools
import sys
import threading

import numpy as np

import napari_cc as cc
from napari_cc_kernels import bin_counts, finite_range
from tests.rules.calls import CALLS

device, rounds = sys.argv[1], int(sys.argv[2])
xp = np if device == "cpu" else __import__("cupy")
rng, shape = np.random.default_rng(0), (6, 96, 130)
noise = rng.integers(0, 3, shape)
frames = [noise * 0, noise, noise * 0 + 1, noise[::-1] * 30000, (noise > 1) * 2]
image, boxes, picks = xp.zeros(shape, "u2"), np.zeros((200, 4), "i8"), np.zeros(200, "i8")
frames = [xp.asarray(frame.astype("u2")) for frame in frames]


def refill():
    with contextlib.nullcontext() if xp is np else xp.cuda.Stream(non_blocking=True) as stream:
        for turn in itertools.count():
            image[...] = frames[turn % len(frames)]
            boxes[:, 2:], picks[:] = (90, 10**9) if turn % 3 == 0 else (turn % 2, 0)
            if stream and turn % 16 == 0:
                stream.synchronize()
            if done.is_set():
                return


def histogram():
    low, high = finite_range(image)
    return low < high and bin_counts(image, low, high, device)


calls = [lambda call=call: call(image, axes=(1, 2), device=device) for call in CALLS.values()]
calls[list(CALLS).index("keep_labels")] = lambda: cc.keep_labels(image, [1], device=device)
calls += [
    histogram,
    lambda: cc.label_with_stats(image, device=device),
    lambda: cc.label_with_stats(image, connectivity=6, by_value=False, device=device),
    lambda: cc.crop(image[0], boxes, device=device),
    lambda: cc.crop(image, boxes, box_index=picks, device=device),
]
done, finished = threading.Event(), 0
sys.setswitchinterval(1e-4)
for call in calls:
    call()  # compiles
camera = threading.Thread(target=refill, daemon=True)
camera.start()
for _, call in itertools.product(range(rounds), calls):
    with contextlib.suppress(ValueError):
        call()
        finished += 1
done.set()
camera.join()
print(finished)
