"""Writes a text as the plain line that phrase patterns match.

    Hi!! I'm twenty-one :) and she said "I'm 12"   ->   . hi . i am 21 , and she said " .

Numbers are digits, ordinals end in º, and a quotation is one `"`. Brackets, faces, links and most emoji are commas,
the end of a line is a full stop, and a run of such pauses is one of `?`, `.` and `,`.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from agewatch.profiling.text.letters import plain
from agewatch.profiling.text.memo import Memo
from agewatch.profiling.text.phrase_matcher import Symbols
from agewatch.profiling.text.phrases import Phrasebook

_CHARACTERS = str.maketrans({
    **dict.fromkeys("“”«»„", '"'), **dict.fromkeys("—–―−➖", "-"), **dict.fromkeys("ºª", "°"),
    "½": " 1/2", "🔟": "10", "➕": "+", **dict.fromkeys("\xad\u200b\u200c\u2060\ufeff"),
    **{chr(code): f"{unicodedata.numeric(chr(code)):.0f}" for code in (*range(0x24EB, 0x2500), *range(0x2776, 0x2794))},
})  # fmt: skip
_KEYCAP = re.compile(r"\u20e3(?: (?=\d\u20e3))?")
_INNER_APOSTROPHE = re.compile(r"['`](?<=[^\W\d].)(?=[^\W\d])")
# A mark that is never closed, or never opened, reaches only so far: people forget one, or mean inches.
_QUOTATION = re.compile(
    r"""^[^"\n]{0,200}[a-z.,!?]"(?!\w)"""
    r'|(?<!\d)"(?:[^"]{0,2000}"|[^"\n]{0,200})'
    r"|''[^']{0,2000}''"
    r"|(?<![\w'])'(?=[a-z¿¡])[^']{0,2000}'(?!\w)"
)
_ATOM = re.compile(
    r"(?:https?://|www\.)\S+|[@#][^\W\d]\w*+(?!:)|:[a-z][a-z_]{1,40}\d?:"  # links, handles, hashtags and shortcodes
    r"|[:;=][-'^]?[()\[\]dpos3/|*]+(?!\w)|</?3+(?!\d)|-[_.]+-"  # faces
    r"|(\d\d?(?:[. ]?°(?:er|[oa]\b)?|\.er\b)|\d+(?:[.,:]\d+)+|[^\W_]+|(?<=\d)\*(?=\d)|\.\.+|[^\w *]|_)|\*"
)
# Times, prices and long numbers are all alike to the phrases, so they are spelled once. Years and "12.5" are not.
_OTHER_NUMBER = re.compile(
    r"\d(?<![\w.,:]\d)(?!(?:(?<=1)9|(?<=2)0)\d\d\b|\d?[.,](?:5|25|75|9+)\b)(?:\d*+(?:[.,:]\d++)++|\d\d++)\b"
)
_HYPHEN = re.compile(r"-(?:(?<=\w-)(?=[^\W\d_])|(?<=[^\W\d_]-)(?=\d))")  # those of "13-year-old"
_ORDINAL = re.compile(r"(\d\d?)(?:[. ]?°.*|\.er|st|nd|rd|th|e?r[oa]?|n?d[oa]|[tmvn][oa]|[oa])")
_FRACTION = re.compile(r"(\d\d?)[.,](?:5|25|75|9+)")
_DIGITS_OR_LETTERS = re.compile(r"\d+(?:st|nd|rd|th)?|\D+")
SIGNS = {"?": "?", ".": ".", "!": ".", ";": ".", "\n": ".", "#": "§", "*": "×", "$": "€", "@": "@"}
SIGNS |= {sign: sign for sign in "\"'/:%€£+=×¿-"}

# Cyrillic and Greek letters that look like Latin ones, in either case, and digits that are typed for letters.
_LOOK_ALIKES = str.maketrans("авеѕіјкмнорстухԁӏԝαβεζηικμνορτυχıł", "abesijkmhopctyxdlwabeznikmvoptuxil")
_LEETSPEAK = (str.maketrans("013457", "oieast"), str.maketrans("013457", "oleast"))
_MAY_BE_LEETSPEAK = re.compile(r"(?=(?:\d*+[a-z]){2})[a-z013457]{3,10}")
_LETTER_FOR_ONE = re.compile(r"[il]\d|1[il]")
_SHORT_YEAR = re.compile(r"2k([01]\d)")  # "2k14"
STRETCHED = re.compile(r"(.)\1(?:\1|$)")
_REPEATED = re.compile(r"(.)(?=\1)")

_PAUSE_RUN = re.compile(r" [?.,](?: [?.,])+(?= )")
# Spelled numbers, whose parts the spellings give as "20+" and "1000+". The word between two parts is "and".
_THOUSANDS = re.compile(r"(?<= )2 1000\+ (?:(?:and|[ye]) (?=\d))?(?:(\d\d?)\+? )?")
_TENS = re.compile(r"(?<= )(\d)0\+ (?:(?:[ye] )?(\dº?) |y (un) (?=an))?")


def atoms(text: str, *, keep_quoted: bool = False) -> list[str]:
    """The words, numbers and signs of a text in lower case, with a mark for each quotation. A link or a face is ""."""
    if not text.isascii() or "&" in text:
        text = unicodedata.normalize("NFKC", _KEYCAP.sub("", plain(text)).translate(_CHARACTERS))
    text = _INNER_APOSTROPHE.sub("", text.lower()).replace("<<", '"').replace(">>", '"')
    if not keep_quoted and ('"' in text or "'" in text):
        text = _QUOTATION.sub(' " ', text)
    return _ATOM.findall(_OTHER_NUMBER.sub("0.0", _HYPHEN.sub(" ", text)))


def squeezed(word: str) -> str:
    """A word without its repeated letters."""
    return _REPEATED.sub("", word)


def bare_letters(word: str) -> str:
    if word.isascii():
        return word
    return "".join(filter(str.isalnum, unicodedata.normalize("NFD", word))).translate(_LOOK_ALIKES) or word


class Line(NamedTuple):
    """A text in one book's words, with a symbol for each. A pattern that the book lacks matches nothing."""

    book: Phrasebook
    words: list[str]
    symbols: Symbols

    def holds(self, name: str, start: int = 0, stop: int = 1 << 30) -> bool:
        """Whether the pattern of that name matches between two places."""
        return name in self.book.sources and self.book.pattern(f"<{name}>").is_in(self.symbols, start, stop)

    def ends_at(self, name: str, place: int, reach: int) -> bool:
        """Whether it matches at most `reach` words that end at `place`."""
        if name not in self.book.sources:
            return False
        return self.book.pattern(f"<{name}> $").is_in(self.symbols, max(0, place - reach), place)

    def starts_at(self, name: str, place: int) -> bool:
        return name in self.book.sources and self.book.pattern(f"<{name}>").end(self.symbols, place) >= 0


class LineWriter:
    """Spells atoms as one book does. `forms` are the language's chat forms, which yield to the book's own words."""

    def __init__(self, book: Phrasebook, forms: Mapping[str, str]) -> None:
        self.book = book
        self._forms = forms
        self._own = book.vocabulary.union(book.spellings)
        self.known = self._own.union(forms)
        # Where two words differ only by a doubled letter, the shorter wins: "soooo" is "so".
        by_length = sorted(self.known, key=lambda word: (-len(word), word))
        self.unstretched = {squeezed(word): word for word in by_length if len(word) > 1}
        self.words = Memo(self._spelled)  # of an atom, each followed by a space

    def line(self, found: list[str]) -> Line:
        """That of a text's `atoms`."""
        text = f" . {''.join(map(self.words.__getitem__, found))}. "
        if "0+" in text:
            text = _THOUSANDS.sub(lambda parts: f"{2000 + int(parts[1] or 0)} ", text)
            text = _TENS.sub(lambda parts: f"{parts[1]}{parts[2] or int(bool(parts[3]))} ", text)
        words = _PAUSE_RUN.sub(lambda run: " " + next(sign for sign in "?.," if sign in run[0]), text).split()
        return Line(self.book, words, np.fromiter(map(self.book.symbols.__getitem__, words), np.uint16, len(words)))

    def _spelled(self, atom: str) -> str:
        if atom in self.book.spellings:  # before its accent goes, which may change the sense
            return f"{self.book.spellings[atom]} "
        if atom.isalpha():
            word = bare_letters(atom)
            return self._word(word) if word.isascii() else ", "  # another script ends a clause, as an emoji does
        if atom[:1].isalnum():
            return self._with_digits(atom)
        return f"{SIGNS.get(atom) or (atom if atom in self.book.vocabulary else ',')} "

    def _word(self, word: str) -> str:
        if word not in self.known and STRETCHED.search(word):
            word = self.unstretched.get(squeezed(word), word)
        if word not in self._forms or word in self._own:
            return f"{self.book.spellings.get(word, word)} "
        standard = map(bare_letters, filter(str.isalpha, atoms(self._forms[word])))
        return "".join(f"{self.book.spellings.get(each, each)} " for each in standard) or f"{word} "

    def _with_digits(self, atom: str) -> str:
        number, chat_form, disguised, pieces = _readings(atom)
        if chat_form and chat_form in self._forms:
            return self._word(chat_form)
        for word in disguised:
            if word in self._own:
                return self._word(word)
        return number or "".join(map(self.words.__getitem__, pieces))


class _Readings(NamedTuple):
    """What an atom with digits may be in any book. The first that the book knows counts, or else the number."""

    number: str = ""  # as a line spells it
    chat_form: str = ""
    disguised: tuple[str, ...] = ()  # words, if the digits stand for letters
    pieces: Sequence[str] = ()  # its runs of digits and of letters, where it is no number


@lru_cache(maxsize=1 << 12)  # each book asks in turn
def _readings(atom: str) -> _Readings:
    if atom.isdecimal():
        return _Readings(f"{int(digits := atom[:9]):0{len(digits)}} ")  # the digits of any script
    if ordinal := _ORDINAL.fullmatch(atom):
        return _Readings(f"{int(ordinal[1])}º ")
    if not atom.isalnum():
        whole = _FRACTION.fullmatch(atom)
        return _Readings(f"{int(whole[1])} ½ " if whole else f"{atom.replace(' ', '')} ")
    atom = bare_letters(atom)
    chat_form = atom if atom[-1].isalpha() and not atom[:2].isdecimal() else ""  # "2day", but not "12y" or "b4"
    if _LETTER_FOR_ONE.fullmatch(atom):
        return _Readings(f"1{atom[1] if atom[1].isdecimal() else 1} ", chat_form)
    if year := _SHORT_YEAR.fullmatch(atom):
        return _Readings(f"20{year[1]} ")
    disguised = tuple(map(atom.translate, _LEETSPEAK)) if _MAY_BE_LEETSPEAK.fullmatch(atom) else ()
    pieces = _DIGITS_OR_LETTERS.findall(atom)
    return _Readings("" if len(pieces) > 1 else "0.0 ", chat_form, disguised, pieces)
