"""Cuts text into tokens, after Caurcel Díaz and Gómez Hidalgo (2013): runs of letters and digits, and runs of symbols.

No token spans white space or depends on what lies beyond it, so a chunk can be tokenised alone and cached.

Nor does it matter how a run of ASCII letters or of digits is spelt, or how long it is, unless the run is one character
repeated, or its chunk holds one of KEYWORDS, an `@`, a `/` after a `.`, or more than LONGEST_HOST bytes.
`features/skeletons.py` relies on that.
"""

import re
import unicodedata
from enum import StrEnum
from typing import NamedTuple

from agewatch.profiling.text.letters import bare, revealed
from agewatch.profiling.text.lexicons import emoticons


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


class Token(NamedTuple):
    """`text` is the input from `start` to `end`, in code points, exactly as typed."""

    text: str
    start: int
    end: int
    kind: Kind


def _emoticon_pattern() -> str:
    """Every listed emoticon that holds a symbol, longest first, with its mouth repeated at will."""
    by_first: dict[str, list[str]] = {}
    for face in sorted(emoticons("en"), key=len, reverse=True):
        if not face.isalnum():
            ending = r"++(?![^\W_])" if face[-1].isalnum() or face[-1] in "/\\$@*&#[(|" else "+"
            by_first.setdefault(face[0], []).append(re.escape(face[1:]) + ending)
    # "(see above):" and "100%)" hold no face: one that starts like the end of a phrase has to start its chunk.
    return "|".join(
        re.escape(first) + (r"(?<!\S.)" if first.isalnum() or first in ")]%'" else "") + f"(?:{'|'.join(rests)})"
        for first, rests in by_first.items()
    )


_MARKS = "".join(chr(code) for code in range(0x300, 0x1E00) if unicodedata.category(chr(code))[0] == "M")
_LETTERS = rf"[^\W_]++(?:[{_MARKS}\u3099\u309a]++[^\W_]*+)*+"
_PICTURE = (
    r"[\u203c\u2049\u231a\u231b\u2328\u23cf\u23e9-\u23fa\u25b6\u25c0\u25fb-\u25fe\u2600-\u27bf\u2b05-\u2b07\u2b1b\u2b1c"
    r"\u2b50\u2b55\U0001f000-\U0001faff]"
)
_DRAWN = rf"(?:{_PICTURE}|[^\w\s](?=\ufe0f))[\ufe0e\ufe0f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]*+"
_EMOJI = rf"[0-9#*]\ufe0f?\u20e3|[\U0001f1e6-\U0001f1ff]{{2}}|{_DRAWN}(?:\u200d{_DRAWN})*+"
_URL_TAIL = r"""(?:[.,;:!?')\]]{0,8}+[^\s<>".,;:!?')\]\u2010-\U0010ffff])*+"""
LONGEST_HOST = 63
_HOST = rf"[A-Za-z0-9-]{{1,{LONGEST_HOST}}}+\."
_SCHEMES, _DOMAINS = "https|http|ftp", "com|org|net|edu|gov"
# Endings that are also words (es, me, de, no) mark an address only before a path: "vale.me voy" is a sentence.
_URL = (
    rf"(?i:(?:{_SCHEMES})://|www\.(?=\w)){_URL_TAIL}"
    rf"|(?:{_HOST}){{1,4}}(?:(?:{_DOMAINS})(?:\.[a-z]{{2}})?\b(?:/{_URL_TAIL})?|[a-z]{{2,4}}/(?=\w){_URL_TAIL})"
)
_EMOTICON = _emoticon_pattern()
_HANDLE, _HASHTAG = r"(?<!\w)@\w++", rf"(?<!\w)#(?=\d*+[^\W\d])[\w{_MARKS}]++"
# Every look-ahead is bounded or is consumed by the token that follows, which keeps the work linear.
# `simple` and `stops` are short cuts for the commonest words and punctuation.
TOKEN = re.compile(
    r"""(?P<simple>[A-Za-z]++(?!\S)|[A-Za-z]{2,}+(?=[,!?")]|\.(?:\.|\s|$)))"""
    r"""|(?P<stops>[.,!?"]++(?=\s|$|[A-Za-z]{2}))|(?=\S)(?:"""
    rf"(?P<email>[A-Za-z0-9][\w.+-]{{0,63}}+@(?:{_HOST}){{1,4}}[a-z]{{2,12}}\b)"
    rf"|(?P<url>{_URL})"
    rf"|(?P<emoticon>{_EMOTICON})"
    rf"|(?P<emoji>{_EMOJI})"
    r"|(?P<number>\d++(?:[.,:]\d++)++|\d++(?![^\W_]|°|'s\b))"
    rf"|(?P<word>(?i:w/o(?:ut)?|b/c|w/e)\b|[wW]/(?!\S)|\d++°|{_LETTERS}(?:'{_LETTERS})*+(?:(?<=[^\W\d]{{2}})@[sS]*+(?!\w))?)"
    rf"|(?P<handle>{_HANDLE})"
    rf"|(?P<hashtag>{_HASHTAG})"
    rf"|(?P<punctuation>\S(?:(?=[^\w\s]|_)(?!{_EMOTICON}|{_EMOJI}|[@#]\w).)*+))"
)
_BY_GROUP = {kind.value: kind for kind in Kind} | {"simple": Kind.WORD, "stops": Kind.PUNCTUATION}
_LETTER_FACES = frozenset(face for face in emoticons("en") if face.isalnum())
_GRIN = re.compile(r"[xX]++[dD]++")
# The runs that TOKEN spells out, in lower case and without repeated letters.
_RUNS = re.findall("[a-z]+|[0-9]+", " ".join([_SCHEMES, _DOMAINS, "w/out", *emoticons("en")]).lower())
KEYWORDS = sorted({run for run in map(bare, _RUNS) if len(run) > 1})


def kind_of(found: re.Match[str]) -> Kind:
    """The kind of a piece that TOKEN matched."""
    piece = found[0]
    is_face = piece in _LETTER_FACES or (piece[0] in "xX" and _GRIN.fullmatch(piece))
    return Kind.EMOTICON if is_face else _BY_GROUP[found.lastgroup or ""]


def tokenize(text: str) -> list[Token]:
    """The tokens of any string, in order.

    >>> [token.text for token in tokenize("Hola:-)ketal")]
    ['Hola', ':-)', 'ketal']
    """
    shown, spans = revealed(text)
    tokens = []
    for found in TOKEN.finditer(shown):
        start, end = found.span()
        if spans:
            start, end = spans[start][0], spans[end - 1][1]
        tokens.append(Token(text[start:end], start, end, kind_of(found)))
    return tokens
