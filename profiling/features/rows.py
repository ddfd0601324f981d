"""Works out what the bagging loops need to know of new tokens, a column at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.features.bags import Entries
from agewatch.profiling.features.terms import SHAPES, TYPED, digests, terms
from agewatch.profiling.features.traits import BIT, WordTraits, shapes, spelling_traits
from agewatch.profiling.text.dictionary import dictionary
from agewatch.profiling.text.letters import plain
from agewatch.profiling.text.normaliser import Normaliser, stopwords
from agewatch.profiling.text.phrase_lines import folded
from agewatch.profiling.text.stated_age_gate import CLOSES, gate, marks
from agewatch.profiling.text.tokens import Kind, Token

MAX_WORDS = 4  # of one token's standard form
# The speller is most of the cost of a new word. Spanish always needs it. In English, where it changes few words, it
# sees only those that are stretched, in common use, or like a word with which people state their age.
_RESPELT_SPARINGLY = frozenset({"en"})
_COMMON = 3.0  # Zipf frequency
_BEGINNING = 5  # letters

# These name other people or pages, so only their kind is kept.
_ADDRESSES = {Kind.URL: "<url>", Kind.EMAIL: "<url>", Kind.HANDLE: "<handle>"}

# One token in one language. `typed` is 0 where it is the standard word, and `folded` where it must not tell two posts
# apart. `more` is where the further words of its standard form start in a pool in which a zero ends them.
ROW = np.dtype(
    [(name, "i8") for name in ("traits", "marks")]
    + [(name, "u4") for name in ("word", "more", "typed", "outline", "folded", "letters")],
    align=True,
)
Rows = NDArray[Any]


class Analyser:
    """Makes the rows of one language."""

    def __init__(self, normaliser: Normaliser, lang: str) -> None:
        self._normaliser, self._lang = normaliser, lang
        self._traits = WordTraits(lang, frozenset(stopwords(lang)))
        ages = gate().ages | gate().ages << CLOSES
        self._beginnings = {word[:_BEGINNING] for word in gate().known if marks(word, word) & ages}
        self._common = {word for word, frequency in dictionary(lang).seen.items() if frequency >= _COMMON}

    def rows(self, texts: list[str], kinds: list[Kind], pooled: int) -> tuple[Rows, Entries]:
        """The tokens' rows, and what they add to a pool of further words that holds `pooled` now."""
        rows, others = np.zeros(len(texts), ROW), [at for at, kind in enumerate(kinds) if kind is not Kind.WORD]
        typed = list(map(plain, texts))
        addresses = [at for at in others if kinds[at] in _ADDRESSES]
        for at in addresses:
            typed[at] = _ADDRESSES[kinds[at]]
        lowers = list(map(str.lower, typed))
        spelling = spelling_traits(lowers, list(map(dictionary(self._lang).__contains__, lowers)))
        standards = lowers.copy()
        for at in {*self._changeable(lowers, spelling.tolist()), *others}.difference(addresses):
            token = Token(texts[at], 0, len(texts[at]), kinds[at])
            standards[at] = self._normaliser.word(token, self._lang).strip() or lowers[at]
        marked = _may_have_marks(lowers, standards)
        rows["marks"][marked] = [marks(typed[at], standards[at]) for at in marked]
        rows["letters"] = list(map(len, typed))
        spelling |= np.array(list(map(self._traits.bits, lowers, standards)))
        spelling[others] = rows["letters"][others] = 0
        outlines, by_shape = shapes(typed, kinds)
        rows["traits"], rows["outline"] = spelling | by_shape, terms(outlines, SHAPES)
        rows["typed"] = terms(typed, TYPED) * np.array(list(map(str.__ne__, typed, standards)))
        rows["folded"] = digests(lowers) | 1
        rows["folded"][addresses] = 0
        further: list[str] = []
        for at in [at for at, standard in enumerate(standards) if " " in standard]:
            rows["more"][at] = pooled + len(further)
            standards[at], *rest = standards[at].split()[:MAX_WORDS]
            further += *rest, ""
        rows["word"] = terms(standards)
        return rows, terms(further) * np.array(list(map(bool, further)), np.bool_)

    def _changeable(self, lowers: list[str], spelling: list[int]) -> list[int]:
        """The places of the words that are worth the normaliser's time."""
        listed, misspelt = self._normaliser.listed(self._lang), BIT["misspelt"]
        always = BIT["lengthened"] if self._lang in _RESPELT_SPARINGLY else misspelt
        return [
            at
            for at, (lower, bits) in enumerate(zip(lowers, spelling, strict=True))
            if bits & always
            or lower in listed
            or (bits & misspelt and (lower in self._common or lower[:_BEGINNING] in self._beginnings))
        ]


def _may_have_marks(lowers: list[str], standards: list[str]) -> list[int]:
    """The places of all but the plain, unchanged words that the gate has never heard of."""
    known = gate().known
    return [
        at
        for at, (lower, standard) in enumerate(zip(lowers, standards, strict=True))
        if lower != standard
        or not lower.isalpha()
        or lower in known
        or (not lower.isascii() and folded(lower) in known)
    ]
