"""Making glibc's allocator suit pictures of several megabytes that come and go on many threads."""

import ctypes
import os

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def pool_memory() -> None:
    """Call it before any thread starts.

    By default there are eight pools a core, each of which stays as large as its busiest moment, and
    freed pictures go back to the kernel, to be faulted in again page by page.
    """
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_ARENA_MAX, max(len(os.sched_getaffinity(0)) // 2, 1))
    mallopt(_M_MMAP_THRESHOLD, 32 << 20)  # the most it takes
    mallopt(_M_TRIM_THRESHOLD, 64 << 20)
