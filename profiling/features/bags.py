"""Bags: the evidence of a post or of an author, with the order of the words forgotten.

A bag is `bytes`: sorted little-endian uint32s, each `term << 12 | weight`. A term is a 20-bit hash; a weight is in
sixteenths and saturates. The terms below RESERVED hold counts: count k has its low 12 bits in term 2k and its high 12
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

TERMS = 1 << 20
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
RESERVED = 256
STYLE = ("words_per_post", "letters_per_word", *HABITS, *TRAITS[1:])

_WORDS = FIRST_TRAIT + TRAITS.index("word")
_RADIX = 128
_FEW = RESERVED
TALLY_SIZE = WEIGHT_MASK + 1


@compiled
def sort_terms(entries: Entries, size: int, into: Entries, tally: Integers) -> None:
    """Sorts `entries[:size]` by term into `into`. It spoils `entries`, which needs RESERVED places, and `tally`."""
    if size <= _FEW:  # counting the smaller entries takes vector instructions, and beats a radix sort's set-up
        padded = (size + 31) & ~31
        for i in range(size, padded):
            entries[i] = 0xFFFFFFFF
        for i in range(size):
            tally[i] = 0
        for i in range(size):
            entry, smaller = entries[i], np.uint32(0)
            for j in range(padded):
                smaller = np.uint32(smaller + (entries[j] < entry))
            into[np.uint32(smaller + tally[smaller])] = entry
            tally[smaller] += 1
        return
    for digit in range(3 * _RADIX):
        tally[digit] = 0
    for i in range(size):
        entry = entries[i]
        tally[(entry >> 12) & 127] += 1
        tally[_RADIX + ((entry >> 19) & 127)] += 1
        tally[2 * _RADIX + ((entry >> 26) & 127)] += 1
    low = middle = high = 0
    for digit in range(_RADIX):
        tally[digit], low = low, low + tally[digit]
        tally[_RADIX + digit], middle = middle, middle + tally[_RADIX + digit]
        tally[2 * _RADIX + digit], high = high, high + tally[2 * _RADIX + digit]
    for step in range(3):
        for i in range(size):
            entry = entries[i]
            digit = step * _RADIX + ((entry >> (12 + 7 * step)) & 127)
            into[np.uint32(tally[digit])] = entry
            tally[digit] += 1
        entries, into = into, entries


@compiled
def pack(counts: Integers, entries: Entries, size: int, out: Entries, at: int, tally: Integers) -> int:
    """Writes a bag at `out[at:]` from its counts and its sorted, maybe repeated, `entries[:size]`; returns its end."""
    for count in range(COUNTS):
        value = min(counts[count], (1 << 2 * WEIGHT_BITS) - 1)
        if value:
            out[at] = (2 * count) << WEIGHT_BITS | (value & WEIGHT_MASK)
            at += (value & WEIGHT_MASK) > 0
            if value > WEIGHT_MASK:
                out[at] = (2 * count + 1) << WEIGHT_BITS | value >> WEIGHT_BITS
                at += 1
    kept, last, weight = 0, -1, 0
    for i in range(size):
        term = entries[i] >> WEIGHT_BITS
        same = term == last
        weight = (weight & -wide(same)) + (entries[i] & WEIGHT_MASK)
        kept += 1 - same
        entries[np.uint32(kept - 1)] = term << WEIGHT_BITS | min(weight, WEIGHT_MASK)
        last = term
    if kept <= MAX_TERMS:
        for i in range(kept):
            out[np.uint32(at + i)] = entries[i]
        return at + kept
    for weight in range(TALLY_SIZE):
        tally[weight] = 0
    for i in range(kept):
        tally[entries[i] & WEIGHT_MASK] += 1
    room, floor = MAX_TERMS, WEIGHT_MASK
    while tally[floor] <= room:
        room -= tally[floor]
        floor -= 1
    credit = 0  # spreads the room that is left evenly over the terms that tie at the floor
    for i in range(kept):
        weight = entries[i] & WEIGHT_MASK
        credit += room * (weight == floor)
        if weight > floor or credit >= tally[floor]:
            credit -= tally[floor] * (weight == floor)
            out[at] = entries[i]
            at += 1
    return at


@compiled
def _add_counts(entries: Entries, start: int, end: int, counts: Integers) -> int:
    """Adds the counts at the head of `entries[start:end]` to `counts`, and returns where they stop."""
    while start < end and entries[start] >> WEIGHT_BITS < 2 * COUNTS:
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
def _merge(old: Entries, new: Entries, decay: float, space: Entries, numbers: Integers) -> int:
    """Leaves the merged bag at the start of `space`, and returns its size."""
    counts, tally = numbers[:COUNTS], numbers[COUNTS:]
    for count in range(COUNTS):
        counts[count] = 0
    i = _add_counts(old, wide(0), len(old), counts)
    share = int(min(decay, MEMORY_TOKENS * ONE / max(counts[TOKENS], 1), 1.0) * 2.0**32)
    seed = wide(0)
    if share < 1 << 32:
        # Without a count of the decays, a bag that one decay left unchanged would stay so for ever.
        decays = counts[_DECAYS] + 1
        seed = (decays * 0x632BE5AB + counts[TOKENS] * 0x2545F491 + len(old)) & 0xFFFFFFF
        for count in range(COUNTS):
            counts[count] = _faded(counts[count], count, share, seed)
        counts[_DECAYS] = decays & WEIGHT_MASK if counts[POSTS] else 0
    room = len(old) + len(new) + RESERVED
    earlier, fresh, both = space[:room], space[room : 2 * room], space[2 * room :]
    kept = len(old) - i
    for j in range(kept):
        entry = wide(old[np.uint64(i + j)])
        earlier[j] = entry & ~WEIGHT_MASK | _faded(entry & WEIGHT_MASK, entry >> WEIGHT_BITS, share, seed)
    size = j = descents = last = wide(0)
    while j < len(new):
        j = _add_counts(new, j, len(new), counts)
        while j < len(new) and new[np.uint32(j)] >> WEIGHT_BITS >= 2 * COUNTS:
            descents += new[np.uint32(j)] < last
            fresh[np.uint32(size)] = last = new[np.uint32(j)]
            size += 1
            j += 1
    if descents:
        sort_terms(fresh, size, both, tally)
        fresh, both = both, fresh
    i = j = at = wide(0)
    while i < kept and j < size:  # without a branch, which would be mispredicted half the time
        first, second = earlier[np.uint32(i)], fresh[np.uint32(j)]
        both[np.uint32(at)] = entry = min(first, second)
        at += entry & WEIGHT_MASK > 0
        i, j = i + (first <= second), j + (first > second)
    for entry in earlier[i:kept] if i < kept else fresh[j:size]:
        both[np.uint32(at)] = entry
        at += entry & WEIGHT_MASK > 0
    return pack(counts, both, at, space, wide(0), tally)


def merge(bag: bytes, posts: Sequence[bytes], decay: float = 1.0) -> bytes:
    """`decay` times `bag`, plus `posts` (any bags).

    The result has at most MAX_TERMS terms, and the faintest go first. A `bag` of over MEMORY_TOKENS tokens is decayed
    to that size, so a busy author's bag follows their recent posts.
    """
    old, new = np.frombuffer(bag, np.uint32), np.frombuffer(b"".join(posts), np.uint32)
    space = np.empty(3 * (len(old) + len(new) + RESERVED), np.uint32)
    size = _merge(old, new, float(decay), space, np.empty(COUNTS + TALLY_SIZE, np.int64))
    return space[:size].tobytes()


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
        heads = [bag[: 8 * COUNTS] for bag in bags]
        ends = np.fromiter(map(len, heads), np.int64, len(heads)).cumsum() >> 2
        table = np.zeros((len(heads), COUNTS), np.int64)
        _counts(np.frombuffer(b"".join(heads), np.uint32), ends, table)
        self._table = table.astype(np.float32) / ONE
        self.posts, self.words = self._table[:, POSTS], self._table[:, _WORDS]
        self.languages = self._table[:, FIRST_LANGUAGE : FIRST_LANGUAGE + len(LANGUAGES)]  # posts in each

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
