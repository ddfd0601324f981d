"""Gives each token its standard form: from a lexicon, as typed if it is a word, or else from the speller."""

import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache, partial
from itertools import repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.text.column import Column
from agewatch.profiling.text.contexts import in_context
from agewatch.profiling.text.dictionary import STEM, dictionary
from agewatch.profiling.text.language import FOLDERS, settings
from agewatch.profiling.text.letters import plain, unaccented
from agewatch.profiling.text.lexicons import emoji_name, emoticon_name, lapses, slang
from agewatch.profiling.text.line import Place, places
from agewatch.profiling.text.memo import Memo
from agewatch.profiling.text.own_lexicons import read_lexicon
from agewatch.profiling.text.speller import LONGEST_WORD, speller
from agewatch.profiling.text.table import WordLists
from agewatch.profiling.text.tokens import KINDS, Kind, Token, is_kind

REMEMBERED_SEARCHES = 20_000
LONGEST_ACRONYM = 5
FAMILIAR = 3.0  # a Zipf frequency: once in a million words

_SLANG, _LAPSE = 1, 2  # word lists
_QUANTITY = re.compile(r"(\d++)([^\W\d_]{3,}+)")
_JUMBLED_CASE = re.compile(r"[a-zñ][A-ZÑ]")
_STRETCH = re.compile(r"(.)\1\1|(..)\2\2")
_DRAWL = re.compile(r"(.)\1s?$")


class Normaliser:
    """`lexicons` are an operator's files, which outrank everything else.

    The switches turn off the first paper's stages: `rules` the speller, `translate` the lexicons and emoji names.
    A language gets what its folder in `resources` allows. Without one, text is only put in plain letters.
    """

    def __init__(self, lexicons: Sequence[Path] = (), *, rules: bool = True, translate: bool = True) -> None:
        self._rules = rules
        self._translate = translate
        self._own: dict[str, dict[str, str]] = {lang: {} for lang in FOLDERS}
        for path in lexicons:
            for entry in read_lexicon(path):
                self._own[entry.lang][entry.form] = entry.standard
        self._slang = {lang: slang(lang) | own if translate else {} for lang, own in self._own.items()}
        self._respelt = {lang: Memo(partial(self._unknown, lang)) for lang in FOLDERS}
        self._lists = cache(
            lambda lang: WordLists([(" ".join(self._slang[lang]), _SLANG), (" ".join(lapses(lang)), _LAPSE)])
        )
        self._search = lru_cache(REMEMBERED_SEARCHES)(self._standard)

    def is_word(self, word: str, lang: str) -> bool:
        """Whether a lower-case spelling is a standard word or a known name."""
        return lang in FOLDERS and word in dictionary(lang)

    def listed(self, lang: str) -> Mapping[str, str]:
        """The lexicons' forms and their standard forms."""
        return self._slang.get(lang, {})

    def word(self, token: Token, lang: str) -> str:
        """The standard form without context, in lower case. It may be several words."""
        text = plain(token.text)
        return self._word(text, token.kind, lang) if lang in FOLDERS else text.lower()

    def many(self, typed: Column, kinds: NDArray[np.integer], lang: str) -> tuple[dict[int, str], NDArray[np.bool_]]:
        """`word` for many tokens in plain letters: those that it changes, by place, and which are in the dictionary.

        The speller is most of the cost of a new word, so its results for the spellings in common use are shipped. It
        sees only stretched words and, unless the language's `respell_unseen` is false, those not known to be in use.
        """
        if lang not in FOLDERS:
            return {}, np.zeros(len(kinds), np.bool_)
        lowers, is_word = typed.lower, is_kind(kinds, Kind.WORD)
        known = dictionary(lang).standard.contain(lowers)
        others = np.flatnonzero(~known & (lowers.sizes > STEM) & is_word)
        known[others] = dictionary(lang).are_rare(lowers.at(others))
        listed, needs_speller = self._lists(lang).bits(lowers), lowers.stretched
        if settings(lang).get("respell_unseen", True):
            needs_speller = needs_speller | ~dictionary(lang).seen.contain(lowers)
        is_listed = (listed & _SLANG > 0) | is_kind(kinds, Kind.EMOTICON, Kind.EMOJI)
        looked_up = np.flatnonzero(is_listed)
        unknown = np.flatnonzero(is_word & ~known & ~is_listed & (needs_speller | (listed & _LAPSE > 0)))
        respelt, shipped, own = self._respelt[lang], lapses(lang), self._own[lang]
        standards = [
            (respelt[word] if is_needed else own.get(meant := shipped[word], meant)).lower()
            for word, is_needed in zip(lowers.at(unknown), needs_speller[unknown].tolist(), strict=True)
        ]
        standards += map(
            self._word, typed.at(looked_up), map(KINDS.__getitem__, kinds[looked_up].tolist()), repeat(lang)
        )
        places = np.append(unknown, looked_up)
        changes = zip(places.tolist(), lowers.at(places), map(str.strip, standards), strict=True)
        return {at: standard for at, word, standard in changes if standard not in (word, "")}, known

    def line(self, tokens: Sequence[Token], lang: str) -> list[str]:
        """Each token's standard form, using its neighbours, its case and a wider search than `word`."""
        if lang not in FOLDERS:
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

    def _word(self, text: str, kind: Kind, lang: str) -> str:
        return (
            self._standard(text.lower(), lang, False) if kind is Kind.WORD else self._symbol(kind, text, lang)
        ).lower()

    def _symbol(self, kind: Kind, text: str, lang: str) -> str:
        if not self._translate:
            return text
        if own := self._own[lang].get(text.lower()):
            return own
        if kind is Kind.EMOTICON:
            return emoticon_name(text, lang) or text
        return (kind is Kind.EMOJI and emoji_name(text, lang)) or text

    def _standard(self, word: str, lang: str, thorough: bool) -> str:
        if standard := self._slang[lang].get(word):
            return standard
        if word in dictionary(lang):
            return word
        return self._unknown(lang, word, thorough=True) if thorough else self._respelt[lang][word]

    def _unknown(self, lang: str, word: str, *, thorough: bool = False) -> str:
        """The standard form of a word that is in no lexicon and no dictionary."""
        words = dictionary(lang)
        if not (self._rules and words.standard.groups) or word.endswith("'s"):
            return word
        quantity = word[0].isdigit() and _QUANTITY.fullmatch(word)
        if quantity and (unit := self._standard(quantity[2], lang, False)) in words.common:
            return f"{quantity[1]} {unit}"
        return speller(lang).correct(word, self._slang[lang], thorough=thorough and word.isalpha())

    def _placed(self, token: Token, place: Place, lang: str) -> str:
        """A standard form without context. A word's is in lower case, unless a lexicon says otherwise."""
        text, word = place.text, place.text.lower()
        if word in self._own[lang] and self._translate:
            return self._own[lang][word]
        if token.kind is Kind.PUNCTUATION:
            return token.text
        if token.kind is not Kind.WORD:
            # A face made of letters, such as xD, is written that way in standard text too.
            return text if text.isalpha() else self._symbol(token.kind, text, lang)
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
        common = all(part in words.common for part in standard.split())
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
                plainly_a_name = typed == standard and (words.standard.get(standard) or 0) >= FAMILIAR
                return name if plainly_a_name or (typed.istitle() and _JUMBLED_CASE.search(name)) else typed
            if not (_JUMBLED_CASE.search(typed) and standard in words):
                return typed
        cased = " ".join(words.names.get(word, word) for word in standard.split(" "))
        unknown = " " not in standard and standard not in words.standard and len(standard) > LONGEST_ACRONYM
        return cased[0].upper() + cased[1:] if typed[0].isupper() and (place.opens or unknown) else cased
