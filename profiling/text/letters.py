"""Undoes the ways in which one letter can be typed: HTML entities, fancy alphabets, loose accents, hidden padding."""

import html
import re
import string
import unicodedata
from itertools import chain

_SMALL_CAPITALS = dict(zip("ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘǫʀꜱᴛᴜᴠᴡʏᴢ", "abcdefghijklmnopqrstuvwyz", strict=True))
_CIRCLED, _FULL_WIDTH, _MATHEMATICAL = range(0x2460, 0x24EB), range(0xFF01, 0xFF5F), range(0x1D400, 0x1D800)
_BOXED_ALPHABETS = (0x1F130, 0x1F150, 0x1F170)  # each block's letter A
_LETTERLIKE = "ℂℊℋℌℍℎℐℑℒℓℕℙℚℛℜℝℤℨℬℭℯℰℱℳℴ"  # the gaps in the mathematical alphabets


def _look_alikes() -> dict[int, str]:
    """Each character that stands for one ASCII character."""
    codes = chain(_CIRCLED, _FULL_WIDTH, _MATHEMATICAL, map(ord, _LETTERLIKE))
    table = {code: unicodedata.normalize("NFKC", chr(code)) for code in codes}
    table = {code: letter for code, letter in table.items() if len(letter) == 1 and letter.isascii()}
    table |= {
        start + place: letter for start in _BOXED_ALPHABETS for place, letter in enumerate(string.ascii_uppercase)
    }
    return table | {ord(fancy): letter for fancy, letter in (_SMALL_CAPITALS | dict.fromkeys("’‘´ʼ", "'")).items()}


_LOOK_ALIKES = _look_alikes()
# The zero-width joiner is padding unless it joins two emoji.
_HIDDEN = re.compile(
    r"&(?:amp;)?(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,9});"
    r"|[\u00ad\u034f\u180e\u200b\u200c\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
    r"|\u200d(?![\u2190-\u2bff\U0001f300-\U0001faff])"
)
_DECORATION = re.compile(r"[\u0300-\u036f\u0488\u0489\ufe0e\ufe0f]+")
_ACCENT_PILE = re.compile(r"([^\w\s]{32})[^\w\s]+")
_REPEAT = re.compile(r"(.)(?=\1)")
_UNACCENTED = str.maketrans("áàâäãéèêëíìîïóòôöõúùûü", "aaaaaeeeeiiiiooooouuuu")


def _shown(hidden: re.Match[str]) -> str:
    found = hidden[0]
    if found[0] != "&":
        return ""
    entity = "&" + found[5:] if found.startswith("&amp;") else found  # feeds often escape twice
    shown = html.unescape(entity)
    return _HIDDEN.sub("", shown) if len(shown) == 1 else found


def revealed(text: str) -> tuple[str, list[tuple[int, int]] | None]:
    """The text as a reader sees it, and each character's span in `text`: None where every one kept its place."""
    if text.isascii() and "&" not in text:
        return text, None
    pieces: list[str] = []
    spans: list[tuple[int, int]] = []
    done = 0
    for hidden in _HIDDEN.finditer(text):
        if (shown := _shown(hidden)) != hidden[0]:
            pieces += text[done : hidden.start()], shown
            spans += ((place, place + 1) for place in range(done, hidden.start()))
            spans += [hidden.span()] * len(shown)
            done = hidden.end()
    if not done:
        return text.translate(_LOOK_ALIKES), None
    spans += ((place, place + 1) for place in range(done, len(text)))
    return ("".join(pieces) + text[done:]).translate(_LOOK_ALIKES), spans


def as_seen(text: str) -> str:
    """What `revealed` gives, without the spans."""
    return _HIDDEN.sub(_shown, text).translate(_LOOK_ALIKES)


def plain(text: str) -> str:
    """A token in ordinary, composed letters.

    >>> plain("𝓪&ntilde;o\\u200bs")
    'años'
    """
    if text.isascii() and "&" not in text:
        return text
    # Composing sorts a letter's accents in quadratic time, so a pile of them is cut first.
    return _DECORATION.sub("", unicodedata.normalize("NFC", _ACCENT_PILE.sub(r"\1", as_seen(text)))) or text


def unaccented(word: str) -> str:
    """A lower-case word without the accents on its vowels."""
    return word if word.isascii() else word.translate(_UNACCENTED)


def bare(word: str) -> str:
    """A lower-case word without accents, apostrophes and repeated letters: what hurried spellings of it share."""
    return _REPEAT.sub("", unaccented(word).replace("'", ""))
