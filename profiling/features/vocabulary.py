"""What is known of each distinct token, worked out when a post first needs it and kept in arrays."""

from functools import cache, partial
from itertools import chain, compress

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import compiled
from agewatch.profiling.features.bags import Entries, Integers
from agewatch.profiling.features.chunks import MAX_TOKENS, Chunks
from agewatch.profiling.features.rows import MAX_WORDS, ROW, Analyser, Rows
from agewatch.profiling.features.sifting import Sifter
from agewatch.profiling.features.table import Bytes
from agewatch.profiling.text.language import LANGUAGES, OUTCOMES, evidence
from agewatch.profiling.text.normaliser import Normaliser
from agewatch.profiling.text.tokens import KINDS, Kind

SKIPPED = -1  # in place of a post's language


@compiled
def _unseen(tokens: Entries, ends: Integers, wanted: NDArray[np.bool_], seen: Bytes, found: Integers) -> int:
    """Lists the wanted posts' tokens that are not marked as seen, and marks them."""
    size = start = 0
    for post in range(len(ends)):
        for i in range(start, ends[post] if wanted[post] else start):
            if not seen[tokens[i]]:
                seen[tokens[i]] = 1
                found[size] = tokens[i]
                size += 1
        start = ends[post]
    return size


@compiled
def _add_up(tokens: Entries, ends: Integers, values: NDArray[np.int8], sums: Integers) -> None:
    start = 0
    for post in range(len(ends)):
        for column in range(sums.shape[1]):
            total = 0
            for i in range(start, ends[post]):
                total += values[tokens[i], column]
            sums[post, column] = total
        start = ends[post]


class Vocabulary:
    """The arrays are sized for a full table, but the system gives memory only to the parts in use."""

    def __init__(self, normaliser: Normaliser) -> None:
        self.chunks = Chunks()
        self.rows: Rows = np.zeros((len(LANGUAGES), MAX_TOKENS), ROW)
        self.more = np.zeros(len(LANGUAGES) * MAX_TOKENS * MAX_WORDS + 1, np.uint32)
        self._pooled = 1
        self._normaliser = normaliser
        self._analysers: dict[int, Analyser] = {}
        self.sifter = cache(partial(Sifter, chunks=self.chunks, normaliser=normaliser))
        self._evidence = np.zeros((MAX_TOKENS, len(OUTCOMES)), np.int8)
        self._weighed = np.zeros(MAX_TOKENS, np.uint8)
        self._analysed = np.zeros((len(LANGUAGES), MAX_TOKENS), np.uint8)

    def evidence(self, tokens: Entries, ends: Integers, wanted: NDArray[np.bool_]) -> Integers:
        """The summed language evidence of the wanted posts."""
        if len(new := _new(tokens, ends, wanted, self._weighed)):
            texts, kinds = self.chunks.spelt(new)
            is_word = kinds == KINDS.index(Kind.WORD)
            scores = chain.from_iterable(map(evidence, compress(texts, is_word.tolist())))
            self._evidence[new[is_word]] = np.fromiter(scores, np.int8).reshape(-1, len(OUTCOMES))
        sums = np.empty((len(ends), len(OUTCOMES)), np.int64)
        _add_up(tokens, ends, self._evidence, sums)
        return sums[wanted]

    def analyse(self, tokens: Entries, ends: Integers, langs: Integers) -> None:
        """Fills the rows that these posts need. `langs` are places in LANGUAGES."""
        for place, lang in enumerate(LANGUAGES):
            if len(new := _new(tokens, ends, langs == place, self._analysed[place])):
                if place not in self._analysers:
                    self._analysers[place] = Analyser(self._normaliser, lang)
                self.rows[place, new], more = self._analysers[place].rows(*self.chunks.spelt(new), self._pooled)
                self.more[self._pooled : self._pooled + len(more)] = more
                self._pooled += len(more)


def _new(tokens: Entries, ends: Integers, wanted: NDArray[np.bool_], seen: Bytes) -> Integers:
    found = np.empty(len(tokens), np.int64)
    return found[: _unseen(tokens, ends, wanted, seen, found)]
