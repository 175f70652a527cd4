"""The cores and the memory that this process may use. Containers and Slurm limit both by control groups."""

import math
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import psutil

MEMBERSHIP = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")
# In versions 2 and 1: the file of the limit, and the entry of memory.stat that counts what cannot be reclaimed.
MEMORY_FILES = {"memory.max": "anon", "memory.limit_in_bytes": "total_rss"}


def cores() -> int:
    allowed = os.process_cpu_count() or 1
    return min([allowed, *_cpu_quotas()])


def free_memory() -> int:
    """What the machine has free, or what the tightest limit leaves if that is less."""
    free = int(psutil.virtual_memory().available)
    for group in _groups("memory"):
        for name, entry in MEMORY_FILES.items():
            match _words(group / name):
                case [limit] if limit.isdigit():
                    words = _words(group / "memory.stat")
                    used = dict(zip(words[::2], words[1::2])).get(entry, 0)
                    free = min(free, max(0, int(limit) - int(used)))
    return free


@cache
def _cpu_quotas() -> list[int]:
    """In cores, rounded up."""
    quotas = []
    for group in _groups("cpu"):
        words = _words(group / "cpu.max") or _words(group / "cpu.cfs_quota_us") + _words(
            group / "cpu.cfs_period_us"
        )
        match words:
            case [quota, period] if quota.isdigit():
                quotas.append(math.ceil(int(quota) / int(period)))
    return quotas


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of all above it, since a limit on any of them binds."""
    for line in _text(MEMBERSHIP).splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):  # version 2 names none
            own = Path(name.lstrip("/"))
            yield from (GROUPS / controllers / folder for folder in (own, *own.parents))


def _words(path: Path) -> list[str]:
    return _text(path).split()


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:  # there is no such limit, or this is not Linux
        return ""
