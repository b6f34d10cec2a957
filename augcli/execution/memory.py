"""What this process may use of the machine, and how workers take turns with images too large to overlap."""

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
    quota = _control_group("cpu.max") or _control_group("cpu/cpu.cfs_quota_us") + _control_group(
        "cpu/cpu.cfs_period_us"
    )
    return min(cpus, math.ceil(quota[0] / quota[1])) if len(quota) == 2 and quota[0] > 0 else cpus


def usable_memory() -> int:
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([physical, *_control_group("memory.max"), *_control_group("memory/memory.limit_in_bytes")])


class Seat(NamedTuple):
    """Each worker has one byte of a shared file, for its share of half the memory.

    For a larger image it locks its neighbours' bytes too. The system frees a dead worker's locks.
    """

    descriptor: int
    number: int
    seats: int
    share: int


_seat: Seat | None = None
_is_holding = False


def take_seat(seat: Seat) -> None:
    global _seat
    _seat = seat


def reserve(pixels: int) -> None:
    """Wait until an image of this size fits beside the other workers'."""
    global _is_holding
    if _seat and pixels * _BYTES_PER_PIXEL > _seat.share:
        release()
        needed = min(math.ceil(pixels * _BYTES_PER_PIXEL / _seat.share), _seat.seats)
        fcntl.lockf(_seat.descriptor, fcntl.LOCK_EX, needed, min(_seat.number // needed * needed, _seat.seats - needed))
        _is_holding = True


def release() -> None:
    global _is_holding
    if _seat and _is_holding:
        fcntl.lockf(_seat.descriptor, fcntl.LOCK_UN)
        _is_holding = False


def keep_freed_memory() -> None:
    """glibc hands each large array back to the system and faults it in again, which costs a sixth of a run."""
    import ctypes

    trim_threshold, mmap_threshold = -1, -3
    if tune := getattr(ctypes.CDLL(None), "mallopt", None):
        tune(mmap_threshold, 32 << 20)
        tune(trim_threshold, 128 << 20)
