"""Time one case beside its peers and its floor, check the results, and find its peak memory."""

import statistics
import time
import tracemalloc
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from napari_cc_kernels._cpu.pool import parallel_kernel, part_of, pool_for, threads_of

from .inputs import Array, Images

Call = Callable[[], Any]


class Peer(NamedTuple):
    call: Call
    #: Takes our result and the peer's. It is not timed.
    agrees: Callable[[Any, Any], bool]


class Case(NamedTuple):
    source: Array
    ours: Call
    peers: Mapping[str, Peer]


class Row(NamedTuple):
    """One operation: its target, the least geometric mean of the ratios, and its cases."""

    name: str
    device: str
    target: float | None
    cases: Callable[[Images], Iterator[tuple[str, Callable[[], Case]]]]


@dataclass
class Outcome:
    """Times are medians in milliseconds."""

    row: str
    target: float | None
    case: str
    ours: float
    peer: float
    peer_name: str
    floor: float
    #: Peak memory beyond input and output, over the size of those two.
    memory: float
    disagreeing: list[str]

    @property
    def ratio(self) -> float:
        return self.peer / self.ours


def run_case(row: Row, name: str, case: Case, seconds: float) -> Outcome:
    timer = _gpu_clock if row.device == "cuda" else clock
    result = case.ours()
    disagreeing = [key for key, peer in case.peers.items() if not peer.agrees(result, peer.call())]
    outputs = list(_arrays_in(result))
    floor = _floor(case.source, outputs)
    floor()
    written = sum(array.nbytes for array in outputs)
    del result, outputs
    calls = {"": case.ours, "floor": floor} | {key: peer.call for key, peer in case.peers.items()}
    times = interleaved(calls, timer, seconds)
    fastest = min(case.peers, key=times.__getitem__)
    extra = max(_peak_bytes(case.ours, row.device) - written, 0)
    memory = extra / (case.source.nbytes + written)
    return Outcome(
        row.name,
        row.target,
        name,
        times[""],
        times[fastest],
        fastest,
        times["floor"],
        memory,
        disagreeing,
    )


def clock(call: Call) -> float:
    start = time.perf_counter()
    result = call()  # noqa: F841  (freed after the clock is read)
    return (time.perf_counter() - start) * 1e3


def _gpu_clock(call: Call) -> float:
    import cupy

    wait = cupy.cuda.runtime.deviceSynchronize
    wait()
    return clock(lambda: (call(), wait()))


def interleaved(
    calls: Mapping[str, Call], clock: Callable[[Call], float], seconds: float
) -> dict[str, float]:
    """Take turns three times, so that a slow spell of the machine falls on all alike."""
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(3):
        for name, call in calls.items():
            if samples[name] and samples[name][0] > 4e3 * seconds:
                continue
            deadline = time.perf_counter() + seconds / 3
            samples[name].append(clock(call))
            while time.perf_counter() < deadline:
                samples[name].append(clock(call))
    return {name: statistics.median(times) for name, times in samples.items()}


def _arrays_in(result: Any) -> Iterator[Array]:
    if hasattr(result, "nbytes"):
        yield result
    else:
        for part in result.values() if isinstance(result, Mapping) else result:
            yield from _arrays_in(part)


@parallel_kernel
def _touch(part: int, parts: int, source: Array, fresh: Array) -> None:
    start, stop = part_of(len(source), part, parts)
    read, most = source[start:stop], np.uint8(0)
    for at in range(len(read)):
        most = max(most, read[at])
    start, stop = part_of(len(fresh), part, parts)
    written = fresh[start:stop]
    for at in range(len(written)):
        written[at] = most


def _floor(source: Array, outputs: list[Array]) -> Call:
    """One read of the input and one write of fresh outputs, on the side where each lies."""
    on_host = sum(a.nbytes for a in outputs if isinstance(a, np.ndarray))
    on_gpu = sum(a.nbytes for a in outputs) - on_host
    raw = source.ravel("A" if isinstance(source, np.ndarray) else "C").view(np.uint8)

    def touch_host(read: np.ndarray) -> Array:
        fresh = np.empty(on_host, np.uint8)
        pool = pool_for((read.nbytes + on_host) * 0.04)
        _touch(pool, threads_of(pool), threads_of(pool), read, fresh)
        return fresh

    if isinstance(source, np.ndarray):
        return lambda: touch_host(raw)

    import cupy

    words = raw[: len(raw) // 8 * 8].view(np.uint64)

    def touch_gpu() -> Array:
        fresh = cupy.empty(on_gpu, np.uint8)
        fresh.data.memset_async(1, on_gpu)
        return words.max(), fresh, touch_host(np.empty(0, np.uint8))

    return touch_gpu


def _peak_bytes(call: Call, device: str) -> int:
    """Bytes allocated at the peak, touched or not: on the host, plus on the GPU."""
    tracemalloc.start()
    if device == "cuda":
        import cupy

        pool = cupy.cuda.MemoryPool()
        with cupy.cuda.using_allocator(pool.malloc):
            call()
    else:
        call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak + (pool.total_bytes() if device == "cuda" else 0)
