"""Which language a text is in: the one its producer gave, or the one its words point to."""

import re
from functools import cache

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.text.letters import plain
from agewatch.profiling.text.lexicons import LANGUAGES, rows
from agewatch.profiling.text.tokens import Kind, tokenize

__all__ = ["LANGUAGES", "OTHER", "OUTCOMES", "decide", "detect", "evidence", "given"]

OTHER = "other"
OUTCOMES = (*LANGUAGES, OTHER)
FULL_EVIDENCE = 10
# A post judged "other" is never read, so that verdict needs a lead over the best known language.
OTHER_LEAD = 5

_NO_EVIDENCE = (0,) * len(OUTCOMES)
_FOREIGN = (0,) * len(LANGUAGES) + (FULL_EVIDENCE,)
_NAMES = {"spa": "es", "spanish": "es", "español": "es", "espanol": "es", "castellano": "es"}
_NAMES |= {"eng": "en", "english": "en", "inglés": "en", "ingles": "en"}
# ISO 639's codes for no one language, Twitter's for posts without words, and exports' spellings of a missing value.
_UNDETERMINED = {"", "und", "mul", "mis", "zxx", "qam", "qct", "qht", "qme", "qst", "art"}
_UNDETERMINED |= {"unknown", "auto", "none", "null", "nan", "n/a"}
_SUBTAG_END = re.compile(r"[-_.,;\s]")
_LATIN = re.compile(r"[A-Za-zªº]")
_REPEATED = re.compile(r"(.)(?=\1)")


def given(tag: str | None) -> str | None:
    """The outcome that a language tag names, or None where it names no language.

    >>> given("es-MX"), given("EN"), given("fr"), given("und")
    ('es', 'en', 'other', None)
    """
    primary = _SUBTAG_END.split((tag or "").strip().lower(), maxsplit=1)[0]
    if primary in _UNDETERMINED:
        return None
    return primary if primary in LANGUAGES else _NAMES.get(primary, OTHER)


@cache
def _evidence_by_word() -> dict[str, tuple[int, ...]]:
    table: dict[str, tuple[int, ...]] = {}
    for scores, words in rows("languages.tsv.xz"):
        table |= dict.fromkeys(words.split(), tuple(map(int, scores.split())))
    return table


def evidence(typed: str) -> tuple[int, ...]:
    """How well a word fits each of OUTCOMES, from 0 to FULL_EVIDENCE. A text's evidence is its words' sum."""
    word = plain(typed).lower()
    table = _evidence_by_word()
    if scores := table.get(word) or table.get(_REPEATED.sub("", word)):
        return scores
    return _FOREIGN if len(word) > 1 and word[0].isalpha() and not _LATIN.search(word) else _NO_EVIDENCE


def decide(sums: NDArray[np.integer] | NDArray[np.floating]) -> NDArray[np.intp]:
    """Each row's index in OUTCOMES, from summed evidence of shape (texts, len(OUTCOMES)).

    A row of zeros, such as a post of emoji alone, gives the first language: it is no sign of a foreign one.
    """
    known = sums[:, :-1]
    return np.where(sums[:, -1] >= known.max(axis=1) + OTHER_LEAD, len(LANGUAGES), known.argmax(axis=1))


def detect(text: str) -> str:
    """One of OUTCOMES."""
    words = (token.text for token in tokenize(text) if token.kind is Kind.WORD)
    sums = np.array([_NO_EVIDENCE, *map(evidence, words)]).sum(axis=0, keepdims=True)
    return OUTCOMES[int(decide(sums)[0])]
