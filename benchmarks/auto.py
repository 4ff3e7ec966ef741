"""How much slower `device="auto"` is than the better device, for host arrays. Needs a GPU."""

from functools import partial

import napari_cc as cc

from .calls import CALLS
from .harness import clock, interleaved
from .inputs import Images


def main() -> None:
    images, all_threads = Images("cuda", 0), cc.get_threads()
    print(f"{'threads, side, call':<32}   cpu ms  cuda ms  auto ms  slower")
    for side in (1200, 3000, 7000):
        mask, grey = images.blobs((side, side)).get(), images.grey((side, side), "u2").get()
        inputs = (mask, grey, cc.label(mask))
        for threads in (2, all_threads):
            cc.set_threads(threads)
            for name, call in CALLS.items():
                calls = {on: partial(call, *inputs, device=on) for on in ("cpu", "cuda", "auto")}
                for each in calls.values():
                    each()
                cpu, cuda, auto = interleaved(calls, clock, 0.15).values()
                case = f"{threads}, {side}, {name}"
                slower = auto / min(cpu, cuda) - 1
                print(f"{case:<32} {cpu:8.2f} {cuda:8.2f} {auto:8.2f} {slower:7.0%}")


if __name__ == "__main__":
    main()
