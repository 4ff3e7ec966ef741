import psutil
import pytest

from napari_cc_kernels._base import limits

MIB = 2**20
JOB = "slurm/job_7"


@pytest.fixture
def system(tmp_path, monkeypatch):
    """Gives the function that writes a machine's control groups. It has 64 cores and 1 TiB."""
    for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE", "CPUS_PER_TASK"):
        monkeypatch.delenv(f"SLURM_{name}", raising=False)
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    memory = psutil.virtual_memory()._replace(total=2**40, available=2**39)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(limits.config, "NUMBA_NUM_THREADS", 64)
    monkeypatch.setattr(limits, "_MEMBERSHIP", tmp_path / "self")
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return write


SYSTEMS = {
    "a container": {
        "self": "0::/",
        "memory.max": 900 * MIB,
        "memory.current": 700 * MIB,
        "memory.stat": f"anon 1\nactive_file {40 * MIB}\ninactive_file {60 * MIB}",
        "cpu.max": "250000 100000",
    },
    "a job, whose step has no limit of its own": {
        "self": f"0::/{JOB}/step_0",
        f"{JOB}/step_0/memory.max": "max",
        f"{JOB}/step_0/cpu.max": "max 100000",
        f"{JOB}/memory.max": 400 * MIB,
        f"{JOB}/memory.current": 100 * MIB,
        f"{JOB}/cpu.max": "300000 100000",
    },
    "version 1, with the container's group mounted as the root": {
        "self": "5:memory:/docker/abc\n4:cpu,cpuacct:/docker/abc\n0::/",
        "memory/memory.limit_in_bytes": 900 * MIB,
        "memory/memory.usage_in_bytes": 700 * MIB,
        "memory/memory.stat": f"inactive_file 0\ntotal_inactive_file {100 * MIB}",
        "cpu,cpuacct/cpu.cfs_quota_us": 300000,
        "cpu,cpuacct/cpu.cfs_period_us": 100000,
    },
}


@pytest.mark.parametrize("name", SYSTEMS)
def test_control_groups(system, name):
    system(SYSTEMS[name])
    assert (limits.free_memory(), limits.usable_cores()) == (300 * MIB, 3)


def test_no_limit(system):
    assert (limits.free_memory(), limits.usable_cores()) == (2**39, 64)
    system({"self": "4:cpu:/", "cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000})
    assert limits.usable_cores() == 64


@pytest.mark.parametrize(
    "job",
    [
        {"MEM_PER_NODE": "64000", "CPUS_PER_TASK": "4", "CPUS_ON_NODE": "16"},
        {"MEM_PER_CPU": "16000", "CPUS_ON_NODE": "4"},
    ],
)
def test_a_slurm_job_without_control_groups(system, monkeypatch, job):
    for name, value in job.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    used = psutil.Process().memory_info().rss
    assert limits.free_memory() == pytest.approx(64000 * MIB - used, abs=16 * MIB)
    assert limits.usable_cores() == 4
    monkeypatch.setenv("NUMBA_NUM_THREADS", "64")
    assert limits.usable_cores() == 64
