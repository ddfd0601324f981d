"""Works out what the bagging loops need to know of new tokens, a column at a time."""

from itertools import compress, count, repeat
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.features.bags import Entries, Integers
from agewatch.profiling.features.terms import TYPED, digests, placed, terms
from agewatch.profiling.features.traits import BIT, Column, WordTraits, outlines, spelling_traits
from agewatch.profiling.text.dictionary import dictionary
from agewatch.profiling.text.letters import plain
from agewatch.profiling.text.normaliser import Normaliser, stopwords
from agewatch.profiling.text.stated_age_gate import CLOSES, gate, marks
from agewatch.profiling.text.tokens import KINDS, Kind, Token

MAX_WORDS = 4  # of one token's standard form
# The speller is most of the cost of a new word. Spanish always needs it. In English, where it changes few words, it
# sees only those that are stretched, in common use, or like a word with which people state their age.
_RESPELT_SPARINGLY = frozenset({"en"})
_COMMON = 3.0  # Zipf frequency
_BEGINNING = 5  # letters

# These name other people or pages, so only their kind is kept.
_ADDRESSES = {Kind.URL: "<url>", Kind.EMAIL: "<url>", Kind.HANDLE: "<handle>"}
_IS_ADDRESS, _WORD = np.array([kind in _ADDRESSES for kind in KINDS]), KINDS.index(Kind.WORD)
_IN_COMMON_USE, _SLANG, _GATED, _CLASSED = 1, 2, 4, 8  # the lists that a word is on

# One token in one language. `typed` is 0 where it is the standard word, and `folded` where it must not tell two posts
# apart. `more` is where the further words of its standard form start in a pool in which a zero ends them.
ROW = np.dtype(
    [(name, "i8") for name in ("traits", "marks")]
    + [(name, "u4") for name in ("word", "more", "typed", "outline", "folded", "letters")],
    align=True,
)
Rows = NDArray[Any]


class Analyser:
    """Makes the rows of one language. Python sees a token alone only where something may be special about it."""

    def __init__(self, normaliser: Normaliser, lang: str) -> None:
        self._normaliser, self._lang = normaliser, lang
        self._traits = WordTraits(lang, frozenset(stopwords(lang)))
        ages = gate().ages | gate().ages << CLOSES
        self._beginnings = {word[:_BEGINNING] for word in gate().known if marks(word, word) & ages}
        common = (word for word, frequency in dictionary(lang).seen.items() if frequency >= _COMMON)
        self._notes = dict.fromkeys(common, _IN_COMMON_USE)
        for note, words in (_SLANG, normaliser.listed(lang)), (_GATED, gate().known), (_CLASSED, self._traits.listed):
            for word in words:
                self._notes[word] = self._notes.get(word, 0) | note

    def rows(self, texts: list[str], kinds: Integers, pooled: int) -> tuple[Rows, Entries]:
        """The tokens' rows, and what they add to a pool of further words that holds `pooled` now."""
        rows, is_word, is_address = np.zeros(len(texts), ROW), kinds == _WORD, _IS_ADDRESS[kinds]
        typed = list(map(plain, texts))
        for at in _places(is_address):
            typed[at] = _ADDRESSES[KINDS[kinds[at]]]
        lowers = list(map(str.lower, typed))
        as_typed, in_lower_case = Column(typed), Column(lowers)
        notes = np.fromiter(map(self._notes.get, lowers, repeat(0)), np.int64, len(lowers))
        known = np.fromiter(map(dictionary(self._lang).__contains__, lowers), np.bool_, len(lowers))
        spelling = spelling_traits(in_lower_case, known)
        standards, changed = lowers.copy(), np.zeros(len(texts), np.bool_)
        for at in _places(~is_address & (~is_word | self._changeable(lowers, notes, spelling))):
            token = Token(texts[at], 0, len(texts[at]), KINDS[kinds[at]])
            standards[at] = self._normaliser.word(token, self._lang).strip() or lowers[at]
            changed[at] = standards[at] != lowers[at]
        marked = changed | (notes & _GATED > 0)
        marked[in_lower_case.holding((in_lower_case.codes - ord("a") >= 26) & (in_lower_case.codes != ord(" ")))] = True
        places = _places(marked)
        rows["marks"][places] = [marks(typed[at], standards[at]) for at in places]
        places = _places(changed | (notes & _CLASSED > 0) | self._traits.may_have_ending(in_lower_case))
        spelling[places] |= np.array([self._traits.bits(lowers[at], standards[at]) for at in places], np.int64)
        rows["outline"], by_shape = outlines(as_typed, kinds)
        rows["traits"], rows["letters"] = spelling * is_word | by_shape, as_typed.sizes * is_word
        folded = digests(lowers)
        rows["folded"], rows["word"] = (folded | 1) * ~is_address, placed(folded)
        places = list(compress(count(), map(str.__ne__, typed, standards)))
        rows["typed"][places] = terms([typed[at] for at in places], TYPED)
        places = _places(changed)
        return rows, _fill_words(rows, places, [standards[at].split()[:MAX_WORDS] for at in places], pooled)

    def _changeable(self, lowers: list[str], notes: Integers, spelling: Integers) -> NDArray[np.bool_]:
        """The words that are worth the normaliser's time."""
        worth: NDArray[np.bool_] = spelling & BIT["misspelt"] > 0
        if self._lang in _RESPELT_SPARINGLY:
            beginnings = map(itemgetter(slice(_BEGINNING)), lowers)
            likely = np.fromiter(map(self._beginnings.__contains__, beginnings), np.bool_, len(lowers))
            worth &= likely | (notes & _IN_COMMON_USE > 0) | (spelling & BIT["lengthened"] > 0)
        return worth | (notes & _SLANG > 0)


def _fill_words(rows: Rows, places: list[int], standards: list[list[str]], pooled: int) -> Entries:
    """Gives these rows the first word of their standard forms, and returns the pool's share: the further ones."""
    further: list[str] = []
    for at, (_, *rest) in zip(places, standards, strict=True):
        if rest:
            rows["more"][at] = pooled + len(further)
            further += *rest, ""
    rows["word"][places] = terms([words[0] for words in standards])
    return terms(further) * np.array(list(map(bool, further)), np.bool_)


def _places(wanted: NDArray[np.bool_]) -> list[int]:
    places: list[int] = np.flatnonzero(wanted).tolist()
    return places
