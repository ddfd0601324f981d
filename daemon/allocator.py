"""Tunes glibc's allocator: for speed in a replay, and for a low peak in a worker. Elsewhere it does nothing."""

import ctypes
import resource

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # from malloc.h
LARGEST_IN_HEAP, MOST_KEPT = 32 << 20, 128 << 20  # bytes: of one array, and of the free room at the heap's end
GROWTH_KB = 8 << 10  # of the peak, between two releases: pages that are released cost time when they are used again

_LIBC = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBC, "malloc_trim")


def keep_freed_memory() -> None:
    """By default a batch's large arrays go back to the system, only to be asked for again by the next batch."""
    if _IS_GLIBC:
        _LIBC.mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP)
        _LIBC.mallopt(M_TRIM_THRESHOLD, MOST_KEPT)


class Allocator:
    """Make it before any thread starts. By default each has its own heap, whose free room the others cannot use."""

    def __init__(self) -> None:
        self._peak_kb = 0
        if _IS_GLIBC:
            _LIBC.mallopt(M_ARENA_MAX, 1)

    def release_if_grown(self) -> None:
        """Returns free pages in the middle of the heap, such as those of users who have left the cache."""
        peak_kb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        if _IS_GLIBC and peak_kb > self._peak_kb + GROWTH_KB:
            self._peak_kb = peak_kb
            _LIBC.malloc_trim(0)
