"""Gives each token its standard form: from a lexicon, as typed if it is a word, or else from the speller."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path

from agewatch.profiling.text.contexts import in_context
from agewatch.profiling.text.dictionary import dictionary
from agewatch.profiling.text.letters import plain, unaccented
from agewatch.profiling.text.lexicons import LANGUAGES, contractions, emoji_name, emoticon_name, slang, stopwords
from agewatch.profiling.text.line import Place, places
from agewatch.profiling.text.memo import Memo
from agewatch.profiling.text.own_lexicons import read_lexicon
from agewatch.profiling.text.speller import COMMON, LONGEST_WORD, speller
from agewatch.profiling.text.tokens import Kind, Token

__all__ = ["Normaliser", "contractions", "stopwords"]

REMEMBERED_SEARCHES = 20_000
LONGEST_ACRONYM = 5
FAMILIAR = 3.0  # a Zipf frequency: once in a million words

_QUANTITY = re.compile(r"(\d++)([^\W\d_]{3,}+)")
_JUMBLED_CASE = re.compile(r"[a-zñ][A-ZÑ]")
_STRETCH = re.compile(r"(.)\1\1|(..)\2\2")
_PAST_FOUR = re.compile(r"([^\W\d])(?=\1{4})")
_DRAWL = re.compile(r"(.)\1s?$")


class Normaliser:
    """`lexicons` are an operator's files, which outrank everything else.

    The switches turn off the first paper's stages: `rules` the speller, `translate` the lexicons and emoji names.
    Text in a language outside LANGUAGES is only put in plain letters.
    """

    def __init__(self, lexicons: Sequence[Path] = (), *, rules: bool = True, translate: bool = True) -> None:
        self._rules = rules
        self._translate = translate
        self._own: dict[str, dict[str, str]] = {lang: {} for lang in LANGUAGES}
        for path in lexicons:
            for entry in read_lexicon(path):
                self._own[entry.lang][entry.form] = entry.standard
        self._slang = {lang: slang(lang) | own if translate else {} for lang, own in self._own.items()}
        self._respelt = {lang: Memo(partial(self._corrected, lang)) for lang in LANGUAGES}
        self._search = lru_cache(REMEMBERED_SEARCHES)(self._standard)

    def is_word(self, word: str, lang: str) -> bool:
        """Whether a lower-case spelling is a standard word or a known name."""
        return lang in LANGUAGES and word in dictionary(lang)

    def listed(self, lang: str) -> Mapping[str, str]:
        """The lexicons' forms. A standard word that is not among them comes back from `word` unchanged."""
        return self._slang[lang]

    def word(self, token: Token, lang: str) -> str:
        """The standard form without context, in lower case. It may be several words."""
        text = plain(token.text)
        if lang not in self._slang:
            return text.lower()
        if token.kind is Kind.WORD:
            return self._standard(text.lower(), lang, False).lower()
        return self._symbol(token, text, lang).lower()

    def line(self, tokens: Sequence[Token], lang: str) -> list[str]:
        """Each token's standard form, using its neighbours, its case and a wider search than `word`."""
        if lang not in self._slang:
            return [plain(token.text) for token in tokens]
        line = places(tokens)
        standards = [self._placed(token, place, lang) for token, place in zip(tokens, line, strict=True)]
        for at, standard in list(in_context(tokens, line, standards, lang)) if self._translate else ():
            if not line[at].fragment and line[at].text.lower() not in self._own[lang]:
                standards[at] = standard
        return [
            self._cased(standard, place, lang) if token.kind is Kind.WORD else standard
            for token, place, standard in zip(tokens, line, standards, strict=True)
        ]

    def _symbol(self, token: Token, text: str, lang: str) -> str:
        if not self._translate:
            return text
        if own := self._own[lang].get(text.lower()):
            return own
        if token.kind is Kind.EMOTICON:
            return emoticon_name(text, lang) or text
        return (token.kind is Kind.EMOJI and emoji_name(text, lang)) or text

    def _standard(self, word: str, lang: str, thorough: bool) -> str:
        listed, words = self._slang[lang], dictionary(lang)
        if standard := listed.get(word):
            return standard
        if not self._rules or word in words or word.endswith("'s"):
            return word
        if quantity := word[0].isdigit() and _QUANTITY.fullmatch(word):
            unit = self._standard(quantity[2], lang, False)
            if words.standard.get(unit, 0) >= COMMON and unit not in words.names and " " not in unit:
                return f"{quantity[1]} {unit}"
        if thorough:
            return speller(lang).correct(word, listed, thorough=word.isalpha())
        short = _PAST_FOUR.sub("", word)  # longer runs mean no more to the speller, so these share one search
        return word if (meant := self._respelt[lang][short]) == short else meant

    def _corrected(self, lang: str, word: str) -> str:
        return speller(lang).correct(word, self._slang[lang])

    def _placed(self, token: Token, place: Place, lang: str) -> str:
        """A standard form without context. A word's is in lower case, unless a lexicon says otherwise."""
        text, word = place.text, place.text.lower()
        if word in self._own[lang] and self._translate:
            return self._own[lang][word]
        if token.kind is Kind.PUNCTUATION:
            return text if "&" in token.text else token.text
        if token.kind is not Kind.WORD:
            # A face made of letters, such as xD, is written that way in standard text too.
            return text if text.isalpha() else self._symbol(token, text, lang)
        if place.fragment:
            return word
        unmarked = text == word or place.shouted
        standard = (self._search if len(word) <= LONGEST_WORD else self._standard)(word, lang, unmarked)
        return standard if unmarked or self._despite_capitals(place, standard, lang) else word

    def _despite_capitals(self, place: Place, standard: str, lang: str) -> bool:
        """Whether a respelling is sure enough for a word whose capitals may mark a name or an acronym."""
        text, word, words = place.text, place.text.lower(), dictionary(lang)
        if word in words.names and text == words.names[word]:
            return False
        listed = word in self._slang[lang]
        common = all(words.standard.get(part, 0) >= COMMON and part not in words.names for part in standard.split())
        common |= standard in speller(lang).noises
        # Each kind of capital allows what is seldom wrong for it: Almeria, XQ, Kiero, Nochess.
        if _STRETCH.search(word) or (listed and " " in standard) or standard.replace("'", "") == word:
            return True
        if unaccented(standard) == word:
            return place.opens or standard in words.names or (text.isupper() and len(text) > LONGEST_ACRONYM)
        if text.isupper() and len(text) > 1:
            return place.chatty if listed else common and len(text) > (2 if place.chatty else LONGEST_ACRONYM)
        if place.opens or _JUMBLED_CASE.search(text):
            return listed or (common and (place.chatty or " " not in standard))
        return common and place.chatty and (bool(_DRAWL.search(word)) or standard in speller(lang).noises)

    def _cased(self, standard: str, place: Place, lang: str) -> str:
        """Names take their capitals. Otherwise a right spelling keeps its case and a new one follows the sentence."""
        typed, words = place.text, dictionary(lang)
        if standard == typed.lower():
            if not self._rules or place.fragment:
                return typed
            if name := words.names.get(standard):
                plainly_a_name = typed == standard and words.standard[standard] >= FAMILIAR
                return name if plainly_a_name or (typed.istitle() and _JUMBLED_CASE.search(name)) else typed
            if not (_JUMBLED_CASE.search(typed) and standard in words):
                return typed
        cased = " ".join(words.names.get(word, word) for word in standard.split(" "))
        unknown = " " not in standard and standard not in words.standard and len(standard) > LONGEST_ACRONYM
        return cased[0].upper() + cased[1:] if typed[0].isupper() and (place.opens or unknown) else cased
