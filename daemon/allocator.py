"""Tunes glibc's allocator for a process that works in batches. Elsewhere it does nothing."""

import ctypes
import resource

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # from malloc.h
LARGEST_IN_HEAP, MOST_KEPT = 32 << 20, 128 << 20  # bytes: of one array, and of the free room at the heap's end
GROWTH_KB = 8 << 10  # of the peak, between two releases: pages that are released cost time when they are used again


class Allocator:
    """Make it before any thread starts.

    By default each thread has its own heap, whose free room the others cannot use, and one batch's arrays go back to
    the system only to be asked for again by the next.
    """

    def __init__(self) -> None:
        libc = ctypes.CDLL(None)
        self._trim = getattr(libc, "malloc_trim", None)
        self._peak_kb = 0
        if self._trim:
            libc.mallopt(M_ARENA_MAX, 1)
            libc.mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP)
            libc.mallopt(M_TRIM_THRESHOLD, MOST_KEPT)

    def release_if_grown(self) -> None:
        """Returns free pages in the middle of the heap, such as those of users who have left the cache."""
        peak_kb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        if self._trim and peak_kb > self._peak_kb + GROWTH_KB:
            self._peak_kb = peak_kb
            self._trim(0)
