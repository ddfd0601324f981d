"""Text as an array of code points, and the classes of character that the tokenizer tells apart."""

import string
import sys
import unicodedata
from functools import cache

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.intrinsics import LANES
from agewatch.profiling.text.letters import LOOK_ALIKES

Codes = NDArray[np.uint32]

# A classified character is its code point, with one bit above it for each class that it is in.
CODE = (1 << 21) - 1
# They are not plain integers, since Numba compiles a function anew for each of those that it is called with.
_BITS = 1 << np.arange(21, 30, dtype=np.uint32)
SPACE, ASCII_LETTER, DIGIT, ALPHANUMERIC, UNSPACED, WORD, MARK, PICTURE, MODIFIER = _BITS

PADDING = LANES  # spaces after a text, so that a loop may read past its end
LAST_LETTER = 0x323AF
_LAST_MARK = 0x1DFF
# Scripts written without spaces: Thai and Lao, Tibetan, Burmese, Khmer, kana, and Chinese characters.
_UNSPACED = (
    (0xE00, 0x109F), (0x1780, 0x17FF), (0x3040, 0x30FF), (0x3400, 0x9FFF), (0xF900, 0xFAFF), (0xFF66, 0xFF9F),
    (0x20000, LAST_LETTER),
)  # fmt: skip
_PICTURES = (
    (0x203C, 0x203C), (0x2049, 0x2049), (0x231A, 0x231B), (0x2328, 0x2328), (0x23CF, 0x23CF), (0x23E9, 0x23FA),
    (0x25B6, 0x25B6), (0x25C0, 0x25C0), (0x25FB, 0x25FE), (0x2600, 0x27BF), (0x2B05, 0x2B07), (0x2B1B, 0x2B1C),
    (0x2B50, 0x2B50), (0x2B55, 0x2B55), (0x1F000, 0x1FAFF),
)  # fmt: skip
# What may follow a picture within one emoji: variation selectors, skin tones and the tags of regional flags.
_MODIFIERS = ((0xFE0E, 0xFE0F), (0x1F3FB, 0x1F3FF), (0xE0020, 0xE007F))


def code_points(text: str) -> Codes:
    return np.array([text]).view(np.uint32)[: len(text)]


def text_of(codes: Codes) -> str:
    return str(codes.data, "utf-32-le", "surrogatepass")


@cache
def classes() -> Codes:
    """Each code point, classified. A look-alike is replaced by the ASCII character that it stands for.

    A letter is UNSPACED or ALPHANUMERIC, never both. WORD is either of those, or the underscore.
    """
    table = np.arange(sys.maxunicode + 1, dtype=np.uint32)
    start = table[: LAST_LETTER + 1]
    characters = start.copy().view("U1")
    start[np.strings.isspace(characters)] |= SPACE
    start[np.strings.isalnum(characters)] |= ALPHANUMERIC | WORD
    start[np.strings.isdecimal(characters)] |= DIGIT
    table[code_points(string.ascii_letters)] |= ASCII_LETTER
    table[ord("_")] |= WORD
    marks = [code for code in range(_LAST_MARK + 1) if unicodedata.category(chr(code))[0] == "M"]
    table[[*marks, 0x3099, 0x309A]] |= MARK  # the last two voice a kana
    for first, last in _UNSPACED:
        block = table[first : last + 1]
        block[block & (ALPHANUMERIC | DIGIT) == ALPHANUMERIC] ^= ALPHANUMERIC | UNSPACED
    for ranges, bit in ((_PICTURES, PICTURE), (_MODIFIERS, MODIFIER)):
        for first, last in ranges:
            table[first : last + 1] |= bit
    table[list(LOOK_ALIKES)] = table[code_points("".join(LOOK_ALIKES.values()))]
    return table
