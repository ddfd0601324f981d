"""Tells, for many words at once, which of them no phrase can name, so that those need not be spelled one by one."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.text.characters import Codes
from agewatch.profiling.text.column import SPACE, Column
from agewatch.profiling.text.phrase_lines import LineWriter, atoms, bare_letters
from agewatch.profiling.text.table import WordLists

_FOREIGN, _OTHER = map(ord, "ж?")  # stand for a letter of another script, and for what is not a letter
_APOSTROPHE, _FIRST_ACCENTED = ord("'"), 128


class NamedWords:
    """The words that these writers know."""

    def __init__(self, writers: Sequence[LineWriter]) -> None:
        known = Column.of([word for writer in writers for word in writer.known])
        self._known = WordLists([(_in_latin_letters(known).text.strip(), 1)], np.uint8)
        self._stretchable = WordLists(((" ".join(writer.unstretched), 1) for writer in writers), np.uint8)

    def sorted_out(self, lowers: Column) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which words in lower case have a letter of another script, and which are only letters and surely unknown."""
        latin = _in_latin_letters(lowers)
        is_named = self._known.bits(latin) > 0
        ends_doubled = latin.codes[latin.spaces[1:] - 1] == latin.codes[latin.spaces[1:] - 2]
        stretched = (latin.stretched | ends_doubled).nonzero()[0]
        is_named[stretched] |= self._stretchable.bits(latin.taken(stretched, run=1)) > 0
        return latin.have(latin.codes == _FOREIGN), ~is_named & ~latin.have(latin.codes == _OTHER)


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
