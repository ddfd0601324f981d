"""Keeps a worker from holding on to memory that it has done with."""

import ctypes
import gc
import time

from agewatch.profiling import memory

M_ARENA_MAX = -8  # from malloc.h
RELEASE_SECONDS = 3.0  # between two releases: pages that are released cost time when they are used again

_LIBC = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBC, "malloc_trim")


class Allocator:
    """Make it before any thread starts. By default each has its own heap, whose free room the others cannot use."""

    def __init__(self) -> None:
        self._released = time.monotonic()
        memory.keep_freed()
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
