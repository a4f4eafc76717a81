"""Making full use of the computer's cores and memory."""

import ctypes
import gc
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

M_MXFAST, M_TRIM_THRESHOLD, M_MMAP_MAX = 1, -1, -4
KEPT_BYTES = 2**31 - 1


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def keep_freed_memory() -> None:
    """glibc hands large blocks back at once, so each picture or training step would fault its pages in again.

    This holds for the whole process, so it is for commands and not for library calls.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, KEPT_BYTES)
        mallopt(M_MXFAST, 0)  # small freed blocks would keep the large ones between them from being joined


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes many objects and keeps them all, which the garbage collector would walk again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
