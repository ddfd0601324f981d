"""Tries each place where one of the gate's pairs closes by the few tokens around it, known only by their numbers.

Most such places hold no phrase, and this costs a small part of a close reading.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from agewatch.profiling.features.bags import Integers
from agewatch.profiling.features.chunks import Chunks, Cut
from agewatch.profiling.features.remarks import read_piece
from agewatch.profiling.features.rows import NAMED, UNNAMED, UNREAD, Rows
from agewatch.profiling.text.normaliser import Normaliser
from agewatch.profiling.text.phrase_lines import atoms
from agewatch.profiling.text.phrase_sieve import Sieve, Step
from agewatch.profiling.text.tokens import KINDS

_NEIGHBOURS = 6  # tokens on each side
_OUTSIDE = -3  # in place of a token's number, beyond its post; one that is not NAMED has minus its role
_REMEMBERED_TOKENS = 1 << 15


def surroundings(cut: Cut, rows: Rows, places: Integers, owners: Integers) -> Integers:
    """A row of tokens for each place, given its post."""
    around = places[:, None] + np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1)
    tokens = cut.tokens.take(around, mode="clip").astype(np.int64)
    roles = rows["role"][tokens].astype(np.int64)
    inside = (around >= np.where(owners, cut.ends[owners - 1], 0)[:, None]) & (around < cut.ends[owners, None])
    return np.where(inside, np.where(roles == NAMED, tokens, -roles), _OUTSIDE)


class Sifter:
    """For one sieve, and posts in one language."""

    def __init__(self, sieve: Sieve, lang: str, chunks: Chunks, normaliser: Normaliser) -> None:
        self._sieve, self._lang, self._chunks, self._normaliser = sieve, lang, chunks, normaliser
        self._steps: dict[int, Step] = {}

    def passes(self, tokens: Integers, broken: Sequence[bool]) -> Iterator[bool]:
        """Whether a phrase may lie at each row of `surroundings`. `broken` says which are of posts of several lines."""
        sieve, rows = self._sieve, tokens.tolist()
        if not 0 < len(self._steps) < _REMEMBERED_TOKENS:
            self._steps = {-UNNAMED: sieve.unnamed, -UNREAD: sieve.unread, _OUTSIDE: sieve.outside}
        if new := list(set(tokens.ravel().tolist()).difference(self._steps)):
            for number, text, kind in zip(new, *self._chunks.spelt(np.array(new)), strict=True):
                words = read_piece(self._normaliser, sieve.book, self._lang, KINDS[kind], text)
                self._steps[number] = sieve.step(atoms(sieve.book, words))
        for row, is_broken in zip(rows, broken, strict=True):
            yield sieve.may_span(list(map(self._steps.__getitem__, row)), _NEIGHBOURS, broken=is_broken)
