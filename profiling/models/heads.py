"""Learnt linear heads over an author's terms, in the compact form in which they are stored and scored."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import compiled
from agewatch.profiling.features.terms import TERMS
from agewatch.profiling.models import tf_idf
from agewatch.profiling.models.folds import FOLDS
from agewatch.profiling.ragged import Ragged

HEADS = 3
IDF = HEADS  # the column after the heads' holds the term's inverse document frequency
_LARGEST = 127  # weight, in a byte


@dataclass(frozen=True, eq=False)
class Heads:
    """Three heads in one or more versions: each of FOLDS versions has left out one fold of the authors.

    A margin is the weights times the author's TF-IDF vector at unit length. `table[version, i]` belongs to `terms[i]`,
    and the weights are that times `scales[version]`.
    """

    terms: NDArray[np.uint32]
    table: NDArray[np.int8]
    scales: NDArray[np.float32]
    intercepts: NDArray[np.float32]

    def __post_init__(self) -> None:
        found = [(array.dtype.str, array.shape) for array in (self.terms, self.table, self.scales, self.intercepts)]
        size, by_head = self.terms.size, ("<f4", (versions := len(self.table), HEADS))
        if found != [("<u4", (size,)), ("|i1", (versions, size, HEADS + 1)), by_head, by_head]:
            raise ValueError("its weights are malformed")
        if (
            versions not in (1, FOLDS)
            or not size
            or self.terms[-1] >= TERMS
            or np.any(self.terms[1:] <= self.terms[:-1])
        ):
            raise ValueError("its terms are malformed")
        self.table.flags.writeable = False  # as in a loaded model, so that Numba compiles one loop for both

    @classmethod
    def rounded(
        cls,
        terms: NDArray[np.uint32],
        idf: NDArray[np.int8],
        weights: NDArray[np.float32],
        scales: NDArray[np.float32] | None = None,
    ) -> Self:
        """`weights[term, version, head]`, with a last row of intercepts, at one byte each.

        With the `scales` of earlier heads, a weight that has not changed keeps its byte.
        """
        if scales is None:
            scales = np.maximum(np.maximum(weights[:-1].max(axis=0), -weights[:-1].min(axis=0)), 1e-9) / _LARGEST
        table = np.empty((len(scales), len(terms), HEADS + 1), np.int8)
        _round(weights, 1 / scales, np.array(idf), table)
        return cls(terms, table, scales, weights[-1].copy())

    @property
    def folded(self) -> bool:
        return len(self.table) > 1

    @property
    def idf(self) -> NDArray[np.int8]:
        return self.table[0, :, IDF]

    def weights(self) -> NDArray[np.float32]:
        """As `rounded` takes them."""
        return np.vstack([self.table[:, :, :HEADS].transpose(1, 0, 2) * self.scales, self.intercepts[None]])

    @cached_property
    def pooled(self) -> "Heads":
        """The mean of the versions, which is better for an author whom none of them saw."""
        return Heads.rounded(self.terms, self.idf, self.weights().mean(axis=1, keepdims=True)) if self.folded else self

    @cached_property
    def _directory(self) -> NDArray[np.uint64]:
        return tf_idf.directory(self.terms)

    def margins(self, bags: Sequence[bytes], folds: NDArray[np.int64]) -> NDArray[np.float32]:
        """A margin for each bag and head, from the version that left out its fold."""
        products, lengths = self.products(Ragged.of(bags), folds)
        found: NDArray[np.float32] = products / lengths + self.intercepts[folds % len(self.table)]
        return found

    def products(self, runs: Ragged, folds: NDArray[np.int64]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """For each run of entries, its TF-IDF vector times each head's weights, and that vector's length."""
        versions, sums = folds % len(self.table), np.empty((len(runs), HEADS + 1), np.float32)
        _sums(*runs.arrays, versions, self._directory, self.table.view(np.int32)[:, :, 0], sums)
        return sums[:, :HEADS] * self.scales[versions], sums[:, HEADS:]


@compiled
def _round(weights: Any, factors: Any, idf: Any, table: Any) -> None:
    for term in range(len(idf)):
        for version in range(len(table)):
            for head in range(HEADS):
                level = np.rint(weights[term, version, head] * factors[version, head])
                table[version, term, head] = min(max(level, -_LARGEST), _LARGEST)
            table[version, term, IDF] = idf[term]


@partial(compiled, any_order=True)
def _products(cells: Any, values: Any, size: int) -> tuple[Any, Any, Any]:
    """Each cell is a row of a Heads' table, as one integer."""
    first = second = third = np.float32(0)
    for at in range(size):
        first += np.float32(np.int8(cells[at])) * values[at]
        second += np.float32(np.int8(cells[at] >> 8)) * values[at]
        third += np.float32(np.int8(cells[at] >> 16)) * values[at]
    return first, second, third


@compiled
def _sums(entries: Any, starts: Any, ends: Any, versions: Any, directory: Any, table: Any, sums: Any) -> None:
    longest = 0
    for run in range(len(ends)):
        longest = max(longest, ends[run] - starts[run])
    columns, cells, values = np.empty(longest, np.int32), np.empty(longest, np.int32), np.empty(longest, np.float32)
    for run in range(len(ends)):
        own = entries[starts[run] : ends[run]]
        size, sums[run, HEADS] = tf_idf.vector(own, directory, table[versions[run]], columns, cells, values)
        sums[run, 0], sums[run, 1], sums[run, 2] = _products(cells, values, size)
