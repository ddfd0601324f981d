"""The style counts of Alemán et al. (2013) that one token decides alone, so that they are worked out once for it."""

import re
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.features.column import ByCode, Column
from agewatch.profiling.text.tokens import KINDS

# Word classes and endings pair the languages, so that a column of the style vector means the same in both.
_CLASSES = {
    "first_person": {"en": "i me my mine myself", "es": "yo me mi mis mí conmigo mío mía"},
    "first_person_plural": {"en": "we us our ours", "es": "nosotros nosotras nos nuestro nuestra nuestros nuestras"},
    "second_person": {"en": "you your yours yourself", "es": "tú tu tus te ti contigo vos vosotros os usted ustedes"},
    "third_person": {"en": "he she they him her his them their", "es": "él ella ellos ellas le les su sus se"},
    "article": {"en": "a an the", "es": "el la los las un una unos unas"},
    "preposition": {
        "en": "of in to for with on at from by about into over after between through",
        "es": "a al de del en con por para sin sobre entre desde hasta hacia según tras",
    },
    "conjunction": {"en": "and but or so", "es": "y e o pero ni pues"},
    "subordinator": {
        "en": "that which because although though while whether if since however",
        "es": "que porque aunque mientras si cuando cual cuyo sino donde",
    },
    "negation": {"en": "no not never nothing nobody", "es": "no nunca nada nadie tampoco jamás"},
    "intensifier": {"en": "really very totally super too", "es": "muy súper super mucho muchísimo re demasiado"},
    "interjection": {"en": "oh yay wow ugh yeah hey ok okay hmm um", "es": "ay oh uf bah vale hola ok eh guau bueno"},
}
_ENDINGS = {
    "gerund": {"en": "ing", "es": "ando iendo"},
    "participle": {"en": "ed", "es": "ado ada ados adas ido ida idos idas"},
    "adverb": {"en": "ly", "es": "mente"},
    "action_noun": {"en": "tion sion tions ment ments", "es": "ción sión ciones miento mientos"},
    "quality_noun": {"en": "ness ity ance ence", "es": "dad ancia encia eza"},
    "adjective": {"en": "al ous ive able ible ic ful", "es": "al oso osa ivo iva able ible ico ica"},
    "diminutive": {"en": "ie ies", "es": "ito ita itos itas illo illa"},
    "superlative": {"en": "est", "es": "ísimo ísima ísimos ísimas"},
}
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

TRAITS = ("word", *_KINDS, *_CASES, *_MARKS, *_LENGTHS, *_SPELLINGS, *_CLASSES, *_ENDINGS)
BIT = {name: 1 << place for place, name in enumerate(TRAITS)}

_PATTERNS = {
    kind: [(BIT[name], re.compile(pattern)) for name, pattern in patterns.items()]
    for kind, patterns in (("word", _CASES), ("punctuation", _MARKS))
}
_BY_LENGTH = np.array([sum(BIT[name] for name in _LENGTHS if size in _LENGTHS[name]) for size in range(_LONG + 1)])
_LAUGHTER = re.compile(r" (?:a?(?:[hj]++[aei]++){2,}+[hj]?|lo+l+z?|lmf?ao+|rofl)(?= )")
_SHAPE_LENGTH = 12
_SHAPES = ByCode(
    lambda each: ord("X" if each.isupper() else "x" if each.isalpha() else "d" if each.isdigit() else each)
)


@lru_cache(maxsize=1 << 13)
def _shape_traits(shape: str, kind: int) -> int:
    patterns = _PATTERNS.get(KINDS[kind], ())
    return BIT.get(KINDS[kind], BIT["url"]) | sum(bit for bit, pattern in patterns if pattern.search(shape))


def shapes(typed: Column) -> Column:
    """Tokens' shapes, with runs cut to three.

    >>> shapes(Column.of(["Holaaa", "!!!!!"])).texts
    ['Xxxx', '!!!']
    """
    marks = _SHAPES.of(typed.codes)
    repeats, kept = marks[1:] == marks[:-1], np.ones(len(marks), np.bool_)
    kept[3:] = ~(repeats[2:] & repeats[1:-1] & repeats[:-2])
    return Column.from_codes(marks[kept]).beginnings(_SHAPE_LENGTH)


def shape_traits(outlines: Column, kinds: NDArray[np.int64]) -> NDArray[np.int64]:
    """The bits of the traits that a token's shape and kind decide."""
    return np.fromiter(map(_shape_traits, outlines.texts, kinds.tolist()), np.int64, len(kinds))


def spelling_traits(lowers: Column, known: NDArray[np.bool_]) -> NDArray[np.int64]:
    """The bits of the traits that words have in any language, given which of them are in the dictionary."""
    bits: NDArray[np.int64] = _BY_LENGTH[np.minimum(lowers.sizes, _LONG)] | ~known * BIT["misspelt"]
    repeats = lowers.codes[1:] == lowers.codes[:-1]
    bits |= (lowers.have(repeats[1:] & repeats[:-1]) & ~known) * BIT["lengthened"]
    bits |= lowers.have(lowers.codes > 127) * BIT["accented"]
    bits[lowers.matching(_LAUGHTER)] |= BIT["laughter"]
    return bits


class WordTraits:
    """The traits that depend on one language's standard words."""

    def __init__(self, lang: str, stopwords: frozenset[str]) -> None:
        self.listed = dict.fromkeys(stopwords, BIT["stopword"])
        for name, words in _CLASSES.items():
            for word in words[lang].split():
                self.listed[word] = self.listed.get(word, 0) | BIT[name]
        endings = [(ending, BIT[name]) for name, listed in _ENDINGS.items() for ending in listed[lang].split()]
        self._endings: dict[str, list[tuple[str, int]]] = {}  # by their last two letters, the longest first
        for ending, bit in sorted(endings, key=lambda pair: -len(pair[0])):
            self._endings.setdefault(ending[-2:], []).append((ending, bit))
        self._last_two = np.zeros((256, 256), np.bool_)
        for last_two in self._endings:
            self._last_two[ord(last_two[0]) & 255, ord(last_two[1]) & 255] = True

    def may_have_ending(self, lowers: Column) -> NDArray[np.bool_]:
        """An unchanged word has no `bits` unless this is true of it, or it is `listed`."""
        last = lowers.spaces[1:] - 1
        found: NDArray[np.bool_] = self._last_two[lowers.codes[last - 1] & 255, lowers.codes[last] & 255]
        return found

    def bits(self, lower: str, standard: str) -> int:
        bits = self.listed.get(standard, 0)
        if " " in standard:
            for word in standard.split():
                bits |= self.listed.get(word, 0) | BIT["expanded"]
        elif standard != lower:
            bits |= BIT["rewritten"]
        for ending, bit in self._endings.get(standard[-2:], ()):
            if standard.endswith(ending, _STEM):
                return bits | bit
        return bits
