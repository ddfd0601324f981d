"""Learning every fold's heads in the same passes over the authors."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import compiled
from agewatch.profiling.features.bags import RESERVED, TERMS, WEIGHT_BITS, WEIGHT_MASK
from agewatch.profiling.features.terms import PAIRS
from agewatch.profiling.models.heads import FOLDS, FREQUENCY, HEADS, LANES, RARITY, Heads, joined, places
from agewatch.profiling.models.hinge import Hinge, Rows, margins

_LEAST_AUTHORS = 3  # who must use a term; rarer ones could only identify a person
_PAIR_WEIGHT = 0.7
_RARITY_UNITS = 11  # to a nat, in the table's one byte
_PASSES = 5
_LEAST_STEPS = 20_000  # a small corpus gets more passes
_MOST_PASSES = 40
_INTERCEPT_STEP = 0.02
_SMOOTHING = 1.0
_CHUNK = 512  # bags copied at a time


class Matrix:
    """Authors as unit-length rows of frequency times rarity. With `base`, its terms keep their rarity."""

    def __init__(self, bags: Sequence[bytes], base: Heads | None = None) -> None:
        users = np.zeros(TERMS, np.int32)
        for entries, _ in _chunks(bags):
            _count(entries, users)
        users[:RESERVED] = 0
        rarity = (np.log(max(len(bags), 1) / np.maximum(users, 1, dtype=np.float32)) + 1) * (users >= _LEAST_AUTHORS)
        # Rare pairs collide, so a pair's term must stand out from what collisions alone would give it.
        pairs = users[PAIRS.start :]
        rarity[PAIRS.start :] *= _PAIR_WEIGHT * (pairs >= _LEAST_AUTHORS + np.median(pairs))
        levels = np.minimum(np.rint(rarity * _RARITY_UNITS), 127).astype(np.int8)
        if base is not None:
            levels[base.terms] = base.table[1:, RARITY]
        levels[:RESERVED] = 0
        self.base = base
        self.terms = np.flatnonzero(levels).astype(np.uint32)
        self.rarity = levels[self.terms]
        cells = int(users[self.terms].sum()) + 1
        self.rows = Rows(np.zeros(len(bags) + 1, np.int64), np.empty(cells, np.int32), np.empty(cells, np.float32))
        columns = places(self.terms)
        for number, chunk in enumerate(_chunks(bags)):
            _fill(*chunk, columns, levels, FREQUENCY, self.rows.starts[number * _CHUNK :], *self.rows[1:])

    def learn(
        self, bounds: NDArray[Any], folds: NDArray[np.int64], start: NDArray[np.float32] | None = None
    ) -> tuple[Heads, NDArray[np.float32]]:
        """The heads, and each row's margins from those that never saw it.

        `bounds[row]` is the lowest margin, the highest and the step, for each head. `start` is a row of weights for
        each of the base's terms and a last one of intercepts, with a column for each fold and head.
        """
        lanes = np.zeros((len(bounds), 3, LANES), np.float32)
        lanes[:, :, :RARITY] = np.tile(bounds, FOLDS)
        lanes[:, 2, :RARITY] *= np.arange(RARITY) // HEADS != folds[:, None]
        learner = Hinge(len(self.terms), LANES, 1.0, _INTERCEPT_STEP, smoothing=_SMOOTHING)
        if start is not None and self.base is not None:
            learner.weights[np.append(self.terms.searchsorted(self.base.terms), -1), :RARITY] = start
        taught, random = np.flatnonzero(bounds[:, 2].any(axis=1)), np.random.default_rng(0)
        passes = _PASSES if self.base else min(max(_PASSES, _LEAST_STEPS // max(len(taught), 1)), _MOST_PASSES)
        learner.learn_bounds(self.rows, lanes, np.concatenate([random.permutation(taught) for _ in range(passes)]))
        weights = learner.coefficients()
        del learner
        found = margins(self.rows, weights)[:, :RARITY].reshape(-1, FOLDS, HEADS)[np.arange(len(folds)), folds]
        scales = np.maximum(np.abs(weights[:-1]).max(axis=0, initial=0), 1e-9) / 127
        table = np.zeros((len(self.terms) + 1, LANES), np.int8)
        table[1:] = np.rint(weights[:-1] / scales)
        table[1:, RARITY] = self.rarity
        return Heads(self.terms, table, scales[:RARITY], weights[-1, :RARITY].copy()), found


def _chunks(bags: Sequence[bytes]) -> Iterator[tuple[NDArray[np.uint32], NDArray[np.int64]]]:
    return (joined(bags[start : start + _CHUNK]) for start in range(0, len(bags), _CHUNK))


@compiled
def _count(entries: Any, users: Any) -> None:
    for entry in entries:
        users[entry >> WEIGHT_BITS] += 1


@compiled
def _fill(
    entries: Any, ends: Any, known: Any, rarity: Any, frequency: Any, starts: Any, columns: Any, values: Any
) -> None:
    first, cell = 0, starts[0]
    for row in range(len(ends)):
        squares = np.float32(1e-9)
        for entry in entries[first : ends[row]]:
            term = entry >> WEIGHT_BITS
            value = frequency[entry & WEIGHT_MASK] * np.float32(rarity[term])
            columns[np.uint64(cell)], values[np.uint64(cell)] = known[term] - 1, value
            squares += value * value
            cell += known[term] > 0
        scale = np.float32(1) / np.sqrt(squares)
        for place in range(np.uint64(starts[row]), np.uint64(cell)):
            values[place] *= scale
        first, starts[row + 1] = ends[row], cell
