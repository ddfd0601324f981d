"""Tunes glibc's allocator: for speed in a replay, and for a low peak in a worker. Elsewhere it does nothing."""

import ctypes
import time

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # from malloc.h
LARGEST_IN_HEAP, MOST_KEPT = 32 << 20, 128 << 20  # bytes: of one array, and of the free room at the heap's end
RELEASE_SECONDS = 3.0  # between two releases: pages that are released cost time when they are used again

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
        self._released = time.monotonic()
        if _IS_GLIBC:
            _LIBC.mallopt(M_ARENA_MAX, 1)

    def release_if_due(self) -> None:
        """Returns free pages in the middle of the heap, such as those of users who have left the cache."""
        if _IS_GLIBC and time.monotonic() > self._released + RELEASE_SECONDS:
            self._released = time.monotonic()
            _LIBC.malloc_trim(0)
