"""Tells, for many words at once, which books may name them, so that the rest need not be spelled one by one."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.text.characters import Codes
from agewatch.profiling.text.column import SPACE, Column
from agewatch.profiling.text.phrase_lines import LineWriter, atoms, bare_letters
from agewatch.profiling.text.table import WordLists

EVERY_BOOK = -1

_FOREIGN, _OTHER = map(ord, "ж?")  # stand for a letter of another script, and for what is not a letter
_APOSTROPHE, _FIRST_ACCENTED = ord("'"), 128


class NamedWords:
    """The words that these writers know."""

    def __init__(self, writers: Sequence[LineWriter]) -> None:
        books = [(writer, 1 << place) for place, writer in enumerate(writers)]
        self._known = WordLists((_in_latin_letters(Column.of([*own.known])).text.strip(), bit) for own, bit in books)
        self._stretchable = WordLists((" ".join(own.unstretched), bit) for own, bit in books)

    def books(self, lowers: Column) -> tuple[NDArray[np.integer], NDArray[np.bool_]]:
        """For words in lower case, a bit for each writer that may know them, and which have another script's letters.

        A text that is not all letters has every bit.
        """
        latin = _in_latin_letters(lowers)
        books = self._known.bits(latin)
        ends_doubled = latin.codes[latin.spaces[1:] - 1] == latin.codes[latin.spaces[1:] - 2]
        stretched = (latin.stretched | ends_doubled).nonzero()[0]
        books[stretched] |= self._stretchable.bits(latin.taken(stretched, run=1))
        books[latin.have(latin.codes == _OTHER)] = EVERY_BOOK
        return books, latin.have(latin.codes == _FOREIGN)


@cache
def _latin_letter(code: int) -> int:
    letter = chr(code)
    if not letter.isalpha() or atoms(letter) != [letter]:
        return code if code in (SPACE, _APOSTROPHE) else _OTHER
    bare = bare_letters(letter)
    return _FOREIGN if not bare.isascii() else ord(bare) if len(bare) == 1 else _OTHER


@cache
def _ascii_letters() -> Codes:
    return np.array(list(map(_latin_letter, range(_FIRST_ACCENTED))), np.uint32)


def _in_latin_letters(lowers: Column) -> Column:
    """Without apostrophes, and with each character as one of a to z, as the phrases read it, or _FOREIGN or _OTHER."""
    codes, unusual = _ascii_letters().take(lowers.padded, mode="clip"), (lowers.codes >= _FIRST_ACCENTED).nonzero()[0]
    codes[unusual] = list(map(_latin_letter, lowers.codes[unusual].tolist()))
    return Column(codes[codes != _APOSTROPHE])
