"""What this process may use of the machine, and how workers take turns with jobs too large to overlap."""

import fcntl
import math
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_BYTES_PER_PIXEL = 48  # The source, a reflected border, two results and a field or noise.


def _control_group(name: str) -> list[int]:
    """A container's limit, which the machine's own figures don't show."""
    with suppress(OSError, ValueError):
        return [int(word) for word in Path("/sys/fs/cgroup", name).read_text().split()]
    return []


def usable_cpus() -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = _control_group("cpu.max")
    if not quota:
        quota = _control_group("cpu/cpu.cfs_quota_us") + _control_group("cpu/cpu.cfs_period_us")
    return min(cpus, math.ceil(quota[0] / quota[1])) if len(quota) == 2 and quota[0] > 0 else cpus


def usable_memory() -> int:
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([physical, *_control_group("memory.max"), *_control_group("memory/memory.limit_in_bytes")])


class Allowance(NamedTuple):
    """One worker's part of the memory. Each worker has a byte of a lock file, which stands for its part.

    For a larger job it locks its neighbours' bytes too. The system frees a dead worker's locks.
    """

    lock_file: int
    worker: int
    workers: int
    size: int


_allowance: Allowance | None = None
_is_holding = False


def set_allowance(allowance: Allowance) -> None:
    global _allowance
    _allowance = allowance


def reserve(pixels: int) -> None:
    """Wait until an image of this size fits beside the other workers' jobs."""
    reserve_bytes(pixels * _BYTES_PER_PIXEL)


def reserve_bytes(size: int) -> None:
    """Wait until a job of this size fits beside the other workers' jobs."""
    global _is_holding
    if not _allowance or size <= _allowance.size:
        return
    release()
    parts = min(math.ceil(size / _allowance.size), _allowance.workers)
    first_part = min(_allowance.worker // parts * parts, _allowance.workers - parts)
    fcntl.lockf(_allowance.lock_file, fcntl.LOCK_EX, parts, first_part)
    _is_holding = True


def release() -> None:
    global _is_holding
    if _allowance and _is_holding:
        fcntl.lockf(_allowance.lock_file, fcntl.LOCK_UN)
        _is_holding = False


def keep_freed_memory() -> None:
    """glibc hands each large array back to the system and faults it in again, which costs a sixth of a run."""
    import ctypes

    trim_threshold, most_mappings = -1, -4
    if tune := getattr(ctypes.CDLL(None), "mallopt", None):
        tune(most_mappings, 0)
        tune(trim_threshold, 128 << 20)
