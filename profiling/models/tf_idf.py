"""An author's TF-IDF vector, which learning and scoring both take from here."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import compiled
from agewatch.profiling.features.bags import ONE, WEIGHT_BITS, WEIGHT_MASK
from agewatch.profiling.features.terms import TERMS
from agewatch.profiling.intrinsics import bit_count

IDF_SHIFT = 24  # a term's cell is a 32-bit integer with its idf in the highest byte

# By a bag's weight: 1 + log of the count, and the count itself once it has decayed below 1.
_COUNTS = np.arange(WEIGHT_MASK + 1) / ONE
FREQUENCY = (np.minimum(_COUNTS, 1) + np.log(np.maximum(_COUNTS, 1))).astype(np.float32)


def directory(terms: NDArray[np.uint32]) -> NDArray[np.uint64]:
    """A map from a term to its place among the sorted `terms`, small enough for the processor's cache.

    For each run of 32 possible terms it has a bit for each that is present and, above those, how many came before.
    """
    present = np.zeros(TERMS, np.bool_)
    present[terms] = True
    bits = np.packbits(present, bitorder="little").view(np.uint32)
    before = np.append(0, np.bitwise_count(bits).cumsum(dtype=np.int64)[:-1]).astype(np.uint64)
    return before << np.uint64(32) | bits


@partial(compiled, any_order=True)
def _times_idf(cells: Any, values: Any, size: Any) -> Any:
    squares = np.float32(1e-9)
    for at in range(size):
        values[at] *= np.float32(cells[at] >> IDF_SHIFT)
        squares += values[at] * values[at]
    return np.sqrt(squares)


@compiled
def vector(entries: Any, directory: Any, table: Any, columns: Any, cells: Any, values: Any) -> tuple[int, Any]:
    """For each entry whose term is in the directory, writes its column, its cell of `table` and its TF-IDF value.

    Returns how many there are, and the vector's length.
    """
    size = np.int64(0)
    for entry in entries:
        term = np.int64(entry >> WEIGHT_BITS)
        run, bit = np.int64(directory[np.uint32(term >> 5)]), term & 31
        columns[np.uint32(size)] = (run >> 32) + bit_count(run & ((1 << bit) - 1))
        values[np.uint32(size)] = FREQUENCY[np.uint32(entry & WEIGHT_MASK)]
        size += (run >> bit) & 1
    for at in range(size):  # alone in its loop, so that many reads from memory overlap
        cells[at] = table[np.uint32(columns[at])]
    return int(size), _times_idf(cells, values, size)
