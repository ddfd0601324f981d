"""Works out what the bagging loops need to know of new tokens, a column at a time."""

from operator import ne
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.features.bags import Entries, Integers
from agewatch.profiling.features.column import SPACE, ByCode, Column
from agewatch.profiling.features.table import Bytes, Table
from agewatch.profiling.features.terms import SHAPES, TYPED, digests, placed, terms
from agewatch.profiling.features.traits import BIT, WordTraits, shape_traits, shapes, spelling_traits
from agewatch.profiling.text.dictionary import dictionary
from agewatch.profiling.text.letters import plain
from agewatch.profiling.text.lexicons import lapses
from agewatch.profiling.text.normaliser import Normaliser, stopwords
from agewatch.profiling.text.stated_age_gate import CLOSES, gate, is_foreign, marks, marks_of
from agewatch.profiling.text.tokens import KINDS, Kind, Token

MAX_WORDS = 4  # of one token's standard form
# The speller is most of the cost of a new word. Spanish always needs it. In English, where it changes few words, it
# sees only those that are stretched, a common lapse, or like a word with which people state their age.
_RESPELT_SPARINGLY = frozenset({"en"})
_BEGINNING = 5  # letters

# These name other people or pages, so only their kind is kept.
_ADDRESSES = {Kind.URL: "<url>", Kind.EMAIL: "<url>", Kind.HANDLE: "<handle>"}
_IS_ADDRESS, _WORD = np.array([kind in _ADDRESSES for kind in KINDS]), KINDS.index(Kind.WORD)
_IS_PICTURE = np.array([kind in (Kind.EMOTICON, Kind.EMOJI) for kind in KINDS])
_STANDARD, _LAPSE, _BEGINS_AGE_WORD, _SLANG, _GATED, _CLASSED = (1 << bit for bit in range(6))  # word lists
_IS_FOREIGN = ByCode(is_foreign)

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
        lists = {
            _STANDARD: dictionary(lang).every_word(),
            _LAPSE: " ".join(lapses(lang) if lang in _RESPELT_SPARINGLY else ()),
            _BEGINS_AGE_WORD: " ".join(word[:_BEGINNING] for word in gate().known if marks(word, word) & ages),
            _SLANG: " ".join(normaliser.listed(lang)),
            _GATED: " ".join(gate().known),
            _CLASSED: " ".join(self._traits.listed),
        }
        size = sum(words.count(" ") + 1 for words in lists.values())
        self._table, self._notes = Table(size), np.zeros(size + 1, np.uint8)  # the last is for a word on no list
        for note, words in lists.items():
            self._notes[self._table.number(Column.of([words]).encoded).numbers] |= note

    def rows(self, texts: list[str], kinds: Integers, pooled: int) -> tuple[Rows, Entries]:
        """The tokens' rows, and what they add to a pool of further words that holds `pooled` now."""
        rows, is_word, is_address = np.zeros(len(texts), ROW), kinds == _WORD, _IS_ADDRESS[kinds]
        typed = list(map(plain, texts))
        for at in _places(is_address):
            typed[at] = _ADDRESSES[KINDS[kinds[at]]]
        as_typed = Column.of(typed)
        lowers = Column(as_typed.text.lower())
        notes = self._noted(lowers)
        spelling = spelling_traits(lowers, notes & _STANDARD > 0)
        standards, changed = lowers.texts.copy(), np.zeros(len(texts), np.bool_)
        for at in _places(self._changeable(lowers, notes, spelling, kinds)):
            token = Token(texts[at], 0, len(texts[at]), KINDS[kinds[at]])
            standards[at] = self._normaliser.word(token, self._lang).strip() or standards[at]
            changed[at] = standards[at] != lowers.texts[at]
        places = _places((changed | (notes & _GATED > 0) | _may_fold_to_gated(lowers)) & ~is_address)
        rows["marks"][places] = marks_of([typed[at] for at in places], [standards[at] for at in places])
        places = _places(changed | (notes & _CLASSED > 0) | self._traits.may_have_ending(lowers))
        spelling[places] |= np.array([self._traits.bits(lowers.texts[at], standards[at]) for at in places], np.int64)
        outlines, folded = shapes(as_typed), digests(lowers)
        rows["traits"], rows["letters"] = spelling * is_word | shape_traits(outlines, kinds), as_typed.sizes * is_word
        rows["outline"], rows["folded"] = terms(outlines, SHAPES), (folded | 1) * ~is_address
        rows["typed"] = terms(as_typed, TYPED) * np.fromiter(map(ne, typed, standards), np.bool_, len(typed))
        rows["word"], places = placed(folded), _places(changed)
        return rows, _fill_words(rows, places, [standards[at].split()[:MAX_WORDS] for at in places], pooled)

    def _noted(self, words: Column) -> Bytes:
        return self._notes.take(self._table.number(words.encoded, grow=False).numbers, mode="clip")

    def _changeable(self, lowers: Column, notes: Bytes, spelling: Integers, kinds: Integers) -> NDArray[np.bool_]:
        """The tokens that are worth the normaliser's time."""
        worth: NDArray[np.bool_] = (notes & _STANDARD == 0) & (kinds == _WORD)
        if self._lang in _RESPELT_SPARINGLY:
            likely = notes & _LAPSE | self._noted(lowers.beginnings(_BEGINNING)) & _BEGINS_AGE_WORD
            worth &= (likely > 0) | (spelling & BIT["lengthened"] > 0)
        return (worth | _IS_PICTURE[kinds] | (notes & _SLANG > 0)) & ~_IS_ADDRESS[kinds]


def _may_fold_to_gated(lowers: Column) -> NDArray[np.bool_]:
    """The tokens with more to them than the letters a to z, and nothing that the phrases could not hold."""
    found = np.zeros(len(lowers.sizes), np.bool_)
    found[lowers.holding((lowers.codes - ord("a") >= 26) & (lowers.codes != SPACE))] = True
    found[lowers.holding(_IS_FOREIGN.of(lowers.codes) > 0)] = False
    return found


def _fill_words(rows: Rows, places: list[int], standards: list[list[str]], pooled: int) -> Entries:
    """Gives these rows the first word of their standard forms, and returns the pool's share: the further ones."""
    further: list[str] = []
    for at, (_, *rest) in zip(places, standards, strict=True):
        if rest:
            rows["more"][at] = pooled + len(further)
            further += *rest, ""
    rows["word"][places] = terms(Column.of([words[0] for words in standards]))
    return terms(Column.of(further)) * np.array(list(map(bool, further)), np.bool_)


def _places(wanted: NDArray[np.bool_]) -> list[int]:
    places: list[int] = np.flatnonzero(wanted).tolist()
    return places
