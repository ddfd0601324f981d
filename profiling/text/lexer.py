"""The tokenizer's rules, as compiled loops over classified characters (see `characters`).

Each rule takes the place where a token may start, and returns where that token ends, or 0 if there is none. No rule
reads past white space, and each looks ahead a bounded way or takes what it saw, so the work is linear.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import compiled, inner, subroutine, wide
from agewatch.profiling.intrinsics import LANES, lanes_without, lowest_bit
from agewatch.profiling.text.characters import (
    ALPHANUMERIC,
    ASCII_LETTER,
    CODE,
    DIGIT,
    MARK,
    MODIFIER,
    PICTURE,
    SPACE,
    UNSPACED,
    WORD,
    Codes,
)

Trie = NDArray[np.uint32]

# The kinds of token, in the order of `tokens.Kind`.
A_WORD, A_NUMBER, AN_EMOTICON, AN_EMOJI, A_URL, AN_EMAIL, A_HANDLE, A_HASHTAG, PUNCTUATION = range(9)

_LONGEST_LABEL, _MOST_LABELS = 63, 4  # of a host name
_DOMAINS = tuple(int.from_bytes(domain) for domain in (b"com", b"org", b"net", b"edu", b"gov"))
_LAST_IN_URL = 0x200F  # dashes, quotation marks and emoji come after it
_AS_EMOJI, _KEYCAP, _JOINER, _FIRST_FLAG, _LAST_FLAG = 0xFE0F, 0x20E3, 0x200D, 0x1F1E6, 0x1F1FF
_A, _Z, _HYPHEN, _DOT, _AT, _HASH, _SLASH, _APOSTROPHE, _DEGREE, _NEW_LINE = map(ord, "az-.@#/'°\n")
_BLANK = ord(" ") | SPACE


def _ascii_set(characters: str) -> tuple[np.uint64, np.uint64]:
    """A bit for each character, in two words."""
    high, low = divmod(sum(1 << ord(each) for each in characters), 1 << 64)
    return np.uint64(low), np.uint64(high)


_STOPS, _CLOSING, _AFTER_URL = _ascii_set(".,!?"), _ascii_set(".,;:!?')]"), _ascii_set('<>"')
_IN_EMAIL, _IN_NUMBER, _KEYS = _ascii_set(".+-"), _ascii_set(".,:"), _ascii_set("0123456789#*")
_IN_ADDRESS, _PLURAL, _MENTIONING = _ascii_set(".+-@"), _ascii_set("sS"), _ascii_set("@#")
_BEFORE_SERVER = _ascii_set("@:.")

# A trie of literals is an open-addressed hash table. A row is a node: its parent and character, and what ends there.
_TRIE_ROWS = 1 << 13
_STARTS_CHUNK, _ENDS_WORD, _IS_LITERAL, _KIND = 1 << 4, 1 << 5, 1 << 6, 15


class Literal(NamedTuple):
    """A token that is spelt out, such as an emoticon. Its last character may be repeated."""

    text: str
    kind: int
    starts_chunk: bool = False  # it must follow white space
    ends_word: bool = False  # no letter or digit may follow it


@inner
def _row(trie: Trie, parent: int, code: int) -> int:
    """That of a node's child, or the empty one where it would be."""
    row = (parent * 2477 + code * 31) & (_TRIE_ROWS - 1)
    while trie[row, 1] and (trie[row, 0] != parent or trie[row, 1] != code):
        row = (row + 1) & (_TRIE_ROWS - 1)
    return row


def trie_of(literals: Iterable[Literal]) -> Trie:
    trie = np.zeros((_TRIE_ROWS, 3), np.uint32)
    for text, kind, starts_chunk, ends_word in literals:
        node = _TRIE_ROWS  # the root
        for code in map(ord, text):
            parent, node = node, _row(trie, node, code)
            trie[node, :2] = parent, code
        trie[node, 2] = _IS_LITERAL | kind | _STARTS_CHUNK * starts_chunk | _ENDS_WORD * ends_word
    return trie


@subroutine
def _literal(text: Codes, start: int, trie: Trie) -> tuple[int, int]:
    """The end and the kind of the longest literal."""
    found, kind, at = 0, 0, start
    node = _row(trie, wide(_TRIE_ROWS), wide(text[at] & CODE))
    while trie[node, 1]:
        at, rule = at + 1, trie[node, 2]
        if rule and (not rule & _STARTS_CHUNK or text[start - 1] & SPACE):
            end = at
            while text[end] == text[at - 1]:
                end += 1
            if not (rule & _ENDS_WORD and text[end] & ALPHANUMERIC):
                found, kind = end, wide(rule & _KIND)
        node = _row(trie, node, wide(text[at] & CODE))
    return found, kind


@subroutine
def _is(character: int, options: tuple[np.uint64, np.uint64]) -> bool:
    code = character & CODE
    return code < 128 and (options[0] if code < 64 else options[1]) >> np.uint64(code & 63) & np.uint64(1) != 0


@subroutine
def _run(text: Codes, at: int, classes: int) -> int:
    """The end of the characters from `at` on that are in one of these classes."""
    while True:  # several at a time, since no processor predicts where a word ends
        outside = lanes_without(text, at, classes)
        if outside:
            return at + lowest_bit(outside)
        at += LANES


@subroutine
def _is_ascii_alphanumeric(character: int) -> bool:
    return character & ALPHANUMERIC != 0 and character & CODE < 128


@subroutine
def _lower_case(text: Codes, start: int, most: int) -> int:
    """The end of a whole word of two to `most` of the letters a to z."""
    at = start
    while at - start < most and _A <= text[at] & CODE <= _Z:
        at += 1
    return at if at - start >= 2 and not text[at] & WORD else 0


@subroutine
def _label(text: Codes, start: int) -> int:
    """The end of one part of a host name, with the dot after it."""
    at = start
    while at - start < _LONGEST_LABEL and (_is_ascii_alphanumeric(text[at]) or text[at] == _HYPHEN):
        at += 1
    return at + 1 if at > start and text[at] == _DOT else 0


@subroutine
def _host(text: Codes, at: int) -> int:
    found = 0
    for _ in range(_MOST_LABELS):
        at = _label(text, at)
        if not at:
            break
        found = max(found, _lower_case(text, at, wide(12)))
    return found


@subroutine
def _email(text: Codes, start: int) -> int:
    at = start
    while at - start <= _LONGEST_LABEL and (text[at] & WORD or _is(text[at], _IN_EMAIL)):
        at += 1
    if text[at] != _AT or not _is_ascii_alphanumeric(text[start]):
        return 0
    return _host(text, at + 1)


@subroutine
def _path(text: Codes, at: int) -> int:
    """The end of a link. Punctuation after it belongs to the sentence."""
    end = at
    while at - end <= 8 and not text[at] & SPACE and text[at] & CODE <= _LAST_IN_URL and not _is(text[at], _AFTER_URL):
        at += 1
        if not _is(text[at - 1], _CLOSING):
            end = at
    return end


@subroutine
def _bare_url(text: Codes, at: int) -> int:
    """Endings that are also words (es, me, de) mark an address only before a path: "vale.me voy" is a sentence."""
    found = 0
    for _ in range(_MOST_LABELS):
        at = _label(text, at)
        if not at:
            break
        end = _lower_case(text, at, wide(4))
        if end == at + 3 and (text[at] & 255) << 16 | (text[at + 1] & 255) << 8 | text[at + 2] & 255 in _DOMAINS:
            if text[end] == _DOT:  # a country may follow: com.mx
                end = max(end, _lower_case(text, end + 1, wide(2)))
            found = _path(text, end) if text[end] == _SLASH else end
        elif end and text[end] == _SLASH and text[end + 1] & WORD:
            found = _path(text, end)
    return found


@subroutine
def _picture(text: Codes, at: int) -> int:
    is_symbol = not text[at] & (WORD | SPACE)
    if text[at] & PICTURE or (is_symbol and text[at + 1] & CODE == _AS_EMOJI):
        return _run(text, at + 1, MODIFIER)
    return 0


@subroutine
def _emoji(text: Codes, at: int) -> int:
    cap = at + 1 + (text[at + 1] & CODE == _AS_EMOJI)
    if text[cap] == _KEYCAP and _is(text[at], _KEYS):
        return wide(cap + 1)
    if _FIRST_FLAG <= text[at] & CODE <= _LAST_FLAG and _FIRST_FLAG <= text[at + 1] & CODE <= _LAST_FLAG:
        return at + 2
    end = _picture(text, at)
    while end and text[end] == _JOINER and _picture(text, end + 1):
        end = _picture(text, end + 1)
    return end


@subroutine
def _number(text: Codes, start: int) -> int:
    """12, 1.500 and 12:30, but not the start of 12yo, 1° or 90's."""
    digits = at = _run(text, start, DIGIT)
    while at > start and _is(text[at], _IN_NUMBER) and text[at + 1] & DIGIT:
        at = _run(text, at + 1, DIGIT)
    is_decade = text[at] == _APOSTROPHE and _is(text[at + 1], _PLURAL) and not text[at + 2] & WORD
    starts_word = text[at] & ALPHANUMERIC != 0 or text[at] == _DEGREE or is_decade
    return at if at > digits or (at > start and not starts_word) else 0


@subroutine
def _word(text: Codes, start: int) -> int:
    """Letters and digits, with inner apostrophes, or ending as chic@s does. Without spaces, a letter is a word."""
    if text[start] & UNSPACED:
        return _run(text, start + 1, MARK)
    if not text[start] & ALPHANUMERIC:
        return 0
    at = _run(text, start, DIGIT)
    if at > start and text[at] == _DEGREE:
        return at + 1
    at = _run(text, at, ALPHANUMERIC | MARK)
    while text[at] == _APOSTROPHE and text[at + 1] & ALPHANUMERIC:
        at = _run(text, at + 1, ALPHANUMERIC | MARK)
    if text[at] == _AT and text[at - 1] & (WORD | DIGIT) == text[at - 2] & (WORD | DIGIT) == WORD:
        end = at + 1
        while _is(text[end], _PLURAL):
            end += 1
        return at if text[end] & WORD else end
    return at


@subroutine
def _mention(text: Codes, at: int) -> int:
    """A handle or a hashtag."""
    if text[at - 1] & WORD or not text[at + 1] & WORD:
        return 0
    if text[at] == _AT:
        end = _run(text, at + 1, WORD)
        # The server is part of @ana@example.org, @ana:example.org and @ana.bsky.social.
        return max(end, _host(text, end + 1)) if _is(text[end], _BEFORE_SERVER) else end
    return _run(text, at + 1, WORD | MARK) if text[at] == _HASH and text[_run(text, at + 1, DIGIT)] & WORD else 0


@subroutine
def _punctuation(text: Codes, at: int, trie: Trie) -> int:
    """Symbols, up to any that starts another kind of token."""
    at += 1
    while not text[at] & (SPACE | ALPHANUMERIC | UNSPACED):
        if (_is(text[at], _MENTIONING) and text[at + 1] & WORD) or _emoji(text, at) or _literal(text, at, trie)[0]:
            break
        at += 1
    return at


@subroutine
def _token(text: Codes, at: int, trie: Trie) -> tuple[int, int]:
    """The end and the kind of the token that starts here. The first rule that fits decides."""
    after = _run(text, at, WORD)
    may_be_address = _is(text[after], _IN_ADDRESS) and text[after + 1] & SPACE == 0
    end = _email(text, at) if may_be_address else 0
    if end:
        return end, AN_EMAIL
    literal, kind = _literal(text, at, trie)
    if kind == A_URL:
        return _path(text, literal), A_URL
    end = _bare_url(text, at) if may_be_address else 0
    if end:
        return end, A_URL
    if literal:
        return literal, kind
    end = _emoji(text, at)
    if end:
        return end, AN_EMOJI
    end = _number(text, at)
    if end:
        return end, A_NUMBER
    end = _word(text, at)
    if end:
        return end, A_WORD
    end = _mention(text, at)
    if end:
        return end, A_HANDLE if text[at] == _AT else A_HASHTAG
    return _punctuation(text, at, trie), PUNCTUATION


@compiled
def classify(codes: Codes, classes: Codes, text: Codes) -> None:
    for at in range(len(codes)):
        text[at] = classes[codes[at]]


@inner
def scan(
    text: Codes,
    spans: NDArray[np.int64],
    trie: Trie,
    tokens: NDArray[np.uint32],
    opens_line: NDArray[np.bool_],
    ends: NDArray[np.int64],
) -> None:
    """Writes each token's start, end and kind, marks those that open a line, and notes where each span's tokens end.

    A span starts and stops beside white space, and the text ends with PADDING.
    """
    size = 0
    for span in range(len(spans)):
        at, stop = spans[span, 0], spans[span, 1]
        opens_line[size] = True
        while at < stop:
            if text[np.uint64(at)] & SPACE:
                opens_line[size] |= text[np.uint64(at)] & CODE == _NEW_LINE
                at += 1
                continue
            # Most tokens are a plain word before a blank. Most others are a word or a lone sign that ends a clause.
            end, kind, skipped = _run(text, at, ASCII_LETTER), A_WORD, 1
            if text[np.uint64(end)] != _BLANK:
                after = text[np.uint64(max(end, at + 1))]
                if end == at and after & SPACE and _is(text[np.uint64(at)], _STOPS):
                    end, kind = at + 1, PUNCTUATION
                elif end == at or not (after & SPACE or (_is(after, _STOPS) and text[end + 1] & SPACE)):
                    end, kind = _token(text, at, trie)
                skipped = wide(text[np.uint64(end)] == _BLANK)
            tokens[np.uint64(size), 0], tokens[np.uint64(size), 1], tokens[np.uint64(size), 2] = at, end, kind
            size, at = size + 1, end + skipped
        ends[span] = size
