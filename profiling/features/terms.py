"""Where each kind of term lies among the 2^20. A stored model or bag means something only under these hashes."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

TERMS = 1 << 20
RESERVED = 256  # the lowest terms, in which a bag holds its counts

# Each kind has its own range, so that the millions of rare pairs cannot blur the words.
SHAPES = range(RESERVED, 1 << 13)
WORDS = range(SHAPES.stop, 1 << 18)
TYPED = range(WORDS.stop, 3 << 17)
PAIRS = range(TYPED.stop, TERMS)


def digests(texts: Sequence[str]) -> NDArray[np.uint32]:
    """32 bits for each text, which holds no space. They are the same in every process."""
    return np.fromiter(map(crc32, " ".join(texts).encode("utf-8", "surrogatepass").split(b" ")), np.uint32, len(texts))


def placed(hashes: NDArray[np.uint32], among: range = WORDS) -> NDArray[np.uint32]:
    return hashes % len(among) + among.start


def terms(texts: Sequence[str], among: range = WORDS) -> NDArray[np.uint32]:
    """The terms of standard words or, in another range, of shapes or of tokens as typed."""
    return placed(digests(texts), among)


def term(text: str, among: range = WORDS) -> int:
    return int(terms([text], among)[0])
