"""Works out what the bagging loops need to know of new tokens, a column at a time."""

from operator import ne
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.features.bags import Entries, Integers
from agewatch.profiling.features.column import SPACE, ByCode, Column
from agewatch.profiling.features.table import Bytes, Table
from agewatch.profiling.features.terms import SHAPES, TYPED, digests, placed, terms
from agewatch.profiling.features.traits import BIT, WordTraits, shape_traits, shapes, spelling_traits
from agewatch.profiling.text.dictionary import dictionary
from agewatch.profiling.text.letters import plain
from agewatch.profiling.text.lexicons import LANGUAGES, lapses
from agewatch.profiling.text.normaliser import Normaliser, stopwords
from agewatch.profiling.text.phrases import phrasebook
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
_STANDARD, _LAPSE, _BEGINS_AGE_WORD, _SLANG, _GATED, _PHRASED, _CLASSED = (1 << bit for bit in range(7))  # word lists
_IS_FOREIGN = ByCode(is_foreign)

# A token's role in the phrases: it has to be looked at; it is a word that none names; or the speller has yet to see it.
NAMED, UNNAMED, UNREAD = range(3)

# One token in one language. `typed` is 0 where it is the standard word, and `folded` where it must not tell two posts
# apart. `more` is where the further words of its standard form start in a pool in which a zero ends them.
ROW = np.dtype(
    [(name, "i8") for name in ("traits", "marks")]
    + [(name, "u4") for name in ("word", "more", "typed", "folded", "letters")]
    + [(name, "u2") for name in ("outline", "role")],
    align=True,
)
Rows = NDArray[Any]


class _Tokens(NamedTuple):
    kinds: Integers
    typed: Column  # in plain letters
    lowers: Column
    standards: list[str]
    notes: Bytes  # the lists that each is on
    spelling: Integers  # the traits that it decides
    asked: NDArray[np.bool_]  # whether the normaliser saw it
    changed: NDArray[np.bool_]  # whether its standard form is not its lower case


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
            _PHRASED: " ".join(word for each in LANGUAGES for word in phrasebook(each).vocabulary),
            _CLASSED: " ".join(self._traits.listed),
        }
        size = sum(words.count(" ") + 1 for words in lists.values())
        self._table, self._notes = Table(size), np.zeros(size + 1, np.uint8)  # the last is for a word on no list
        for note, words in lists.items():
            self._notes[self._table.number(f"{words} ".encode()).numbers] |= note

    def rows(self, texts: list[str], kinds: Integers, pooled: int) -> tuple[Rows, Entries]:
        """The tokens' rows, and what they add to a pool of further words that holds `pooled` now."""
        new, rows = self._read(texts, kinds), np.zeros(len(texts), ROW)
        self._fill_traits(rows, new)
        _fill_gate(rows, new)
        return rows, _fill_words(rows, new, pooled)

    def _read(self, texts: list[str], kinds: Integers) -> _Tokens:
        plainly = list(map(plain, texts))
        for at in _places(_IS_ADDRESS[kinds]):
            plainly[at] = _ADDRESSES[KINDS[kinds[at]]]
        typed = Column.of(plainly)
        lowers = Column(typed.text.lower())
        notes = self._noted(lowers)
        spelling = spelling_traits(lowers, notes & _STANDARD > 0)
        standards, changed = lowers.texts.copy(), np.zeros(len(texts), np.bool_)
        for at in _places(asked := self._changeable(lowers, notes, spelling, kinds)):
            token = Token(texts[at], 0, len(texts[at]), KINDS[kinds[at]])
            standards[at] = self._normaliser.word(token, self._lang).strip() or standards[at]
            changed[at] = standards[at] != lowers.texts[at]
        return _Tokens(kinds, typed, lowers, standards, notes, spelling, asked, changed)

    def _noted(self, words: Column) -> Bytes:
        return self._notes.take(self._table.number(words.encoded, grow=False).numbers, mode="clip")

    def _changeable(self, lowers: Column, notes: Bytes, spelling: Integers, kinds: Integers) -> NDArray[np.bool_]:
        """The tokens that are worth the normaliser's time."""
        worth: NDArray[np.bool_] = (notes & _STANDARD == 0) & (kinds == _WORD)
        if self._lang in _RESPELT_SPARINGLY:
            likely = notes & _LAPSE | self._noted(lowers.beginnings(_BEGINNING)) & _BEGINS_AGE_WORD
            worth &= (likely > 0) | (spelling & BIT["lengthened"] > 0)
        worth |= _IS_PICTURE[kinds] | ((notes & _SLANG > 0) & ~_IS_ADDRESS[kinds])
        return worth

    def _fill_traits(self, rows: Rows, new: _Tokens) -> None:
        bits, is_word, outlines = new.spelling.copy(), new.kinds == _WORD, shapes(new.typed)
        places = _places(new.changed | (new.notes & _CLASSED > 0) | self._traits.may_have_ending(new.lowers))
        bits[places] |= np.array(
            [self._traits.bits(new.lowers.texts[at], new.standards[at]) for at in places], np.int64
        )
        rows["traits"] = bits * is_word | shape_traits(outlines, new.kinds)
        rows["letters"], rows["outline"] = new.typed.sizes * is_word, terms(outlines, SHAPES)


def _fill_gate(rows: Rows, new: _Tokens) -> None:
    """Fills what the search for stated ages needs."""
    lowers, notes = new.lowers, new.notes
    is_mixed = lowers.have((lowers.codes - ord("a") >= 26) & (lowers.codes != SPACE))  # has more than a to z
    may_fold = is_mixed & ~lowers.have(_IS_FOREIGN.of(lowers.codes) > 0)
    places = _places((new.changed | may_fold | (notes & _GATED > 0)) & ~_IS_ADDRESS[new.kinds])
    rows["marks"][places] = marks_of([new.typed.texts[at] for at in places], [new.standards[at] for at in places])
    is_plain = (new.kinds == _WORD) & ~(new.changed | is_mixed)
    is_unread = (notes & _STANDARD == 0) & ~new.asked
    rows["role"] = np.where(is_plain & (notes & _PHRASED == 0), np.where(is_unread, UNREAD, UNNAMED), NAMED)


def _fill_words(rows: Rows, new: _Tokens, pooled: int) -> Entries:
    """Fills the terms, and returns the pool's share: the further words of standard forms that have several."""
    hashes, places = digests(new.lowers), _places(new.changed)
    rows["word"], rows["folded"] = placed(hashes), (hashes | 1) * ~_IS_ADDRESS[new.kinds]
    rows["typed"] = terms(new.typed, TYPED) * np.fromiter(map(ne, new.typed.texts, new.standards), np.bool_, len(rows))
    firsts: list[str] = []
    further: list[str] = []
    for at in places:
        first, *rest = new.standards[at].split()[:MAX_WORDS]
        firsts.append(first)
        if rest:
            rows["more"][at] = pooled + len(further)
            further += *rest, ""
    rows["word"][places] = terms(Column.of(firsts))
    return terms(Column.of(further)) * np.array(list(map(bool, further)), np.bool_)


def _places(wanted: NDArray[np.bool_]) -> list[int]:
    places: list[int] = np.flatnonzero(wanted).tolist()
    return places
