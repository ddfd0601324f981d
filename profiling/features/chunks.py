"""Cuts posts into numbered tokens. The tokenizer sees each distinct chunk between white space only once."""

import re

import numpy as np

from agewatch.profiling.compiled import compiled, prefetch, wide
from agewatch.profiling.features.bags import Entries, Integers
from agewatch.profiling.features.table import Table
from agewatch.profiling.text.letters import revealed
from agewatch.profiling.text.tokens import TOKEN, Kind, kind_of

END_OF_POST = b"\xff"  # never part of UTF-8
MAX_CHUNKS = 1 << 20
MAX_TOKENS = 1 << 19

_TOKENS_A_CHUNK = 3  # on average
_PIECE = re.compile(rf"\n|{TOKEN.pattern}")
# A token is held as its text and one letter for its kind, because the same text can be of two kinds.
_LETTERS = {group: chr(ord("a") + list(Kind).index(kind_of(group, "."))) for group in TOKEN.groupindex}
_GROUPS = {letter: group for group, letter in _LETTERS.items()}
_TAILS = {None: ""} | {TOKEN.groupindex[group]: f"{letter} " for group, letter in _LETTERS.items()}
_AHEAD = 12  # chunks


@compiled
def _expand(chunks: Integers, ends: Integers, offsets: Entries, pool: Entries, tokens: Entries) -> None:
    """Writes the chunks' tokens in order, and turns `ends` from counts of chunks into counts of tokens."""
    size = first = 0
    for post in range(len(ends)):
        for i in range(first, ends[post]):
            prefetch(offsets, chunks[min(i + 2 * _AHEAD, len(chunks) - 1)])
            prefetch(pool, offsets[chunks[min(i + _AHEAD, len(chunks) - 1)]])
            start = offsets[np.uint32(chunks[i])]
            count = wide(offsets[np.uint32(chunks[i] + 1)]) - wide(start)
            # Copying two whatever the count spares a branch that no processor predicts.
            tokens[np.uint32(size)], tokens[np.uint32(size + 1)] = pool[start], pool[np.uint32(start + 1)]
            extra = 2
            while extra < count:
                tokens[size + extra] = pool[start + extra]
                extra += 1
            size += count
        first, ends[post] = ends[post], size


class Chunks:
    """Tokens keep their numbers for as long as this lives. Chunks are forgotten whenever their table fills."""

    def __init__(self) -> None:
        self._tokens = Table(MAX_TOKENS, b"\n")
        self._chunks = Table(MAX_CHUNKS, END_OF_POST)
        self._offsets = np.zeros(MAX_CHUNKS + 1, np.uint32)
        self._pool = np.zeros(_TOKENS_A_CHUNK * MAX_CHUNKS + 2, np.uint32)

    def has_room(self, size: int) -> bool:
        """Whether `size` bytes of text fit, even if every one is a new token."""
        return self._tokens.has_room(size, 3 * size)

    def tokens(self, text: bytes) -> tuple[Entries, Integers]:
        """The tokens of UTF-8 texts that each end in END_OF_POST, and where each text's tokens end."""
        pooled = int(self._offsets[self._chunks.size])
        if not self._chunks.has_room(len(text) // 2, len(text)) or pooled + len(text) + 2 > len(self._pool):
            self._chunks, pooled = Table(MAX_CHUNKS, END_OF_POST), 0
        known = self._chunks.size
        chunks, ends = self._chunks.number(text)
        if new := self._chunks.size - known:
            numbers, stops = self._tokens.number(_cut(self._chunks.strings(np.arange(known, known + new))))
            self._pool[pooled : pooled + len(numbers)] = numbers
            self._offsets[known + 1 : known + 1 + new] = stops + pooled
        tokens = np.empty(len(text) + 2, np.uint32)
        _expand(chunks, ends, self._offsets, self._pool, tokens)
        return tokens[: ends[-1]], ends

    def spelt(self, numbers: Integers) -> tuple[list[str], list[Kind]]:
        """The texts and kinds of numbered tokens."""
        held = self._tokens.strings(numbers)
        texts = [string[:-1] for string in held]
        return texts, list(map(kind_of, [_GROUPS[string[-1]] for string in held], texts))


def _cut(chunks: list[str]) -> bytes:
    """One line of tokens for each chunk."""
    lines = "\n".join([shown.replace("\n", " ") for shown, _ in map(revealed, chunks)]) + "\n"
    pieces = [found[0] + _TAILS[found.lastindex] for found in _PIECE.finditer(lines)]
    return "".join(pieces).encode("utf-8", "surrogatepass")
