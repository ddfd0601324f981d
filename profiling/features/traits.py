"""The style counts of Alemán et al. (2013) that one token decides alone, so that they are worked out once for it."""

import re
from functools import lru_cache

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
_LENGTHS = {"short_word": range(3), "medium_word": range(5, 7), "long_word": range(7, 10)}
_SPELLINGS = ("very_long_word", "accented", "lengthened", "laughter", "stopword", "misspelt", "rewritten", "expanded")

TRAITS = ("word", *_KINDS, *_CASES, *_MARKS, *_LENGTHS, *_SPELLINGS, *_CLASSES, *_ENDINGS)
BIT = {name: 1 << place for place, name in enumerate(TRAITS)}

_BY_LENGTH = {length: BIT[name] for name, lengths in _LENGTHS.items() for length in lengths} | {3: 0, 4: 0}
_LAUGHTER = re.compile(r"a?(?:[hj]+[aei]+){2,}[hj]?$|lo+l+z?$|lmf?ao+$|rofl$")
_TRIPLE = re.compile(r"(.)\1\1")
_RUN = re.compile(r"(.)\1{3,}")
_SHAPE_LENGTH = 12


class _Shapes(dict[int, str]):
    def __missing__(self, code: int) -> str:
        letter = chr(code)
        shape = "X" if letter.isupper() else "x" if letter.isalpha() else "d" if letter.isdigit() else letter
        if code < 0x3000:
            self[code] = shape
        return shape


_SHAPES = _Shapes()


@lru_cache(maxsize=4096)
def _shortened(outline: str, kind: str) -> tuple[str, int]:
    shape = _RUN.sub(lambda run: run[0][:3], outline)[:_SHAPE_LENGTH]
    patterns = _CASES if kind == "word" else _MARKS if kind == "punctuation" else {}
    return shape, BIT.get(kind, 0) | sum(BIT[name] for name, pattern in patterns.items() if re.search(pattern, shape))


def shape_traits(typed: str, kind: str) -> tuple[str, int]:
    """A token's shape, with runs cut to three, and the bits of the traits that its shape and kind decide.

    >>> shape_traits("Holaaa", "word")[0], shape_traits("!!!!!", "punctuation")[0]
    ('Xxxx', '!!!')
    """
    return _shortened(typed[: 4 * _SHAPE_LENGTH].translate(_SHAPES), kind)


class WordTraits:
    """The traits of one language's words that depend on their spelling."""

    def __init__(self, lang: str, stopwords: frozenset[str]) -> None:
        self._listed = dict.fromkeys(stopwords, BIT["stopword"])
        for name, words in _CLASSES.items():
            for word in words[lang].split():
                self._listed[word] = self._listed.get(word, 0) | BIT[name]
        self._endings = {ending: BIT[name] for name, endings in _ENDINGS.items() for ending in endings[lang].split()}
        self._ending = re.compile(rf".{{{_STEM},}}?({'|'.join(self._endings)})$")

    def __call__(self, lower: str, standard: list[str], *, known: bool) -> int:
        """The bits for a word typed as `lower`, whose standard form is the words `standard`."""
        bits = _BY_LENGTH.get(len(lower), BIT["very_long_word"])
        for word in standard:
            bits |= self._listed.get(word, 0)
        if ending := self._ending.match(standard[-1]):
            bits |= self._endings[ending[1]]
        if len(standard) > 1:
            bits |= BIT["expanded"]
        elif standard[0] != lower:
            bits |= BIT["rewritten"]
        if not lower.isascii():
            bits |= BIT["accented"]
        if _LAUGHTER.match(lower):
            bits |= BIT["laughter"]
        if not known:
            bits |= BIT["misspelt"] | (BIT["lengthened"] if _TRIPLE.search(lower) else 0)
        return bits
