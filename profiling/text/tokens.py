"""Cuts text into tokens, after Caurcel Díaz and Gómez Hidalgo (2013): runs of letters and digits, and runs of symbols.

The text should be what a person sees (see `markup`). The rules are in `lexer`.
"""

import re
from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.text import lexer
from agewatch.profiling.text.characters import PADDING, Codes, classes, code_points
from agewatch.profiling.text.column import Column
from agewatch.profiling.text.lexer import Literal
from agewatch.profiling.text.lexicons import emoticons
from agewatch.profiling.text.table import WordLists


class Kind(StrEnum):
    WORD = "word"
    NUMBER = "number"
    EMOTICON = "emoticon"
    EMOJI = "emoji"
    URL = "url"
    EMAIL = "email"
    HANDLE = "handle"
    HASHTAG = "hashtag"
    PUNCTUATION = "punctuation"


KINDS = tuple(Kind)  # arrays hold a kind as its place here

_LINK_STARTS = ("http://", "https://", "ftp://", "www.")
_SLASHED_WORDS = ("w/", "w/o", "w/out", "w/e", "b/c")
_GRIN = re.compile(r"[xX]++[dD]++")


class Token(NamedTuple):
    """`text` is the input from `start` to `end`, in code points, exactly as typed."""

    text: str
    start: int
    end: int
    kind: Kind


def is_kind(kinds: NDArray[np.integer], *wanted: Kind) -> NDArray[np.bool_]:
    """Whether each of these places in KINDS is one of the wanted."""
    return _among(wanted).take(kinds)


@cache
def _among(wanted: tuple[Kind, ...]) -> NDArray[np.bool_]:
    return np.array([kind in wanted for kind in KINDS])


def _literals() -> Iterator[Literal]:
    for face in emoticons("en"):
        if face not in _letter_faces():
            # "(see above):" and "100%)" hold no face, and nor do "dijo:pero" and ":(see".
            like_an_ending = face[0].isalnum() or face[0] in ")]%'"
            like_a_start = face[-1].isalnum() or face[-1] in "/\\$@*&#[(|"
            yield Literal(face, lexer.AN_EMOTICON, starts_chunk=like_an_ending, ends_word=like_a_start)
    for start, case in product(_LINK_STARTS, (str.lower, str.upper, str.capitalize)):
        yield Literal(case(start), lexer.A_URL)
    for word, case in product(_SLASHED_WORDS, (str.lower, str.upper, str.capitalize)):
        yield Literal(case(word), lexer.A_WORD, ends_word=True)


@cache
def _trie() -> lexer.Trie:
    return lexer.trie_of(_literals())


@cache
def _letter_faces() -> frozenset[str]:
    return frozenset(face for face in emoticons("en") if face.isascii() and face.isalnum())


@cache
def _letter_face_list() -> WordLists:
    return WordLists([(" ".join(_letter_faces()), 1)])


def _kind(text: str, found: int) -> int:
    """The lexer takes a face made only of letters, such as xD, for a word."""
    is_face = text in _letter_faces() or (text[0] in "xX" and _GRIN.fullmatch(text))
    return lexer.AN_EMOTICON if is_face else found


class Tokens:
    """The tokens of many texts, which lie at `spans` (start and stop) in the joined `parts`, between white space.

    `rows` has each token's start and end in `text`, and the lexer's kind. `ends` has where each span's tokens stop.
    """

    def __init__(self, parts: Sequence[Codes], spans: NDArray[np.int64]) -> None:
        self.text, at = np.empty(sum(map(len, parts)) + PADDING, np.uint32), 0
        for codes in (*parts, code_points(" " * PADDING)):
            lexer.classify(codes, classes(), self.text[at:])
            at += len(codes)
        self.rows, self.ends = np.empty((at, 3), np.uint32), np.empty(len(spans), np.int64)
        self.opens_line = np.zeros(at, np.bool_)
        lexer.scan(self.text, spans, _trie(), self.rows, self.opens_line, self.ends)
        self.rows = self.rows[: self.ends[-1]]

    def spelt(self, places: NDArray[np.integer]) -> tuple[Column, NDArray[np.uint32]]:
        """The texts of some tokens, in plain letters, and their places in KINDS."""
        starts, stops, kinds = np.ascontiguousarray(self.rows.take(places, axis=0).T, np.intp)
        column = Column.cut(self.text, starts, stops)
        faces = ((_letter_face_list().bits(column) > 0) | (column.firsts | 32 == ord("x"))).nonzero()[0]  # perhaps
        kinds[faces] = list(map(_kind, column.at(faces), kinds[faces].tolist()))
        return column.plain(), kinds


def tokenize(text: str) -> list[Token]:
    """The tokens of any string, in order.

    >>> [token.text for token in tokenize("Hola:-)ketal")]
    ['Hola', ':-)', 'ketal']
    """
    rows = Tokens([code_points(text)], np.array([[0, len(text)]])).rows.tolist()
    return [Token(text[start:end], start, end, KINDS[_kind(text[start:end], kind)]) for start, end, kind in rows]
