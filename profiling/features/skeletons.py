"""Cuts new chunks into tokens. The tokenizer sees each distinct skeleton only once.

A chunk's skeleton has a stand-in for each run of letters or of digits that cannot sway the tokenizer, so
`(really...good` and `(Madrid...nice` share `(zq...zq` and are cut alike. `text/tokens.py` says which runs can.
"""

import re

import numpy as np

from agewatch.profiling.compiled import compiled, wide
from agewatch.profiling.features.bags import Entries, Integers
from agewatch.profiling.features.table import END, WHITE_SPACE, Bytes, Lists, Table
from agewatch.profiling.text.letters import as_seen
from agewatch.profiling.text.memo import Memo
from agewatch.profiling.text.tokens import KEYWORDS, KINDS, LONGEST_HOST, TOKEN, kind_of

MAX_SKELETONS = 1 << 18
FIRST_KIND = ord("a")  # a token is its text and a letter for its place in KINDS, since a text can be of two kinds

_PLACES_A_SKELETON = 24  # on average: three for each token
_PLACES = {kind: place for place, kind in enumerate(KINDS)}
_DISGUISED = re.compile(rb"[&\x80-\xff][^ ]*")
_BLANK = 0x1F  # white space to the tokenizer, but not to a table
_BLANKED = bytes.maketrans(WHITE_SPACE, bytes([_BLANK]) * len(WHITE_SPACE))  # an entity can stand for any
_SPACE, _AT, _DOT, _SLASH = b" @./"
_OTHER, _LETTER, _DIGIT = range(3)
_CLASSES = np.array([_LETTER * each.isalpha() + _DIGIT * each.isdigit() for each in (bytes([n]) for n in range(256))])
_STAND_INS = np.array([list(b"  "), list(b"zq"), list(b"47")], np.uint8)  # by class
_KEYWORDS = np.array([int.from_bytes(word.encode()) for word in KEYWORDS])


@compiled
def _skeletons(text: Bytes, keywords: Integers, longest: int, out: Bytes, origins: Entries, starts: Entries) -> int:
    """Writes the chunks' skeletons, each byte's place in `text`, and where each skeleton starts; returns their size."""
    at = size = 0
    for chunk in range(len(starts)):
        starts[chunk], first, whole, dotted = size, at, False, False
        while text[at] != _SPACE:
            start, byte, kind = at, text[at], _CLASSES[text[at]]
            whole |= byte == _AT or (dotted and byte == _SLASH)
            dotted |= byte == _DOT
            at += 1
            word, changes = wide(byte | 32), 0  # in lower case, without repeats
            while kind != _OTHER and _CLASSES[text[at]] == kind:
                if text[at] | 32 != word & 255:
                    word, changes = word << 8 | text[at] | 32, changes + 1
                at += 1
            for keyword in range(len(keywords) if changes else 0):
                whole |= word == keywords[keyword]
            for place in range(2 if changes else at - start):
                out[size], origins[size] = _STAND_INS[kind, place] if changes else text[start + place], start + place
                size += 1
        if whole or at - first > longest:
            size = wide(starts[chunk])
            for place in range(first, at):
                out[size], origins[size] = text[place], place
                size += 1
        out[size], out[size + 1], origins[size] = _BLANK, _SPACE, at  # a chunk that shows as nothing has a skeleton too
        size, at = size + 2, at + 1
    return size


@compiled
def _flesh(
    text: Bytes,
    origins: Entries,
    starts: Entries,
    skeletons: Entries,
    offsets: Entries,
    cuts: Entries,
    end: int,
    out: Bytes,
) -> int:
    """Writes each chunk's tokens as a group, from the start, end and kind of those in its skeleton."""
    size = 0
    for chunk in range(len(starts)):
        for cut in range(offsets[skeletons[chunk]], offsets[skeletons[chunk] + 1], 3):
            for at in range(origins[starts[chunk] + cuts[cut]], origins[starts[chunk] + cuts[cut + 1]]):
                out[size] = text[at]
                size += 1
            out[size], out[size + 1] = FIRST_KIND + cuts[cut + 2], _SPACE
            size += 2
        out[size] = end
        size += 1
    return size


class Skeletons:
    def __init__(self) -> None:
        self._table = Table(MAX_SKELETONS)
        self._cuts = Lists(MAX_SKELETONS, _PLACES_A_SKELETON * MAX_SKELETONS, np.uint32)
        self._revealed = Memo(_revealed)

    def cut(self, chunks: Bytes) -> bytes:
        """A group of tokens for each chunk. The chunks are UTF-8, each followed by a space. Raises CacheFull."""
        text = np.frombuffer(_DISGUISED.sub(lambda found: self._revealed[found[0]], chunks.tobytes()), np.uint8)
        starts = np.empty(np.count_nonzero(text == _SPACE), np.uint32)
        out, origins = np.empty(4 * len(text), np.uint8), np.empty(2 * len(text), np.uint32)
        size = _skeletons(text, _KEYWORDS, LONGEST_HOST, out, origins, starts)
        skeletons, *_, new = self._table.number(out[:size].tobytes())
        if len(new):
            self._cuts.extend(*_cuts(new))
        size = _flesh(text, origins, starts, skeletons, self._cuts.offsets, self._cuts.items, END[0], out)
        return out[:size].tobytes()


def _revealed(disguised: bytes) -> bytes:
    return as_seen(disguised.decode("utf-8", "surrogatepass")).encode("utf-8", "surrogatepass").translate(_BLANKED)


def _cuts(skeletons: Bytes) -> tuple[Entries, Integers]:
    """Each token's start and end in its skeleton's bytes, and its kind; and where each skeleton's numbers end."""
    numbers: list[int] = []
    for found in TOKEN.finditer(str(skeletons.data, "utf-8", "surrogatepass")):
        numbers += found.span()
        numbers.append(_PLACES[kind_of(found)])
    cuts = np.array(numbers, np.int64).reshape(-1, 3)
    spans = np.flatnonzero(skeletons >> 6 != 2)[cuts[:, :2]]  # a byte that starts with the bits 10 continues a letter
    stops = np.flatnonzero(skeletons == _SPACE)
    cuts[:, :2] = spans - np.append(0, stops + 1)[stops.searchsorted(spans[:, :1])]
    return cuts.astype(np.uint32).ravel(), 3 * spans[:, 0].searchsorted(stops)
