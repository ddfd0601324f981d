"""Gives each token its standard form: from a lexicon, as typed if it is a word, or else from the speller."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from agewatch.profiling.text.contexts import contexts
from agewatch.profiling.text.dictionary import dictionary
from agewatch.profiling.text.letters import plain, unaccented
from agewatch.profiling.text.lexicons import LANGUAGES, contractions, emoji_name, emoticon_name, slang, stopwords
from agewatch.profiling.text.own_lexicons import read_lexicon
from agewatch.profiling.text.speller import LONGEST_WORD, speller
from agewatch.profiling.text.tokens import Kind, Token

__all__ = ["Normaliser", "contractions", "stopwords"]

REMEMBERED_SEARCHES = 20_000
LONGEST_ACRONYM = 5
SHOUTED_SHARE = 0.6  # of a line's words in capitals, past which capitals mark neither names nor acronyms

_QUANTITY = re.compile(r"(\d++)([^\W\d_]{3,}+)")
_RUN = re.compile(r"(.)(?=\1)")
_JUMBLED_CASE = re.compile(r"[a-zñ][A-ZÑ]")
_SENTENCE_ENDS = frozenset(".!?¡¿…:")
_JOINERS = frozenset("-./&+_*'=")
_SPELT = (Kind.WORD, Kind.NUMBER)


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
        self._search = lru_cache(REMEMBERED_SEARCHES)(self._standard)

    def is_word(self, word: str, lang: str) -> bool:
        """Whether a lower-case spelling is a standard word or a known name."""
        return lang in LANGUAGES and word in dictionary(lang)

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
        texts = [plain(token.text) for token in tokens]
        if lang not in self._slang:
            return texts
        words = [text for token, text in zip(tokens, texts, strict=True) if token.kind is Kind.WORD and len(text) > 1]
        shouted = len(words) > 1 and sum(map(str.isupper, words)) > SHOUTED_SHARE * len(words)
        standards, opening = [], True
        for place, (token, text) in enumerate(zip(tokens, texts, strict=True)):
            if token.kind is not Kind.WORD:
                # A face made of letters, such as xD, is written that way in standard text too.
                spelt = text.isalpha() and text.lower() not in self._own[lang]
                standards.append(text if spelt else self._symbol(token, text, lang))
            elif _is_fragment(tokens, place):
                standards.append(text.lower())
            else:
                standards.append(self._in_line(text.lower() if shouted else text, lang, opening))
            opening = _opens_sentence(token, text, opening)
        if self._translate:
            self._apply_contexts(tokens, texts, standards, lang)
        return (
            [
                _cased(text, standard, lang, shouted) if token.kind is Kind.WORD and self._rules else standard
                for token, text, standard in zip(tokens, texts, standards, strict=True)
            ]
            if self._rules
            else [
                text if standard == text.lower() else standard for text, standard in zip(texts, standards, strict=True)
            ]
        )

    def _symbol(self, token: Token, text: str, lang: str) -> str:
        if not self._translate:
            return text
        if own := self._own[lang].get(text.lower()):
            return own
        if token.kind is Kind.EMOTICON:
            return emoticon_name(text, lang) or text
        return (token.kind is Kind.EMOJI and emoji_name(text, lang)) or text

    def _standard(self, word: str, lang: str, thorough: bool) -> str:
        listed = self._slang[lang]
        if standard := listed.get(word):
            return standard
        if not self._rules or word in dictionary(lang) or word.removesuffix("'s") in dictionary(lang).standard:
            return word
        if quantity := word[0].isdigit() and _QUANTITY.fullmatch(word):
            unit = self._standard(quantity[2], lang, False)
            spelt = speller(lang).correct(word, listed)
            return f"{quantity[1]} {unit}" if spelt == word and unit in dictionary(lang).standard else spelt
        return speller(lang).correct(word, listed, thorough=thorough and word.isalpha())

    def _in_line(self, text: str, lang: str, opening: bool) -> str:
        """A word's standard form, given that a capital may mark it as a name or an acronym."""
        word = text.lower()
        search = self._search if len(word) <= LONGEST_WORD else self._standard
        standard = search(word, lang, text == word)
        if text == word or word in self._own[lang] or _letters(standard) == _letters(word):
            return standard
        if text.isupper() and len(text) > 1:
            return standard if word in self._slang[lang] or len(text) > LONGEST_ACRONYM else word
        return standard if opening or " " in standard or _JUMBLED_CASE.search(text) else word

    def _apply_contexts(self, tokens: Sequence[Token], texts: list[str], standards: list[str], lang: str) -> None:
        known = contexts(lang)
        neighbours = [_as_neighbour(token, standard) for token, standard in zip(tokens, standards, strict=True)]
        padded = [["."], *neighbours, ["."]]
        asking = _in_questions(tokens, texts)
        for place, text in enumerate(texts):
            word = text.lower()
            if tokens[place].kind not in _SPELT or word in self._own[lang] or _is_fragment(tokens, place):
                continue
            respelt = known.get(f"~{standards[place]}", ()) if standards[place] != word else ()
            for context in (
                *known.get(word, ()),
                *(known.get(f"?{standards[place]}", ()) if asking[place] and standards[place] != word else ()),
                *respelt,
            ):
                if context.before.match(padded[place][-1]) and context.after.match(padded[place + 2][0]):
                    standards[place] = word if context.standard == "=" else context.standard
                    break


def _letters(word: str) -> str:
    return _RUN.sub("", unaccented(word).replace("'", ""))


def _opens_sentence(token: Token, text: str, opening: bool) -> bool:
    """Whether the next word starts a sentence, given whether this token stood at the start of one."""
    if token.kind is Kind.PUNCTUATION:
        return opening or not _SENTENCE_ENDS.isdisjoint(text)
    return opening if token.kind is Kind.HANDLE else token.kind not in _SPELT


def _in_questions(tokens: Sequence[Token], texts: Sequence[str]) -> list[bool]:
    asking, flags = False, []
    for token, text in zip(reversed(tokens), reversed(texts), strict=True):
        if token.kind is Kind.PUNCTUATION and not _SENTENCE_ENDS.isdisjoint(text):
            asking = "?" in text
        flags.append(asking)
    return flags[::-1]


def _is_fragment(tokens: Sequence[Token], place: int) -> bool:
    """Whether a short token is tied to a neighbour by one mark, as in U.S., t-shirt, R&B and f*ck."""
    if len(tokens[place].text) > 2:
        return False
    return any(
        0 <= first <= len(tokens) - 3
        and tokens[first + 1].text in _JOINERS
        and (tokens[first].end, tokens[first + 1].end) == (tokens[first + 1].start, tokens[first + 2].start)
        and (tokens[first + 1].text != "." or len(tokens[first].text) + len(tokens[first + 2].text) <= 3)
        for first in (place - 2, place)
    )


def _as_neighbour(token: Token, standard: str) -> list[str]:
    """The words that a token shows to contexts.tsv."""
    if token.kind in _SPELT:
        return standard.lower().split()
    if token.kind is Kind.HANDLE:
        return ["@"]
    return [standard[-1] if token.kind is Kind.PUNCTUATION and standard[-1] not in _SENTENCE_ENDS - {"¿", "¡"} else "."]


def _cased(typed: str, standard: str, lang: str, shouted: bool) -> str:
    """The standard form with the capitals that were typed, and those that names take."""
    names = dictionary(lang).names
    if standard == typed.lower() != typed:
        jumbled = standard not in names and standard in dictionary(lang) and _JUMBLED_CASE.search(typed)
        if not jumbled:
            return typed
    if shouted and typed.isupper():
        return standard.upper()
    cased = " ".join(names.get(word, word) for word in standard.split(" "))
    return cased[0].upper() + cased[1:] if typed[0].isupper() else cased
