"""Two costs of memory that work in batches can avoid."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np

_LARGE_BYTES = 31 << 20  # just under the most that glibc adapts to


@cache
def keep_freed() -> None:
    """Has glibc keep one batch's arrays for the next, and not return them to the system only to ask for them again.

    It keeps twice as much as the largest block that has been freed; see M_MMAP_THRESHOLD in mallopt(3).
    """
    np.empty(_LARGE_BYTES, np.uint8)


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes next to no cycles. A search costs as much as the whole heap, however little set it off."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
