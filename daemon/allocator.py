"""When freed memory goes back to the system: late in a replay, for speed, and soon in a worker, for a low peak."""

import ctypes
import gc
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
        """Frees recent cycles, and returns the free pages in the middle of the heap. Call it between batches.

        A poll that times out leaves a cycle that holds a whole fetch, in too few objects to set the collector off.
        """
        if time.monotonic() < self._released + RELEASE_SECONDS:
            return
        self._released = time.monotonic()
        gc.collect(1)
        if _IS_GLIBC:
            _LIBC.malloc_trim(0)
