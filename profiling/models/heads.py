"""Learnt linear heads over an author's terms, in the compact form in which they are stored and scored."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import compiled
from agewatch.profiling.features.bags import ONE, TERMS, WEIGHT_BITS, WEIGHT_MASK

FOLDS, HEADS = 5, 3
RARITY = FOLDS * HEADS  # the lane after every fold's heads holds the term's inverse document frequency
LANES = RARITY + 1

# By a bag's weight: 1 + log of the count, and the count itself once it has decayed below 1.
_COUNTS = np.arange(WEIGHT_MASK + 1) / ONE
FREQUENCY = (np.minimum(_COUNTS, 1) + np.log(np.maximum(_COUNTS, 1))).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Heads:
    """Three heads, each learnt five times with one fold of the authors left out.

    A margin is the weights times the author's unit-length vector of frequency times rarity. Row i + 1 of `table`
    belongs to `terms[i]`, and row 0, all zeros, to every other term. Weights are `table * scales`.
    """

    terms: NDArray[np.uint32]
    table: NDArray[np.int8]
    scales: NDArray[np.float32]
    intercepts: NDArray[np.float32]

    def __post_init__(self) -> None:
        found = [(array.dtype.str, array.shape) for array in (self.terms, self.table, self.scales, self.intercepts)]
        size = self.terms.size
        if found != [("<u4", (size,)), ("|i1", (size + 1, LANES)), ("<f4", (RARITY,)), ("<f4", (RARITY,))]:
            raise ValueError("its weights are malformed")
        if self.terms.max(initial=0) >= TERMS:
            raise ValueError("it has unknown terms")
        self.table.flags.writeable = False  # as in a loaded model, so that Numba compiles one loop for both

    @cached_property
    def _rows(self) -> NDArray[np.uint32]:
        return places(self.terms)

    def margins(self, bags: Sequence[bytes]) -> NDArray[np.float32]:
        """A margin for each bag, fold and head."""
        sums = np.empty((len(bags), LANES), np.float32)
        _sums(*joined(bags), self._rows, self.table, FREQUENCY, sums)
        found: NDArray[np.float32] = sums[:, :RARITY] * self.scales + self.intercepts
        return found.reshape(-1, FOLDS, HEADS)


def places(terms: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """For every possible term, 1 + its place in `terms`, or 0."""
    found = np.zeros(TERMS, np.uint32)
    found[terms] = np.arange(1, len(terms) + 1)
    return found


def joined(bags: Sequence[bytes]) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """The bags' entries, and where each bag ends."""
    return np.frombuffer(b"".join(bags), np.uint32), np.fromiter(map(len, bags), np.int64, len(bags)).cumsum() >> 2


@compiled
def _sums(entries: Any, ends: Any, rows: Any, table: Any, frequency: Any, sums: Any) -> None:
    total, start = np.empty(LANES, np.float32), 0
    for bag in range(len(ends)):
        squares = np.float32(1e-9)
        for lane in range(LANES):
            total[lane] = 0
        for entry in entries[start : ends[bag]]:
            row = rows[entry >> WEIGHT_BITS]
            value = frequency[entry & WEIGHT_MASK] * np.float32(table[row, RARITY])
            squares += value * value
            for lane in range(LANES):
                total[lane] += np.float32(table[row, lane]) * value
        for lane in range(LANES):
            sums[bag, lane] = total[lane] / np.sqrt(squares)
        start = ends[bag]
