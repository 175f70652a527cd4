"""Limits as containers and Slurm set them: on a group above the process's own."""

import os

import pytest

from adaptnet import machine

MIB = 2**20
VERSION_2 = {
    "membership": "0::/slurm/job_7/step_0/task_0",
    "slurm/cpu.max": "max 100000",
    "slurm/job_7/cpu.max": "250000 100000",
    "slurm/job_7/memory.max": str(300 * MIB),
    "slurm/job_7/memory.stat": f"anon {100 * MIB}\nfile {150 * MIB}",
    "slurm/job_7/step_0/task_0/memory.max": "max",
}
VERSION_1 = {
    "membership": "4:memory:/slurm/job_7/step_0\n3:cpu,cpuacct:/slurm/job_7/step_0\n1:name=systemd:/",
    "cpu,cpuacct/slurm/job_7/cpu.cfs_quota_us": "250000",
    "cpu,cpuacct/slurm/job_7/cpu.cfs_period_us": "100000",
    "cpu,cpuacct/slurm/job_7/step_0/cpu.cfs_quota_us": "-1",
    "cpu,cpuacct/slurm/job_7/step_0/cpu.cfs_period_us": "100000",
    "memory/slurm/job_7/memory.limit_in_bytes": str(300 * MIB),
    "memory/slurm/job_7/memory.stat": f"rss 0\ntotal_rss {100 * MIB}",
    "memory/slurm/job_7/step_0/memory.limit_in_bytes": "9223372036854771712",
}
# The membership names a folder of the host, and the container's own group is mounted as the root.
CONTAINER = {
    "membership": "0::/docker/4f2a",
    "cpu.max": "300000 100000",
    "memory.max": str(300 * MIB),
    "memory.stat": f"anon {100 * MIB}",
}


@pytest.fixture
def groups(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(machine, "GROUPS", tmp_path)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    machine._cpu_quotas.cache_clear()
    yield tmp_path
    machine._cpu_quotas.cache_clear()


@pytest.mark.parametrize("files", [VERSION_2, VERSION_1, CONTAINER])
def test_the_tightest_limit_binds(files, groups):
    for name, text in files.items():
        (groups / name).parent.mkdir(parents=True, exist_ok=True)
        (groups / name).write_text(f"{text}\n")
    assert (machine.cores(), machine.free_memory()) == (3, 200 * MIB)


def test_without_groups_the_whole_machine_counts(groups):
    assert machine.cores() == 64 and machine.free_memory() > 300 * MIB
