"""A bounded table from the chunks between white space to their tokens, so that each is tokenised once."""

import secrets
from collections.abc import Callable
from itertools import accumulate, chain

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import compiled
from agewatch.profiling.features.bags import Entries, Integers

Bytes = NDArray[np.uint8]

END_OF_POST = b"\xff"  # never part of UTF-8
CAPACITY = 1 << 20
_NUMBER_BITS = 21
_BREAKS = np.isin(np.arange(256), list(b" \t\n\r\v\f" + END_OF_POST)).astype(np.uint8)


@compiled
def _split(text: Bytes, breaks: Bytes, salt: int, keys: Integers, stops: Entries, ends: Integers) -> None:
    """Gives each chunk a hash and its last byte's successor, and each post the number of chunks up to its end."""
    chunks = posts = inside = key = 0
    for at in range(len(text)):
        byte = np.int64(text[at])
        keys[np.uint32(chunks)], stops[np.uint32(chunks)] = key, at
        letter = 1 - breaks[byte]
        chunks += inside > letter
        inside = letter
        mixed = (key ^ (byte + 256)) * salt
        key = (mixed << 27 | (mixed >> 37) & 0x7FFFFFF) & -letter
        if byte == 0xFF:
            ends[posts] = chunks
            posts += 1


@compiled
def _number(
    text: Bytes, breaks: Bytes, salt: int, keys: Integers, stops: Entries, slots: Integers, known: int, fresh: Bytes
) -> int:
    """Replaces each hash by its chunk's number. New chunks are copied to `fresh`, a space after each."""
    size, mask = 0, len(slots) - 1
    for i in range(len(keys)):
        key = keys[i] * salt
        slot, tag = (key >> (64 - _NUMBER_BITS)) & mask, key << _NUMBER_BITS
        while slots[slot] and (slots[slot] ^ tag) >> _NUMBER_BITS:
            slot = (slot + 1) & mask
        if not slots[slot]:
            known += 1
            slots[slot] = tag | known
            start = stop = np.int64(stops[i])
            while start and not breaks[text[start - 1]]:
                start -= 1
            for at in range(start, stop):
                fresh[size] = text[at]
                size += 1
            fresh[size] = 32
            size += 1
        keys[i] = slots[slot] & ((1 << _NUMBER_BITS) - 1)
    return size


@compiled
def _expand(numbers: Integers, ends: Integers, offsets: Entries, pool: Entries, tokens: Entries) -> None:
    """Writes the chunks' tokens in order, and turns `ends` from counts of chunks into counts of tokens."""
    size = first = 0
    for post in range(len(ends)):
        for i in range(first, ends[post]):
            start = offsets[np.uint32(numbers[i] - 1)]
            count = np.int64(offsets[np.uint32(numbers[i])]) - np.int64(start)
            # Copying two whatever the count spares a branch that no processor predicts.
            tokens[np.uint32(size)], tokens[np.uint32(size + 1)] = pool[start], pool[np.uint32(start + 1)]
            extra = 2
            while extra < count:
                tokens[size + extra] = pool[start + extra]
                extra += 1
            size += count
        first, ends[post] = ends[post], size


class Chunks:
    """Cuts posts into token numbers. `cut` gives one chunk's, and is called only for chunks that are not held."""

    def __init__(self, cut: Callable[[str], list[int]]) -> None:
        self._cut = cut
        # A secret salt keeps anyone from writing chunks that collide. No result depends on it.
        self._salt = secrets.randbits(62) | 1 << 62 | 1
        self._clear()

    def _clear(self) -> None:
        self._slots = np.zeros(2 * CAPACITY, np.int64)
        self._offsets = np.zeros(CAPACITY + 1, np.uint32)
        self._pool = np.zeros(2 * CAPACITY + 2, np.uint32)
        self._known = self._pooled = 0

    def tokens(self, text: bytes, posts: int) -> tuple[Entries, Integers]:
        """The tokens of `posts` UTF-8 texts that each end in END_OF_POST, and where each text's tokens end."""
        most = len(text) // 2 + 1
        if self._known + most > CAPACITY or self._pooled + len(text) > 2 * CAPACITY:
            self._clear()
        letters, fresh = np.frombuffer(text, np.uint8), np.empty(len(text), np.uint8)
        keys, stops, ends = np.empty(most, np.int64), np.empty(most, np.uint32), np.empty(posts, np.int64)
        _split(letters, _BREAKS, self._salt, keys, stops, ends)
        keys = keys[: ends[-1]]
        if size := _number(letters, _BREAKS, self._salt, keys, stops, self._slots, self._known, fresh):
            self._hold(list(map(self._cut, str(fresh[: size - 1].data, "utf-8", "surrogatepass").split(" "))))
        tokens = np.empty(len(text) + 2, np.uint32)
        _expand(keys, ends, self._offsets, self._pool, tokens)
        return tokens, ends

    def _hold(self, chunks: list[list[int]]) -> None:
        offsets = list(accumulate(map(len, chunks), initial=self._pooled))
        self._offsets[self._known : self._known + len(offsets)] = offsets
        self._pool[self._pooled : offsets[-1]] = list(chain.from_iterable(chunks))
        self._known, self._pooled = self._known + len(chunks), offsets[-1]
