"""A token's traits: the style counts of Alemán et al. (2013) that one token decides alone, as bits of an integer."""

import re
import sys
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.text.characters import LAST_LETTER
from agewatch.profiling.text.column import Column
from agewatch.profiling.text.language import settings
from agewatch.profiling.text.lexicons import stopwords
from agewatch.profiling.text.table import Table, WordLists
from agewatch.profiling.text.tokens import KINDS

# Each language lists its words and endings under these names in its `language.toml`.
_CLASSES = (
    "first_person", "first_person_plural", "second_person", "third_person", "article", "preposition", "conjunction",
    "subordinator", "negation", "intensifier", "interjection",
)  # fmt: skip
_ENDINGS = ("gerund", "participle", "adverb", "action_noun", "quality_noun", "adjective", "diminutive", "superlative")
_STEM = 3  # letters before an ending: "red" is no participle
_KINDS = ("number", "emoticon", "emoji", "url", "handle", "hashtag", "punctuation")
# Searched in a word's shape.
_CASES = {
    "capitalised": r"^X[^X]*$",
    "upper_case": r"^XX[^x]*$",
    "mixed_case": r"xX|XXx",
    "with_digits": r"d",
    "contraction": r"[xX]['’][xX]",
}
_MARKS = {
    "full_stop": r"(?<!\.)\.(?!\.)",
    "ellipsis": r"\.\.|…",
    "comma": r",",
    "exclamation": r"!",
    "question": r"\?",
    "repeated_marks": r"[!?]{2}",
    "opening_marks": r"[¡¿]",
    "colon": r":",
    "semicolon": r";",
    "quotation": r"[\"“”«»]",
    "bracket": r"[()\[\]]",
    "dash": r"[-–—]",
    "ornament": r"[*~^_=<>]",
}
_LONG = 10
_LENGTHS = {"short_word": (1, 2), "medium_word": (5, 6), "long_word": (7, 8, 9), "very_long_word": (_LONG,)}
_SPELLINGS = ("accented", "lengthened", "laughter", "stopword", "misspelt", "rewritten", "expanded")

# Stored bags count the traits in this order.
TRAITS = ("word", *_KINDS, *_CASES, *_MARKS, *_LENGTHS, *_SPELLINGS, *_CLASSES, *_ENDINGS)
BIT = {name: 1 << place for place, name in enumerate(TRAITS)}

_PATTERNS = {
    kind: [(BIT[name], re.compile(pattern)) for name, pattern in patterns.items()]
    for kind, patterns in (("word", _CASES), ("punctuation", _MARKS))
}
_BY_LENGTH = np.array([sum(BIT[name] for name in _LENGTHS if size in _LENGTHS[name]) for size in range(_LONG + 1)])
_LAUGHTER = re.compile(r" (?:a?(?:[hj]++[aei]++){2,}+[hj]?|lo+l+z?|lmf?ao+|rofl)(?= )")
_SHAPE_LENGTH = 12


@cache
def _shape_codes() -> NDArray[np.uint32]:
    """For each code point: X for a capital, x for another letter, d for a digit, and any other as it is."""
    codes = np.arange(sys.maxunicode + 1, dtype=np.uint32)
    letters = codes[: LAST_LETTER + 1]
    characters = letters.copy().view("U1")
    for test, mark in ((np.strings.isdigit, "d"), (np.strings.isalpha, "x"), (np.strings.isupper, "X")):
        letters[test(characters)] = ord(mark)
    return codes


def shapes(typed: Column) -> Column:
    """Tokens' shapes, with runs cut to three.

    >>> shapes(Column.of(["Holaaa", "!!!!!"])).texts
    ['Xxxx', '!!!']
    """
    return Column(_shape_codes().take(typed.padded), typed.spaces).taken(run=3, longest=_SHAPE_LENGTH)


@lru_cache(maxsize=1 << 13)
def _shape_traits(shape: str, kind: int) -> int:
    patterns = _PATTERNS.get(KINDS[kind], ())
    return BIT.get(KINDS[kind], BIT["url"]) | sum(bit for bit, pattern in patterns if pattern.search(shape))


def shape_traits(outlines: Column, kinds: NDArray[np.uint32]) -> NDArray[np.int64]:
    """The traits that tokens' shapes and kinds decide."""
    numbers, distinct = Table(len(kinds)).number(outlines.padded, outlines.strings(kinds))
    return np.array(list(map(_shape_traits, outlines.at(distinct), kinds[distinct].tolist())), np.int64)[numbers]


def spelling_traits(lowers: Column, known: NDArray[np.bool_]) -> NDArray[np.int64]:
    """The traits that words have in any language, given which of them are in the dictionary."""
    bits: NDArray[np.int64] = _BY_LENGTH[np.minimum(lowers.sizes, _LONG)] | ~known * BIT["misspelt"]
    bits |= (lowers.stretched & ~known) * BIT["lengthened"]
    bits |= lowers.have(lowers.codes > 127) * BIT["accented"]
    bits[lowers.spaces.searchsorted([found.start() for found in _LAUGHTER.finditer(lowers.text)])] |= BIT["laughter"]
    return bits


class WordTraits:
    """The traits that depend on one language's standard words."""

    def __init__(self, lang: str) -> None:
        classes, endings = (settings(lang).get(table, {}) for table in ("classes", "endings"))
        listed = [(" ".join(stopwords(lang)), BIT["stopword"]), *((classes[name], BIT[name]) for name in classes)]
        self._classes = WordLists(listed)
        self._endings = WordLists((endings[name], BIT[name]) for name in endings)
        self._lengths = sorted({len(ending) for some in endings.values() for ending in some.split()})

    def classes(self, words: Column) -> NDArray[np.integer]:
        return self._classes.bits(words)

    def endings(self, words: Column) -> NDArray[np.integer]:
        """Of the longest ending that each word has."""
        bits: NDArray[np.integer] = np.zeros(len(words.sizes), np.int64)
        for length in self._lengths:
            found = self._endings.bits(words, length) * (words.sizes >= length + _STEM)
            bits = np.where(found > 0, found, bits)
        return bits
