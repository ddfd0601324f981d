"""Which language a text is in: the one that its tag names, unless its words clearly point to another.

`resources/languages.tsv.zst` says how well each common word fits Spanish, English and the best of some twenty other
languages. Where "other" wins and no tag says which, the words' script or a language folder's word lists may.
"""

import re
import tomllib
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import compiled
from agewatch.profiling.text.characters import UNSPACED, classes
from agewatch.profiling.text.column import Column
from agewatch.profiling.text.lexicons import FOLDERS, LANGUAGES, RESOURCES, rows, slang, stopwords
from agewatch.profiling.text.table import WordLists
from agewatch.profiling.text.tokens import Kind, tokenize

__all__ = ["FOLDERS", "LANGUAGES"]

Tag = str | Sequence[str] | None
Evidence = NDArray[np.uint8]
LANGUAGE = np.dtype("<U3")  # a code as an item of an array, and empty where nothing points to one
Languages = NDArray[np.str_]

OTHER = "other"
UNDETERMINED = "und"  # ISO 639's code: neither Spanish nor English, and nothing says which

FULL_EVIDENCE = 10  # what a word gives to a language that it fits best
OTHER_LEAD = 5  # that "other" needs in an untagged text, since the best of many languages is flattered by the choice
TAG_LEAD = 20  # that a text's words need to outweigh its tag
_UNLISTED_WORD = 2  # for "other"

# Untagged text in one of these scripts is filed under the language that most people write in it.
_SCRIPTS = {
    "ARABIC": "ar", "ARMENIAN": "hy", "BENGALI": "bn", "CJK": "zh", "CYRILLIC": "ru", "DEVANAGARI": "hi",
    "ETHIOPIC": "am", "GEORGIAN": "ka", "GREEK": "el", "GUJARATI": "gu", "GURMUKHI": "pa", "HANGUL": "ko",
    "HEBREW": "he", "HIRAGANA": "ja", "KANNADA": "kn", "KATAKANA": "ja", "KHMER": "km", "LAO": "lo", "MALAYALAM": "ml",
    "MYANMAR": "my", "SINHALA": "si", "TAMIL": "ta", "TELUGU": "te", "THAI": "th", "TIBETAN": "bo",
}  # fmt: skip
_LAST_LATIN = 0x24F

# Every language that words alone can point to.
DETECTED = tuple(dict.fromkeys([*LANGUAGES, UNDETERMINED, *FOLDERS, *_SCRIPTS.values()]))
_OTHER = len(LANGUAGES)
# A word's evidence: its fit to each of LANGUAGES and to the others; which of DETECTED it suggests, and how strongly.
_SUGGESTS, _STRENGTH, COLUMNS = _OTHER + 1, _OTHER + 2, _OTHER + 3
# A suggestion holds if its strength averages 1 a word. Japanese has Chinese characters too, so those are the weakest.
_LISTED_STRENGTH, _SCRIPT_STRENGTH, _CHINESE_STRENGTH = 5, 10, 2

# ISO 639's codes for no one language, Twitter's for posts without words, and exports' spellings of a missing value.
_NO_LANGUAGE = {"und", "mul", "mis", "zxx", "qam", "qct", "qht", "qme", "qst", "art"}
_NO_LANGUAGE |= {"unknown", "undefined", "auto", "none", "null", "nan", "other"}
_PRIMARY_SUBTAG = re.compile(r"[^\W\d_]*")


@cache
def settings(lang: str) -> dict[str, Any]:
    """A language's `language.toml`, which it need not have."""
    file = RESOURCES / lang / "language.toml"
    return tomllib.loads(file.read_text("utf8")) if file.is_file() else {}


@cache
def _names() -> dict[str, str]:
    return {name: lang for lang in FOLDERS for name in settings(lang).get("names", ())}


def given(tag: Tag) -> str | None:
    """The code of two or three letters that a tag names, or None. Of a list, the first that names any.

    >>> given("es-MX"), given("Spanish"), given(["und", "FI"]), given("und")
    ('es', 'es', 'fi', None)
    """
    if not isinstance(tag, str):
        return next(filter(None, map(given, tag or ())), None)
    primary = _PRIMARY_SUBTAG.findall(tag[:64].strip().lower())[0]
    if primary in _names():
        return _names()[primary]
    # A language's English name mostly starts with one of its codes.
    return primary[:3] if len(primary) > 1 and primary[:3].isascii() and primary not in _NO_LANGUAGE else None


@cache
def _listed() -> tuple[WordLists, Evidence]:
    """For each listed word, its row in a table of evidence. Row 0 is for a word on no list."""
    groups = rows("languages.tsv.zst")
    lists = [(words, row) for row, (_, words) in enumerate(groups, 1)]
    table = [[0, 0, _UNLISTED_WORD], *([int(fit) for fit in fits.split()] for fits, _ in groups)]
    return WordLists(lists), np.array([[*fits, _OTHER, 0] for fits in table], np.uint8)


@cache
def _folder_words() -> dict[str, WordLists]:
    """The stopwords and chat forms of each language that has a folder, but no column in that table."""
    return {
        lang: WordLists([(" ".join([*stopwords(lang), *slang(lang)]), 1)]) for lang in FOLDERS if lang not in LANGUAGES
    }


@lru_cache(maxsize=1 << 14)
def _by_script(letter: int, is_alone: bool) -> list[int]:
    lang = _SCRIPTS.get(unicodedata.name(chr(letter), "").partition(" ")[0], UNDETERMINED)
    if is_alone and not classes()[letter] & UNSPACED:  # as likely part of a face, or a symbol
        return [0] * COLUMNS
    fit = FULL_EVIDENCE // 2 if is_alone else FULL_EVIDENCE
    return [0, 0, fit, DETECTED.index(lang), _CHINESE_STRENGTH if lang == "zh" else _SCRIPT_STRENGTH]


def evidence(words: Column) -> Evidence:
    """A row of COLUMNS for each word, which is in plain letters."""
    lowers, (lists, table) = words.lower, _listed()
    places = lists.bits(lowers)
    unlisted = (places == 0).nonzero()[0]
    places[unlisted] = lists.bits(lowers.taken(unlisted, run=1))
    found: Evidence = table.take(places, axis=0)
    for lang, own in _folder_words().items():
        listed = own.bits(lowers).nonzero()[0]
        foreign = listed[found[listed, _OTHER] > found[listed, :_OTHER].max(axis=1)]
        found[foreign, _OTHER:] = FULL_EVIDENCE, DETECTED.index(lang), _LISTED_STRENGTH
    firsts = lowers.firsts
    if len(foreign := np.flatnonzero((firsts > _LAST_LATIN) & (places == 0))):
        found[foreign] = list(map(_by_script, firsts[foreign].tolist(), (lowers.sizes[foreign] == 1).tolist()))
    return found


@compiled
def _suggested(table: Evidence, tokens: NDArray[np.uint32], outcomes: int) -> int:
    strengths, words = np.zeros(outcomes, np.int64), 0
    for token in tokens:
        strengths[table[token, _SUGGESTS]] += table[token, _STRENGTH]
        words += table[token, 0] + table[token, 1] + table[token, _OTHER] > 0
    best = _OTHER
    for outcome in range(outcomes):
        if strengths[outcome] >= max(words, strengths[best] + 1):
            best = outcome
    return best


@compiled
def decide(
    table: Evidence, tokens: NDArray[np.uint32], ends: NDArray[np.int64], langs: NDArray[np.int64], outcomes: int
) -> None:
    """Turns `langs` from the texts' tags into their languages. `tokens` are rows of `table`, and stop at `ends`.

    A language is a place in a list that starts with the `outcomes` of DETECTED, or -1 where nothing points to one.
    """
    for text in range(len(ends)):
        own, tag = tokens[ends[text - 1] if text else 0 : ends[text]], langs[text]
        spanish = english = other = 0
        for token in own:
            spanish += table[token, 0]
            english += table[token, 1]
            other += table[token, _OTHER]
        spanish += TAG_LEAD * (tag == 0)
        english += TAG_LEAD * (tag == 1)
        other += TAG_LEAD if tag >= _OTHER else 1 - OTHER_LEAD
        if other > max(spanish, english):
            langs[text] = tag if tag >= _OTHER else _suggested(table, own, outcomes)
        elif spanish != english:
            langs[text] = 0 if spanish > english else 1


def detect(text: str) -> str:
    """One of FOLDERS, or OTHER. A text with no telling word, such as one of emoji, is called Spanish."""
    words = [token.text for token in tokenize(text) if token.kind is Kind.WORD]
    langs = np.array([-1])
    decide(
        evidence(Column.of(words).plain()),
        np.arange(len(words), dtype=np.uint32),
        np.array([len(words)]),
        langs,
        len(DETECTED),
    )
    lang = DETECTED[max(int(langs[0]), 0)]
    return lang if lang in FOLDERS else OTHER
