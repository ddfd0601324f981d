"""Cuts posts into numbered tokens. Each distinct chunk between white space is cut only once."""

from typing import NamedTuple

import numpy as np

from agewatch.profiling.compiled import compiled, prefetch, wide
from agewatch.profiling.features.bags import Entries, Integers
from agewatch.profiling.features.column import SPACE
from agewatch.profiling.features.skeletons import FIRST_KIND, Skeletons
from agewatch.profiling.features.table import Lists, Table

MAX_CHUNKS = 1 << 20
MAX_TOKENS = 1 << 19

_TOKENS_A_CHUNK, _BYTES_A_TOKEN = 3, 16  # on average
_AHEAD = 24  # chunks


@compiled
def _expand(chunks: Entries, ends: Integers, offsets: Entries, pool: Entries, tokens: Entries) -> None:
    """Writes the chunks' tokens in order. `ends` turns from counts of chunks into counts of tokens."""
    size = first = 0
    last = len(chunks) - 1
    for post in range(len(ends)):
        for i in range(first, ends[post]):
            prefetch(offsets, chunks[np.uint64(min(i + 2 * _AHEAD, last))])
            prefetch(pool, offsets[chunks[np.uint64(min(i + _AHEAD, last))]])
            chunk = chunks[np.uint64(i)]
            start = offsets[chunk]
            count = wide(offsets[np.uint32(chunk + 1)]) - wide(start)
            # Copying two whatever the count spares a branch that no processor predicts.
            tokens[np.uint64(size)], tokens[np.uint64(size + 1)] = pool[start], pool[np.uint32(start + 1)]
            extra = 2
            while extra < count:
                tokens[np.uint64(size + extra)] = pool[np.uint64(start + extra)]
                extra += 1
            size += count
        first, ends[post] = ends[post], size


class Cut(NamedTuple):
    """Posts as tokens."""

    tokens: Entries
    ends: Integers  # of each post's tokens
    stops: Integers  # where in the text each post's END is

    def span(self, post: int) -> tuple[int, int]:
        """Where a post starts and stops in the text."""
        return int(self.stops[post - 1]) + 1 if post else 0, int(self.stops[post])


class Chunks:
    """Tokens keep their numbers for as long as this lives."""

    def __init__(self) -> None:
        self._chunks, self._tokens, self._skeletons = Table(MAX_CHUNKS), Table(MAX_TOKENS), Skeletons()
        self._cuts = Lists(MAX_CHUNKS, _TOKENS_A_CHUNK * MAX_CHUNKS, np.uint32)
        self._spellings = Lists(MAX_TOKENS, _BYTES_A_TOKEN * MAX_TOKENS, np.uint8)

    def cut(self, text: bytes) -> Cut:
        """`text` is posts in UTF-8, each followed by END. Raises CacheFull."""
        chunks, ends, stops, new = self._chunks.number(text)
        if len(new):
            numbers, sizes, _, spellings = self._tokens.number(self._skeletons.cut(new))
            self._cuts.extend(numbers, sizes)
            self._spellings.extend(spellings, np.flatnonzero(spellings == SPACE) + 1)
        tokens = np.empty(len(text) + 2, np.uint32)
        _expand(chunks, ends, self._cuts.offsets, self._cuts.items, tokens)
        return Cut(tokens[: ends[-1]], ends, stops)

    def spelt(self, numbers: Integers) -> tuple[list[str], Integers]:
        """The texts of numbered tokens, and their places in KINDS."""
        held = self._spellings.joined(numbers)
        letters = np.flatnonzero(held == SPACE) - 1
        texts = str(np.delete(held, letters).data, "utf-8", "surrogatepass").split(" ")[:-1]
        return texts, held[letters].astype(np.int64) - FIRST_KIND
