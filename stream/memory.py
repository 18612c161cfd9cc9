"""Refuses a file that cannot fit into memory before it is read, since the system may end the program without a word."""

import sys
from contextlib import suppress
from pathlib import Path

import psutil

from stream.errors import InputError

CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
TOO_LARGE = "give fewer rows or columns, or use a machine with more memory"


def free_bytes() -> int:
    process = psutil.Process()
    used = process.memory_info()
    free = [psutil.virtual_memory().total + psutil.swap_memory().total - used.rss]
    if sys.platform == "linux":
        free += [cap - used.vms for cap in process.rlimit(psutil.RLIMIT_AS) if cap > 0]
        for limit in CONTAINER_LIMITS:
            with suppress(OSError, ValueError):  # there is no such file, or it says "max"
                free.append(int(Path(limit).read_text()) - used.rss)
    return max(min(free), 0)


def check_room(name: object, needed_bytes: int) -> None:
    """Raises InputError."""
    if needed_bytes > (free := free_bytes()):
        raise InputError(
            f"{name} is too large: reading it takes over {needed_bytes / 1e9:.1f} GB of memory, "
            f"and {free / 1e9:.1f} GB are left; {TOO_LARGE}"
        )
