"""The reader's cache: what is known of each distinct token, worked out when a post first needs it."""

from functools import cache

import numpy as np

from agewatch.profiling.compiled import inner
from agewatch.profiling.features.extracting import BatchExtractor
from agewatch.profiling.features.rows import ROW, Rows, analyse
from agewatch.profiling.intrinsics import prefetch
from agewatch.profiling.text import language
from agewatch.profiling.text.extraction import Extractor
from agewatch.profiling.text.normaliser import Normaliser
from agewatch.profiling.text.table import Integers, Numbers, Table
from agewatch.profiling.text.tokens import Kind, Tokens, is_kind

CAPACITY = 690_000  # distinct tokens, at some 75 bytes each

# Each language with a folder has its own rows. All the others are read alike, and share the last.
_FOLDERS = (*language.FOLDERS, language.UNDETERMINED)
_AHEAD = 32  # tokens


@inner
def _find_rows(
    numbers: Numbers, ends: Integers, folders: Integers, known: Numbers, size: int, rows: Numbers, new: Integers
) -> int:
    """Writes each token's row, taking new ones from `size` on. Lists the tokens that took one; returns how many."""
    start = found = 0
    for post in range(len(ends)):
        own = known[folders[post]]
        for at in range(np.uint64(start), np.uint64(ends[post])):
            prefetch(own, numbers[min(at + np.uint64(_AHEAD), np.uint64(len(numbers) - 1))])
            if not own[numbers[at]]:
                own[numbers[at]], new[found] = size + found, at
                found += 1
            rows[at] = own[numbers[at]]
        start = ends[post]
    return found


@cache
def _folder(code: str | None) -> int:
    lang = code or language.DETECTED[0]
    return _FOLDERS.index(lang if lang in _FOLDERS else language.UNDETERMINED)


class Vocabulary:
    """It has room for CAPACITY tokens, or for `least` if that is more. Only the parts in use take memory."""

    def __init__(self, normaliser: Normaliser, extractor: Extractor, least: int) -> None:
        self._normaliser, capacity = normaliser, max(CAPACITY, least + 1)
        self._table = Table(capacity)
        self._row_of = np.zeros((len(_FOLDERS), capacity), np.uint32)  # by number; 0 until it has one
        self._rows_used = 1
        self.rows: Rows = np.zeros(capacity, ROW)
        self.evidence = np.zeros((capacity, language.COLUMNS), np.uint8)  # of language, by number
        self.extractor = BatchExtractor(extractor, capacity)

    def has_room(self, tokens: Tokens) -> bool:
        used = max(self._table.size, self._rows_used)
        return used + len(tokens.rows) <= len(self.rows) and not self.extractor.is_full

    def numbers(self, tokens: Tokens) -> Numbers:
        """Each token's number, which is the same in every language."""
        numbers, new = self._table.number(tokens.text, tokens.rows)
        if len(new):
            texts, kinds = tokens.spelt(new)
            is_word = is_kind(kinds, Kind.WORD)
            self.evidence[numbers[new]] = language.evidence(texts) * is_word[:, None]
            self.extractor.add_tokens(numbers[new], texts, kinds)
        return numbers

    def places(self, tokens: Tokens, numbers: Numbers, langs: Integers, codes: list[str | None]) -> Numbers:
        """Each token's place in `rows`. `langs` has each post's place in `codes`."""
        folders = np.array(list(map(_folder, codes)))[langs]
        places, new = np.empty(len(numbers), np.uint32), np.empty(len(numbers), np.int64)
        new = new[: _find_rows(numbers, tokens.ends, folders, self._row_of, self._rows_used, places, new)]
        self._rows_used += len(new)
        wanted_in = folders[tokens.ends.searchsorted(new, "right")]
        for folder in set(wanted_in.tolist()):
            own = new[wanted_in == folder]
            self.rows[places[own]] = analyse(*tokens.spelt(own), _FOLDERS[folder], self._normaliser)
        return places
