"""Memory settings for a process that reads a file, answers and ends. Tidying up as it goes would only slow it."""

import ctypes
import gc
import os
import platform

CYCLE_THRESHOLD = 200_000  # at Python's own, a sixth of the time can go on searching in vain for cycles
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # see mallopt(3)
KEPT_BYTES, LARGEST_KEPT_BYTES = 2**30, 2**25


def tune_for_one_run() -> None:
    """Call it before Arrow is imported."""
    gc.set_threshold(CYCLE_THRESHOLD)
    if platform.libc_ver()[0] == "glibc":
        # Freed columns are kept for the next ones. Given back to the system, each page would be cleared anew.
        libc = ctypes.CDLL(None)
        libc.mallopt(M_TRIM_THRESHOLD, KEPT_BYTES)
        libc.mallopt(M_MMAP_THRESHOLD, LARGEST_KEPT_BYTES)
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # so that NumPy can use what Arrow frees
