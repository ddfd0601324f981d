"""Bags: the evidence of a post or of an author, with the order of the words forgotten.

A bag is `bytes`: sorted little-endian uint32s, each `term << 12 | weight`. A term is a 20-bit hash; a weight is in
sixteenths and saturates. The lowest terms hold counts: count k has its low 12 bits in term 2k and its high 12
bits in term 2k + 1. b"" is the empty bag. Term hashes reveal words, so a bag is personal data.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import compiled, wide
from agewatch.profiling.features.traits import TRAITS
from agewatch.profiling.text.language import LANGUAGES

Entries = NDArray[np.uint32]
Integers = NDArray[np.int64]

WEIGHT_BITS = 12
WEIGHT_MASK = (1 << WEIGHT_BITS) - 1
ONE = 16  # the weight of one occurrence
MAX_TERMS = 6000
# Earlier posts never weigh more than this many tokens, which is about what MAX_TERMS can hold.
MEMORY_TOKENS = 5000

POSTS, TOKENS, LETTERS, _DECAYS = 0, 1, 2, 3
FIRST_LANGUAGE, FIRST_HABIT, FIRST_TRAIT = 4, 12, 16
HABITS = ("starts_with_capital", "ends_with_stop", "ends_with_word", "sentence_in_lower_case")
COUNTS = FIRST_TRAIT + 64
STYLE = ("words_per_post", "letters_per_word", *HABITS, *TRAITS[1:])

_WORDS = FIRST_TRAIT + TRAITS.index("word")
_HEAD = 2 * COUNTS  # the most entries that a bag's counts take
_ROOM = bytes(4 * _HEAD)


@compiled
def _put_counts(counts: Integers, out: Entries, at: int) -> int:
    for count in range(COUNTS):
        value = min(counts[count], (1 << 2 * WEIGHT_BITS) - 1)
        out[np.uint64(at)] = (2 * count) << WEIGHT_BITS | (value & WEIGHT_MASK)
        at += (value & WEIGHT_MASK) > 0
        if value > WEIGHT_MASK:
            out[np.uint64(at)] = (2 * count + 1) << WEIGHT_BITS | value >> WEIGHT_BITS
            at += 1
    return at


@compiled
def pack(counts: Integers, entries: Entries, out: Entries, at: int) -> int:
    """Writes a bag at `out[at:]` from its counts and its sorted, maybe repeated, `entries`; returns its end."""
    first = at = _put_counts(counts, out, at)
    last, weight = -1, 0
    for entry in entries:  # without a branch, which would often be mispredicted
        term = wide(entry >> WEIGHT_BITS)
        at += (term != last) & (weight > 0)
        weight = (weight & -wide(term == last)) + (entry & WEIGHT_MASK)
        out[np.uint64(at)], last = term << WEIGHT_BITS | min(weight, WEIGHT_MASK), term
    at += weight > 0
    if at - first <= MAX_TERMS:
        return at
    tally = np.zeros(WEIGHT_MASK + 1, np.int64)
    for entry in out[first:at]:
        tally[entry & WEIGHT_MASK] += 1
    room, floor = MAX_TERMS, WEIGHT_MASK
    while tally[floor] <= room:
        room -= tally[floor]
        floor -= 1
    credit = 0  # spreads the room that is left evenly over the terms that tie at the floor
    for entry in out[first:at]:
        weight = entry & WEIGHT_MASK
        credit += room * (weight == floor)
        if weight > floor or credit >= tally[floor]:
            credit -= tally[floor] * (weight == floor)
            out[first] = entry
            first += 1
    return first


@compiled
def _add_counts(entries: Entries, start: int, end: int, counts: Integers) -> int:
    """Adds the counts at the head of `entries[start:end]` to `counts`, and returns where they stop."""
    while start < end and entries[start] >> WEIGHT_BITS < _HEAD:
        term = entries[start] >> WEIGHT_BITS
        counts[term >> 1] += (entries[start] & WEIGHT_MASK) << (WEIGHT_BITS * (term & 1))
        start += 1
    return start


@compiled
def _faded(weight: int, place: int, decay: int, seed: int) -> int:
    """Rounds up or down by a hash, so that a decay too small to move one weight still holds on average."""
    noise = (place + seed) * 0x9E3779B1 & 0xFFFFFFFF
    noise = (noise ^ noise >> 15) * 0x2C1B3C6D & 0xFFFFFFFF
    return (weight * decay + noise) >> 32


@compiled
def _fade(entries: Entries, size: int, decay: float) -> None:
    """Decays the bag of `size` entries that follows _HEAD empty ones, and moves its counts to those."""
    counts = np.zeros(COUNTS, np.int64)
    first = _add_counts(entries, wide(_HEAD), _HEAD + size, counts)
    share = int(min(decay, MEMORY_TOKENS * ONE / max(counts[TOKENS], 1), 1.0) * 2.0**32)
    if share == 1 << 32:
        return
    # Without a count of the decays, a bag that one decay left unchanged would stay so for ever.
    decays = counts[_DECAYS] + 1
    seed = (decays * 0x632BE5AB + counts[TOKENS] * 0x2545F491 + size) & 0xFFFFFFF
    for count in range(COUNTS):
        counts[count] = _faded(counts[count], count, share, seed)
    counts[_DECAYS] = decays & WEIGHT_MASK if counts[POSTS] else 0
    _put_counts(counts, entries, wide(0))
    for at in range(_HEAD, first):
        entries[at] = 0
    for at in range(np.uint64(first), np.uint64(_HEAD + size)):
        entry = wide(entries[at])
        entries[at] = entry & ~WEIGHT_MASK | _faded(entry & WEIGHT_MASK, entry >> WEIGHT_BITS, share, seed)


@compiled
def _collapse(entries: Entries) -> int:
    """Makes one bag, in place, of at least _HEAD counts and then sorted entries; returns its size."""
    counts = np.zeros(COUNTS, np.int64)
    return pack(counts, entries[_add_counts(entries, wide(0), len(entries), counts) :], entries, wide(0))


def merge(bag: bytes, posts: Sequence[bytes], decay: float = 1.0) -> bytes:
    """`decay` times `bag`, plus `posts` (any bags).

    The result has at most MAX_TERMS terms, and the faintest go first. A `bag` of over MEMORY_TOKENS tokens is decayed
    to that size, so a busy author's bag follows their recent posts.
    """
    entries = np.frombuffer(bytearray().join((_ROOM, bag, *posts)), np.uint32)
    if bag:
        _fade(entries, len(bag) >> 2, float(decay))
    entries[_HEAD:].sort()
    return entries[: _collapse(entries)].tobytes()


def _count(bag: bytes, count: int) -> float:
    value = 0
    for entry in memoryview(bag).cast("I"):
        term = entry >> WEIGHT_BITS
        if term >> 1 == count:
            value += (entry & WEIGHT_MASK) << (WEIGHT_BITS * (term & 1))
        elif term >> 1 > count:
            break
    return value / ONE


def posts(bag: bytes) -> float:
    """How many posts the bag holds, after decay."""
    return _count(bag, POSTS)


def words(bag: bytes) -> float:
    """How many words the bag holds, after decay."""
    return _count(bag, _WORDS)


def language(bag: bytes) -> str | None:
    """The language of most of the bag's posts."""
    written = [_count(bag, FIRST_LANGUAGE + place) for place in range(len(LANGUAGES))]
    return LANGUAGES[written.index(most)] if (most := max(written)) else None


@compiled
def _counts(entries: Entries, ends: Integers, table: Integers) -> None:
    for row in range(len(ends)):
        _add_counts(entries, ends[row - 1] if row else 0, ends[row], table[row])


class Counts:
    """The counts of many bags at once: each attribute has one row a bag."""

    def __init__(self, bags: Sequence[bytes]) -> None:
        heads = [bag[: 4 * _HEAD] for bag in bags]
        ends = np.fromiter(map(len, heads), np.int64, len(heads)).cumsum() >> 2
        table = np.zeros((len(heads), COUNTS), np.int64)
        _counts(np.frombuffer(b"".join(heads), np.uint32), ends, table)
        self._hold((table / ONE).astype(np.float32))

    def _hold(self, table: NDArray[np.float32]) -> None:
        self._table, self.posts, self.words = table, table[:, POSTS], table[:, _WORDS]
        self.languages = table[:, FIRST_LANGUAGE : FIRST_LANGUAGE + len(LANGUAGES)]  # posts in each

    def of(self, places: Sequence[int] | Integers) -> "Counts":
        """Those of some of the bags."""
        some = object.__new__(Counts)
        some._hold(self._table[places])
        return some

    def style(self) -> NDArray[np.float32]:
        """The columns that STYLE names: habits are rates a post, and traits are rates a token."""
        table = self._table
        floor = np.maximum(table, 1 / ONE)
        columns = (
            table[:, _WORDS, None] / floor[:, POSTS, None],
            table[:, LETTERS, None] / floor[:, _WORDS, None],
            table[:, FIRST_HABIT:FIRST_TRAIT] / floor[:, POSTS, None],
            table[:, _WORDS + 1 : FIRST_TRAIT + len(TRAITS)] / floor[:, TOKENS, None],
        )
        return np.concatenate(columns, axis=1)


def style(bags: Sequence[bytes]) -> NDArray[np.float32]:
    """One row of the columns STYLE for each bag."""
    return Counts(bags).style()
