"""Where each kind of term lies among the 2^20. A stored model or bag means something only under these hashes."""

from zlib import crc32

from agewatch.profiling.features.bags import RESERVED, TERMS

# Each kind has its own range, so that the millions of rare pairs cannot blur the words.
SHAPES = range(RESERVED, 1 << 13)
WORDS = range(SHAPES.stop, 1 << 18)
TYPED = range(WORDS.stop, 3 << 17)
PAIRS = range(TYPED.stop, TERMS)


def digest(text: str) -> int:
    """32 well-mixed bits that are the same in every process."""
    return crc32(text.encode("utf-8", "surrogatepass")) * 0x9E3779B97F4A7C15 >> 32 & 0xFFFFFFFF


def term(text: str, among: range = WORDS) -> int:
    """The term of a standard word or, in another range, of a shape or of a token as typed."""
    return among[crc32(text.encode("utf-8", "surrogatepass")) % len(among)]
