"""Finding accounts that hold many people's writing, as a bot that reposts does.

One author has habits, and returns to their own subjects. A mixture does neither: it uses the commonest terms at nearly
the network's mean rates, and seldom repeats a rarer one. Some real authors fail that test too, so it is used only
where those who fail it crowd into the same declared ages, as a farm's accounts do.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from agewatch.profiling.compiled import compiled
from agewatch.profiling.evidence.age_classes import ADULT_AGE, Flags, Floats, Ints
from agewatch.profiling.features.bags import ONE, WEIGHT_BITS, WEIGHT_MASK, Counts, Entries
from agewatch.profiling.features.terms import RESERVED, WORDS
from agewatch.profiling.models.head_learning import authors_by_term, chunks
from agewatch.profiling.models.tf_idf import FREQUENCY

_COMMONEST = 400  # terms, whose rates are an author's habits
_RARE, _NEITHER = _COMMONEST, _COMMONEST + 1
_RARE_SHARE = 0.2  # of the authors; fewer use a rare term
_REPEATED = 1.5  # times the mean weight of an author's rare terms
_WEIGHTS = np.array([2, 1])  # of habits, and of repetition
_LOWEST = -1.15  # standard deviations from the usual score; about 7 real bloggers in 100 fall below it
_MOST_MIXED = 0.15  # of a ledger, whatever its scores look like
_LEAST_AUTHORS, _MEAN_AUTHORS = 300, 2000
_LEAST_CROWD, _TIMES_USUAL = 15, 1.7  # of those who fail and declare one age
_BEYOND_CHANCE = 4  # standard deviations of their number
_MOST_OF_ADULTS = 0.25  # the share of declared adults that may be left out for their age alone
_MINORS_TO_ADULTS = 0.75  # the ratio of the shares who fail; about 0.5 among real bloggers


class Mixtures:
    """Learns what is usual for one author from a ledger's bags and `declared` ages. `single` says which bags pass."""

    def __init__(self, bags: Sequence[bytes], declared: Floats) -> None:
        some = bags[:_MEAN_AUTHORS]
        users = authors_by_term(some)
        self._places = np.where(users < _RARE_SHARE * len(some), np.uint16(_RARE), np.uint16(_NEITHER))
        self._places[: WORDS.start], users[:RESERVED] = _NEITHER, -1
        self._places[np.argsort(-users, kind="stable")[:_COMMONEST]] = np.arange(_COMMONEST)
        self._mean = np.average(np.vstack([self._tallied(chunk)[0] for chunk in chunks(some)]), 0, Counts(some).words)
        found, sizes = self._measured(bags)
        self._usual, self._range = np.linalg.lstsq(sizes, found)[0], (sizes.min(axis=0), sizes.max(axis=0))
        self._weights = _WEIGHTS / _spread(found - sizes @ self._usual)
        scores = self._scores(found, sizes)
        lowest = min(float(np.median(scores) + _LOWEST * _spread(scores)), float(np.quantile(scores, _MOST_MIXED)))
        fails, years = (scores < lowest) & (len(bags) >= _LEAST_AUTHORS), np.floor(declared)
        crowded = [year for year in np.unique(years[fails]) if _is_crowd(fails, years, year)]
        self._lowest = lowest if crowded or _are_many_minors(fails, years) else -np.inf
        # Some of a farm's accounts pass. Under an adult's age they would be counted as children who lie.
        self._farm_ages = [year for year in crowded if year >= ADULT_AGE]
        if np.isin(years, self._farm_ages).sum() > _MOST_OF_ADULTS * (years >= ADULT_AGE).sum():
            self._farm_ages = []
        self.single: Flags = (scores >= self._lowest) & ~np.isin(years, self._farm_ages)

    def are_single(self, bags: Sequence[bytes], declared: Floats) -> Flags:
        """The same, for further accounts. The writing of one whose size or decay is beyond any in the ledger passes."""
        found, sizes = self._measured(bags)
        passes = (self._scores(found, sizes) >= self._lowest) | (sizes != sizes.clip(*self._range)).any(axis=1)
        single: Flags = passes & ~np.isin(np.floor(declared), self._farm_ages)
        return single

    def _scores(self, found: Floats, sizes: Floats) -> Floats:
        scores: Floats = (found - sizes @ self._usual) @ self._weights
        return scores

    def _measured(self, bags: Sequence[bytes]) -> tuple[Floats, Floats]:
        """The logarithms of each bag's habits and repetition, and what they must be compared at: its size and decay."""
        parts = [np.empty((0, 4))]
        for rates, counts in map(self._tallied, chunks(bags)):
            parts.append(np.c_[np.square(rates - self._mean).sum(axis=1), counts])
        habits, rare, repeated, faded = np.vstack(parts).T
        words, decay = np.log(Counts(bags).words, dtype=float), faded / (rare + 1)
        found = np.log(np.c_[habits + 1e-6, (repeated + 1) / (rare + 10)])
        return found, np.c_[np.vander(words, 3), decay, np.sqrt(decay), decay * words]

    def _tallied(self, chunk: tuple[Entries, Ints, Ints]) -> tuple[Floats, Floats]:
        """The commonest terms' frequencies at unit length; how many terms are rare, and of those repeated and faded."""
        weights, counts = np.zeros((len(chunk[1]), _NEITHER + 1), np.uint16), np.zeros((len(chunk[1]), 3))
        _tally(*chunk, self._places, weights, counts)
        rates = FREQUENCY[weights[:, :_COMMONEST]]
        return rates / (np.linalg.norm(rates, axis=1, keepdims=True) + 1e-9), counts


def _is_crowd(fails: Flags, years: Floats, year: float) -> bool:
    """Whether far more of those who declare this age fail than is usual. Real adults fail more often than minors."""
    own, other_adults = fails[years == year], fails[(years >= ADULT_AGE) & (years != year)]
    peers = other_adults if year >= ADULT_AGE and len(other_adults) >= _LEAST_AUTHORS else fails
    usual = len(own) * peers.mean()
    return bool(own.sum() >= max(_LEAST_CROWD, _TIMES_USUAL * usual, usual + _BEYOND_CHANCE * np.sqrt(usual)))


def _are_many_minors(fails: Flags, years: Floats) -> bool:
    minors, adults = fails[years < ADULT_AGE], fails[years >= ADULT_AGE]
    return bool(minors.sum() >= max(_LEAST_CROWD, _MINORS_TO_ADULTS * adults.sum() / max(len(adults), 1) * len(minors)))


def _spread(values: Floats) -> Floats:
    """A standard deviation that outliers do not move."""
    spread: Floats = 1.48 * np.median(np.abs(values - np.median(values, axis=0)), axis=0) + 1e-9
    return spread


@compiled
def _tally(entries: Any, starts: Any, ends: Any, places: Any, weights: Any, counts: Any) -> None:
    rare = np.empty((ends - starts).max() + 1, np.uint32)
    for bag in range(len(ends)):
        size = 0
        for entry in entries[starts[bag] : ends[bag]]:
            place = places[entry >> WEIGHT_BITS]
            weights[bag, place] = rare[np.uint64(size)] = entry & WEIGHT_MASK
            size += place == _RARE
        own = rare[:size]
        counts[bag, 0], counts[bag, 2] = size, (own < ONE).sum()
        counts[bag, 1] = (own > _REPEATED * own.sum() / max(size, 1)).sum()
