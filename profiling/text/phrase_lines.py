"""Writes a post as the plain line that phrase patterns match.

    Hi!! I'm twenty-one :) and she said "I'm 12"   ->   . hi . i am 21 , and she said " .

Numbers are digits, ordinals end in º, a quotation is one `"`, and a run of pauses is one of `?`, `.` and `,`.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache

from agewatch.profiling.text.letters import plain
from agewatch.profiling.text.memo import Memo
from agewatch.profiling.text.phrases import Phrasebook
from agewatch.profiling.text.quotes import outside_quotation_marks, own_words
from agewatch.profiling.text.tokens import Kind, Token

_LONGEST_TOKEN = 60  # characters; the rest is cut

_SYMBOLS = str.maketrans({
    **dict.fromkeys("“”«»„", '"'), **dict.fromkeys("—–―", "-"), **dict.fromkeys("°ª", "º"),
})  # fmt: skip
_MARKS = re.compile("[\u0300-\u036f]")
_INNER_APOSTROPHE = re.compile(r"(?<=[a-z])'(?=[a-z])")
_ATOM = re.compile(
    r"(?P<ordinal>\d\d?)(?:\.?º(?:er|[oa]\b)?|\.er\b|(?:st|nd|rd|th|e?r[oa]?|n?d[oa]|[tmvn][oa]|[oa])\b)"
    r"|(?<=\w)-(?=[a-z])|(?<=[a-z])-(?=\d)"  # the hyphens of "13-year-old" are dropped
    r"|(?P<kept>\d+(?:[.,:]\d+)*|[^\W\d_]+|[\"'/:%$€£+=&#@¿-])|(?P<pause>\.\.+|[^\w ])"
)
_ORDINAL_GAP = re.compile(r"(?<=\d) (?=º)")
_PAUSES = {"?": "?", ".": ".", "!": ".", ";": ".", "\n": "."}
_PAUSE_RUN = re.compile(r" [?.,](?: [?.,])+(?= )")
# Spelled numbers, whose parts the spellings give as "20+" and "1000+".
_THOUSANDS = re.compile(r"(?<= )2 1000\+ (?:(?:and|y) (?=\d))?(?:(\d\d?)\+? )?")
_TENS = re.compile(r"(?<= )(\d)0\+ (?:(?:y )?(\d) |y (un) (?=an))?")


def folded(text: str) -> str:
    """Lower case, without accents or inner apostrophes."""
    text = plain(text)
    if not text.isascii():
        text = "º".join(unicodedata.normalize("NFKD", part) for part in text.translate(_SYMBOLS).split("º"))
        text = _MARKS.sub("", text)
    text = text.lower().replace("`", "'").replace("<<", '"').replace(">>", '"')
    return _INNER_APOSTROPHE.sub("", text) if "'" in text else text


def chosen(book: Phrasebook, typed: str, standard: str) -> str:
    """A word that the phrases know stays as typed, so that no guess of the normaliser undoes it."""
    lower = typed.lower()
    if lower in book.spellings and not lower.isascii():  # an accent that changes the sense
        return book.spellings[lower]
    word = folded(typed)
    if word in book.vocabulary or word[:1].isdigit():
        return word
    return word if standard == lower and lower.isascii() else folded(standard)


def atoms(book: Phrasebook, text: str) -> list[str]:
    """The words, numbers and signs of plain text."""
    spelled = book.spellings.get
    if text.isalpha() and "º" not in text:
        return spelled(text, text).split()
    found = []
    for ordinal, kept, pause in _ATOM.findall(text):
        if ordinal:
            found.append(f"{ordinal}º")
        elif kept:
            found += spelled(kept, kept).split()
        elif pause:
            found.append(_PAUSES.get(pause, ","))
    return found


def piece(book: Phrasebook, typed: str, standard: str, kind: Kind) -> str:
    """One token in the book's words."""
    typed, standard = typed[:_LONGEST_TOKEN], standard[:_LONGEST_TOKEN]
    if kind in (Kind.WORD, Kind.NUMBER):
        return chosen(book, typed, standard)
    if kind == Kind.PUNCTUATION:
        return folded(typed)
    return "@x" if kind == Kind.HANDLE else " , "


def spoken(book: Phrasebook, tokens: Sequence[Token], standards: Sequence[str], text: str = "") -> str:
    """The tokens in the book's words, spaced as typed. `text`, their source, is needed only to tell where lines end."""
    pieces = [piece(book, token.text, each, token.kind) for token, each in zip(tokens, standards, strict=True)]
    return spaced(tokens, pieces, text)


def spaced(tokens: Sequence[Token], pieces: Sequence[str], text: str = "") -> str:
    words, done = "", 0
    for (_, start, end, _), each in zip(tokens, pieces, strict=True):
        words += each if start == done else ("\n" if "\n" in text[done:start] else " ") + each
        done = end
    return words


@cache
def _written(book: Phrasebook) -> Memo[str, str]:
    return Memo(lambda chunk: "".join([f"{atom} " for atom in atoms(book, chunk)]))


def line(book: Phrasebook, words: str) -> str:
    """The line of a post that is already `spoken`."""
    words = outside_quotation_marks(own_words(words))
    chunks = (_ORDINAL_GAP.sub("", words) if "º" in words else words).split(" ")
    joined = f" . {''.join(map(_written(book).__getitem__, chunks))}. "
    if "0+" in joined:
        joined = _THOUSANDS.sub(lambda found: f"{2000 + int(found[1] or 0)} ", joined)
        joined = _TENS.sub(lambda found: f"{found[1]}{found[2] or int(bool(found[3]))} ", joined)
    return _PAUSE_RUN.sub(lambda run: " " + next(sign for sign in "?.," if sign in run[0]), joined)


def may_vanish(word: str) -> bool:
    """Whether `line` may drop a word that a token gives alone: in a run of pauses, a hyphen, or the end of a number."""
    return word in ("?", ".", ",", "-", "y", "un") or (len(word) == 1 and word.isdigit())


def may_join(word: str) -> bool:
    """Whether `line` may make another word of it and those before it, as in "two thousand" and "1.er"."""
    return word.startswith(("1000+", "º")) or word == "er"
