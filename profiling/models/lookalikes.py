"""Finding accounts that write too much alike: copies of someone's posts, and bots that share their templates.

Two real authors share few of their rarest terms. So an index of each author's rarest terms finds an author's nearest
neighbour among those who came before, in a time that does not grow with their number.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import compiled
from agewatch.profiling.evidence.age_classes import Flags, Floats, Ints
from agewatch.profiling.intrinsics import prefetch
from agewatch.profiling.models.hinge import Rows

_RARE_TERMS = 64  # of each author, in the index
_HOLDERS = 16  # the latest authors that are remembered for each term
_COMMON_IDF = 26  # in the heads' units: a term that over a quarter of the authors use
_MOST_SHARED, _MOST_COSINE = 0.2, 0.18  # about 3 real bloggers in 100 pass one or the other
_LEAST_RING, _TIMES_CHANCE = 15, 3


class Lookalikes:
    """An index of authors by their rarest terms. `idf` is that of each column of the rows that will be added."""

    def __init__(self, idf: NDArray[np.int8]) -> None:
        self._idf = np.array(idf)
        self._holders = np.zeros((len(idf), _HOLDERS), np.int32)
        self._keys = np.array([-1])  # author 0 stands for nobody
        self._unoriginal = np.empty(0, np.int64)
        self._most_shared = _MOST_SHARED

    def fit(self, rows: Rows, keys: Ints, declared: Floats) -> Flags:
        """Adds a whole ledger, and says whose writing is original. Of two that are alike, neither is."""
        nearest, shared = self._add(rows, keys)
        cosines = np.zeros(len(keys))
        _cosines(rows.starts, rows.columns, rows.values, self._idf, nearest, cosines)
        alike = (shared >= _MOST_SHARED) | (cosines >= _MOST_COSINE)
        if np.median(cosines) > _MOST_COSINE / 2:  # everybody draws on few words, and only outright copies stand out
            alike = cosines >= max((1 + np.median(cosines)) / 2, _MOST_COSINE)
            self._most_shared = max((1 + np.quantile(shared, 0.9)) / 2, _MOST_SHARED)
        alike[nearest[alike]] = True
        alike |= _in_rings(nearest, np.floor(declared))
        self._unoriginal = keys[alike]
        return ~alike

    def are_original(self, rows: Rows, keys: Ints) -> Flags:
        """Adds further authors, and says whose writing is unlike that of all who came before."""
        _, shared = self._add(rows, keys)
        self._unoriginal = np.union1d(self._unoriginal, keys[shared >= self._most_shared])
        return ~np.isin(keys, self._unoriginal)

    def _add(self, rows: Rows, keys: Ints) -> tuple[Ints, Floats]:
        """Each row's nearest neighbour, or -1, and the share of the row's rarest terms that they have in common.

        Neighbours are numbered in the order in which they were added. An earlier row with the same key is none.
        """
        self._keys = np.append(self._keys, keys)
        nearest, shared = np.full(len(keys), -1), np.zeros(len(keys))
        _index(rows.starts, rows.columns, self._idf, self._keys, self._holders, nearest, shared)
        return nearest, shared / _RARE_TERMS


def _in_rings(nearest: Ints, years: Floats) -> Flags:
    """Who is one of many authors of one declared age whom a chain of nearest neighbours joins, as a farm's bots are.

    If a share p of n authors declare an age, chance alone joins up to about n to the power p of them.
    """
    first = np.where((nearest >= 0) & (years[nearest] == years), nearest, np.arange(len(nearest)))
    while not np.array_equal(first, further := first[first]):
        first = further
    _, kinds, sizes = np.unique(years, return_inverse=True, return_counts=True)
    by_chance = len(years) ** (sizes[kinds] / len(years))
    in_ring: Flags = np.bincount(first)[first] >= np.maximum(_LEAST_RING, _TIMES_CHANCE * by_chance)
    return in_ring


@compiled
def _rarest(columns: Any, idf: Any, chosen: Any) -> int:
    """Fills `chosen` with the columns of the highest idf, and returns how many there are."""
    tally = np.zeros(128, np.int64)
    for column in columns:
        tally[idf[np.uint32(column)]] += 1
    floor, room, size = 127, len(chosen), 0
    while floor > _COMMON_IDF and tally[floor] < room:
        room -= tally[floor]
        floor -= 1
    for column in columns:
        level = idf[np.uint32(column)]
        if level > floor or (level == floor and room > 0):
            room -= level == floor
            chosen[size] = column
            size += 1
    return size


@compiled
def _index(starts: Any, columns: Any, idf: Any, keys: Any, holders: Any, nearest: Any, shared: Any) -> None:
    votes, rare = np.zeros(len(keys), np.int32), np.empty(_RARE_TERMS, np.int32)
    for row in range(len(nearest)):
        author = len(keys) - len(nearest) + row
        size = _rarest(columns[starts[row] : starts[row + 1]], idf, rare)
        for column in rare[:size]:
            prefetch(holders, column * _HOLDERS)
        for column in rare[:size]:
            for place in range(_HOLDERS):
                other = holders[column, place]
                if other and keys[other] != keys[author]:
                    votes[other] += 1
                    if votes[other] > shared[row]:
                        nearest[row], shared[row] = other - 1, votes[other]
        for column in rare[:size]:
            newer = author
            for place in range(_HOLDERS):
                older = holders[column, place]
                holders[column, place], votes[older], newer = newer, 0, older


@partial(compiled, any_order=True)
def _cosines(starts: Any, columns: Any, values: Any, idf: Any, nearest: Any, found: Any) -> None:
    dense, squares = np.zeros(len(idf), np.float32), np.full(len(nearest), 1e-9)
    for row in range(len(nearest)):
        own, other = range(np.uint64(starts[row]), np.uint64(starts[row + 1])), nearest[row]
        square = product = np.float32(0)
        for cell in own:
            column = np.uint32(columns[cell])
            dense[column] = value = np.float32(values[cell]) * np.float32(idf[column] >= _COMMON_IDF)
            square += value * value
        squares[row] += square
        if other >= 0:
            for cell in range(np.uint64(starts[other]), np.uint64(starts[other + 1])):
                product += np.float32(values[cell]) * dense[np.uint32(columns[cell])]
            found[row] = product / np.sqrt(squares[row] * squares[other])
        for cell in own:
            dense[np.uint32(columns[cell])] = 0
