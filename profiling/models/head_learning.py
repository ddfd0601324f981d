"""Choosing the terms, and learning every fold's heads in the same passes over the authors."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import compiled
from agewatch.profiling.features.bags import WEIGHT_BITS
from agewatch.profiling.features.terms import PAIRS, RESERVED, TERMS
from agewatch.profiling.models import tf_idf
from agewatch.profiling.models.folds import FOLDS
from agewatch.profiling.models.heads import HEADS, Heads
from agewatch.profiling.models.hinge import Hinge, Rows, margins
from agewatch.profiling.ragged import Ragged

MOST_TERMS = 250_000
PASSES = 4

_LEAST_AUTHORS = 3  # who must use a term; rarer ones could only identify a person
_LEAST_SHARE = 1 / 2000  # of the authors, likewise: rarer terms cost time and add nothing
_PAIR_WEIGHTS = (100, 2000), (0.4, 0.7)  # by the number of authors: pairs take many to learn
_IDF_UNITS = 11  # to a nat, in the table's one byte
_LEAST_AUTHORS_A_PASS = 5000  # a smaller corpus gets more passes, up to this many times as many
_MOST_REPEATS = 5
_INTERCEPT_STEP = 0.02
_SMOOTHING = 1.0
_ONLINE_STEP = 0.3  # against a refit's, whose steps are averaged
_CENTRE_ROWS = 600
_USED = FOLDS * HEADS
_LANES = 16  # one cache line of weights
_LEVELS = 65_000  # of a value in a row, which takes two bytes: the rows are most of a refit's memory
_CHUNK = 512  # bags copied at a time


class Vocabulary:
    """The terms that enough of these authors use, and those of `base`, each with its idf."""

    def __init__(self, bags: Sequence[bytes], base: Heads | None = None, most: int = MOST_TERMS) -> None:
        users = authors_by_term(bags)
        least = max(_LEAST_AUTHORS, len(bags) * _LEAST_SHARE)
        kept = users >= least
        # Rare pairs collide, so a pair's term must stand out from what collisions alone would give it.
        kept[PAIRS.start :] = users[PAIRS.start :] >= least + np.median(users[PAIRS.start :: 64])
        terms = np.flatnonzero(kept)
        if len(terms) > most:
            terms = terms[np.argsort(-users[terms], kind="stable")[:most]]
        idf = np.log(len(bags) / users[terms]) + 1
        idf[terms >= PAIRS.start] *= np.interp(len(bags), *_PAIR_WEIGHTS)
        levels = np.zeros(TERMS, np.int8)
        levels[terms] = np.minimum(np.rint(idf * _IDF_UNITS), 127)
        if base is not None:
            levels[base.terms] = base.idf
        levels[:RESERVED] = 0
        levels[RESERVED] |= 1  # heads have a term even where the authors share none
        self.terms = np.flatnonzero(levels).astype(np.uint32)
        self.idf = levels[self.terms]
        self._directory, self._cells = tf_idf.directory(self.terms), self.idf.astype(np.int32) << tf_idf.IDF_SHIFT

    def rows(self, bags: Sequence[bytes]) -> Rows:
        """The authors' TF-IDF vectors, at unit length."""
        room = sum(map(len, bags)) // 4 + 1  # what is not written takes no memory
        starts, unit = np.zeros(len(bags) + 1, np.int64), np.float32(1 / _LEVELS)
        rows = Rows(starts, np.empty(room, np.int32), np.empty(room, np.uint16), unit)
        for number, chunk in enumerate(chunks(bags)):
            _fill(*chunk, self._directory, self._cells, starts[number * _CHUNK :], rows.columns, rows.values)
        return rows


def new_hinge(terms: int) -> Hinge:
    """The River estimator that holds every fold's heads. Each example's weight is its step."""
    return Hinge(terms, _LANES, 1.0, _INTERCEPT_STEP, smoothing=_SMOOTHING)


class HeadLearner:
    """Three heads for each fold, in one `Hinge`. Learning starts from `base`, if any.

    In its methods, `bounds[row]` is the lowest margin, the highest and the step, for each head. A row's fold is left
    out of one version of the heads, and fold -1 of none.
    """

    def __init__(self, vocabulary: Vocabulary, base: Heads | None = None) -> None:
        self.vocabulary = vocabulary
        self._hinge = new_hinge(len(vocabulary.terms))
        self._is_new = base is None
        self._centre = np.zeros(len(vocabulary.terms), np.float32)
        self._scales: NDArray[np.float32] | None = None
        if base:
            start = np.broadcast_to(base.weights(), (len(base.terms) + 1, FOLDS, HEADS)).reshape(-1, _USED)
            self._hinge.weights[np.append(vocabulary.terms.searchsorted(base.terms), -1), :_USED] = start

    def fit(self, rows: Rows, bounds: NDArray[Any], folds: NDArray[np.int64], passes: int = PASSES) -> None:
        """Passes over all the authors, and ends with the mean of the weights. Call it once, and first.

        The rows must be in the order of a hash. They are not shuffled again, so a few more change little.
        """
        taught = np.flatnonzero(bounds[:, 2].any(axis=1))
        if self._is_new:
            passes = int(passes * np.clip(_LEAST_AUTHORS_A_PASS / max(len(taught), 1), 1, _MOST_REPEATS))
        order = np.concatenate([taught[:: -1 if number % 2 else 1] for number in range(passes)])
        self._hinge.learn_many(rows, _lanes(bounds, folds), order)
        self._hinge.stop_averaging()
        self._hinge.step, self._hinge.intercept_step = _ONLINE_STEP, 0
        some = min(len(folds), _CENTRE_ROWS)
        cells = slice(rows.starts[some])
        self._centre += np.bincount(rows.columns[cells], rows.values[cells] * (rows.unit / some), len(self._centre))

    def learn_many(self, rows: Rows, bounds: NDArray[Any], folds: NDArray[np.int64]) -> None:
        """One small step for each row, less the steps' part along the mean author's vector.

        That part is most of what a batch of one class teaches, and it would only measure how typical each author is.
        """
        weights, centre = self._hinge.weights[:-1], self._centre
        before = centre @ weights
        self._hinge.learn_many(rows, _lanes(bounds, folds), np.random.default_rng(0).permutation(len(folds)))
        weights += np.outer(centre, (before - centre @ weights) / (centre @ centre + 1e-9))

    def margins(self, rows: Rows, folds: NDArray[np.int64]) -> NDArray[np.float32]:
        """Each row's margins from the heads that never saw its fold."""
        found = margins(rows, self._hinge.weights)[:, :_USED].reshape(-1, FOLDS, HEADS)
        return found[np.arange(len(folds)), folds]

    def heads(self) -> Heads:
        weights = self._hinge.weights[:, :_USED].reshape(-1, FOLDS, HEADS)
        heads = Heads.rounded(self.vocabulary.terms, self.vocabulary.idf, weights, self._scales)
        self._scales = heads.scales
        return heads


class Matrix:
    """A corpus as rows, for learning several sets of heads from it."""

    def __init__(self, bags: Sequence[bytes]) -> None:
        self._vocabulary = Vocabulary(bags)
        self._rows = self._vocabulary.rows(bags)

    def learn(self, bounds: NDArray[Any], folds: NDArray[np.int64]) -> tuple[Heads, NDArray[np.float32]]:
        """The heads, and each row's margins from those that never saw it."""
        learner = HeadLearner(self._vocabulary)
        learner.fit(self._rows, bounds, folds)
        return learner.heads(), learner.margins(self._rows, folds)


def _lanes(bounds: NDArray[Any], folds: NDArray[np.int64]) -> NDArray[np.float32]:
    lanes = np.zeros((len(bounds), 3, _LANES), np.float32)
    lanes[:, :, :_USED] = np.tile(bounds, FOLDS)
    lanes[:, 2, :_USED] *= np.arange(_USED) // HEADS != folds[:, None]
    return lanes


def authors_by_term(bags: Sequence[bytes]) -> NDArray[np.int32]:
    """How many of the bags hold each possible term."""
    users = np.zeros(TERMS, np.int32)
    for entries, _, _ in chunks(bags):
        _count(entries, users)
    return users


def chunks(bags: Sequence[bytes]) -> Iterator[tuple[NDArray[np.uint32], NDArray[np.int64], NDArray[np.int64]]]:
    """The arrays of a Ragged for each few bags, which spares a copy of them all."""
    return (Ragged.of(bags[start : start + _CHUNK]).arrays for start in range(0, len(bags), _CHUNK))


@compiled
def _count(entries: Any, users: Any) -> None:
    for entry in entries:
        users[entry >> WEIGHT_BITS] += 1


@compiled
def _fill(
    entries: Any, firsts: Any, ends: Any, directory: Any, table: Any, starts: Any, columns: Any, values: Any
) -> None:
    longest = (ends - firsts).max()
    cells, exact = np.empty(longest, np.int32), np.empty(longest, np.float32)
    for row in range(len(ends)):
        start, own = starts[row], entries[firsts[row] : ends[row]]
        size, length = tf_idf.vector(own, directory, table, columns[start:], cells, exact)
        rounded, factor = values[start:], np.float32(_LEVELS / length)
        for at in range(size):
            rounded[at] = np.int32(exact[at] * factor + np.float32(0.5))
        starts[row + 1] = start + size
