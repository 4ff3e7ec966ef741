"""The memory and the cores that this process may use, inside a container or a Slurm job too.

`distributed.system` reads only the root control group, and so misses a Slurm job's, and neither it
nor `dask.system` says how much of a limit is in use.
"""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil
from numba import config

_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
#: A control group's files for its limit and its usage, and its prefix in memory.stat: v2, then v1.
_MEMORY_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)


def free_memory() -> int:
    """Bytes that can still be taken without swapping, and without the process being killed."""
    machine = psutil.virtual_memory()
    free = [machine.available]
    for group in _control_groups("memory"):
        for limit_file, usage_file, prefix in _MEMORY_FILES:
            with contextlib.suppress(OSError, ValueError):  # absent, or "max"
                if (limit := int((group / limit_file).read_text())) < machine.total:
                    free.append(limit - int((group / usage_file).read_text()))
                    free[-1] += _file_cache(group, prefix)
    # Some clusters enforce a job's memory by polling, with no control group.
    by_core = _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE")
    if megabytes := _slurm("MEM_PER_NODE") or by_core:
        free.append(megabytes * 2**20 - psutil.Process().memory_info().rss)
    return max(min(free), 0)


def usable_cores() -> int:
    """NUMBA_NUM_THREADS if it is set, or else the least that any limit allows."""
    cores = [config.NUMBA_NUM_THREADS]  # by default, the cores that the process is bound to
    if "NUMBA_NUM_THREADS" in os.environ:
        return cores[0]
    for group in _control_groups("cpu"):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with contextlib.suppress(OSError, ValueError):
                quota, period = " ".join((group / name).read_text() for name in files).split()
                cores.append(math.ceil(int(quota) / int(period)))
    cores.append(_slurm("CPUS_PER_TASK") or _slurm("CPUS_ON_NODE"))
    return min(count for count in cores if count > 0)


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's Linux control group and of its parents, whose limits bind."""
    with contextlib.suppress(OSError, ValueError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = PurePosixPath(path).relative_to("/")
                yield from (_CGROUPS / controllers / each for each in (own, *own.parents))


def _file_cache(group: Path, prefix: str) -> int:
    """It counts as usage, but the system gives it up before it kills a process."""
    sizes = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
    return sum(int(sizes.get(f"{prefix}{kind}_file", 0)) for kind in ("active", "inactive"))


def _slurm(name: str) -> int:
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdecimal() else 0
