"""Bags: the evidence of a post or of an author, with the order of the words forgotten.

An entry is a little-endian uint32, `term << 12 | weight`. A term is a 20-bit hash, and a weight is a number of
occurrences in sixteenths. A bag is `bytes`: entries in order, one for each term. b"" is the empty bag.

The lowest terms are not hashes. They hold counts, such as that of posts: count k has its low 12 bits in term 2k and its
high 12 bits in term 2k + 1. Term hashes reveal words, so a bag is personal data.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agewatch.profiling.compiled import compiled, subroutine, wide
from agewatch.profiling.features import language_votes
from agewatch.profiling.features.bag_coding import compress, compress_many, expand, expand_many
from agewatch.profiling.features.terms import RESERVED, WEIGHT_BITS, WEIGHT_MASK
from agewatch.profiling.features.traits import TRAITS
from agewatch.profiling.intrinsics import LANES, copy_up_to
from agewatch.profiling.ragged import Ragged
from agewatch.profiling.text.table import Integers

__all__ = ["WEIGHT_BITS", "WEIGHT_MASK", "compress", "compress_many", "expand", "expand_many"]  # imported ones

Entries = NDArray[np.uint32]

ONE = 16  # the weight of one occurrence
MAX_TERMS = 6000
# Earlier posts never weigh more than this many tokens, which is about what MAX_TERMS can hold.
MEMORY_TOKENS = 5000

# The numbers of the counts. `language_votes` has 4, 5 and those from 80 up.
COUNTS = RESERVED // 2
POSTS, TOKENS, LETTERS, _DECAYS = 0, 1, 2, 3
FIRST_HABIT, FIRST_TRAIT = 12, 16
HABITS = ("starts_with_capital", "ends_with_stop", "ends_with_word", "sentence_in_lower_case")
STYLE = ("words_per_post", "letters_per_word", *HABITS, *TRAITS[1:])

_WORDS = FIRST_TRAIT + TRAITS.index("word")
_LARGEST_COUNT = (1 << 2 * WEIGHT_BITS) - 1
_NO_DECAY = 1 << 32  # a decay of 1 in fixed point


@subroutine
def put_count(count: int, value: int, out: Entries, at: int) -> int:
    """Writes the entries of one count, which is in sixteenths, at `out[at:]`. Returns their end."""
    value = min(value, _LARGEST_COUNT)
    out[np.uint64(at)] = (2 * count) << WEIGHT_BITS | (value & WEIGHT_MASK)
    at += (value & WEIGHT_MASK) > 0
    out[np.uint64(at)] = (2 * count + 1) << WEIGHT_BITS | value >> WEIGHT_BITS
    return at + (value > WEIGHT_MASK)


@subroutine
def _add_counts(entries: Entries, counts: Integers) -> int:
    """Adds the counts at the start of sorted `entries` to `counts`. Returns the place of the first other entry."""
    at = 0
    while at < len(entries) and entries[at] >> WEIGHT_BITS < RESERVED:
        term = entries[at] >> WEIGHT_BITS
        counts[term >> 1] += (entries[at] & WEIGHT_MASK) << (WEIGHT_BITS * (term & 1))
        at += 1
    return at


@compiled
def _keep_heaviest(entries: Entries) -> int:
    """Moves the MAX_TERMS heaviest entries to the front, in order, and returns how many that is."""
    if len(entries) <= MAX_TERMS:
        return len(entries)
    tally = np.zeros(WEIGHT_MASK + 1, np.int64)
    for entry in entries:
        tally[entry & WEIGHT_MASK] += 1
    room, floor = MAX_TERMS, WEIGHT_MASK
    while tally[floor] <= room:
        room -= tally[floor]
        floor -= 1
    kept = credit = 0  # the credit spreads the room that is left evenly over the terms that tie at the floor
    for entry in entries:
        weight = entry & WEIGHT_MASK
        credit += room * (weight == floor)
        if weight > floor or credit >= tally[floor]:
            credit -= tally[floor] * (weight == floor)
            entries[kept] = entry
            kept += 1
    return kept


@subroutine
def _put_counts(counts: Integers, out: Entries) -> int:
    at = wide(0)
    for count in range(COUNTS):
        if counts[count]:
            at = put_count(count, counts[count], out, at)
    return at


@subroutine
def _put_distinct(entries: Entries, out: Entries) -> int:
    """Adds up the sorted entries of each term. Returns how many terms have any weight."""
    at, last, weight = wide(0), -1, 0
    for entry in entries:  # without a branch, which would often be mispredicted
        term = wide(entry >> WEIGHT_BITS)
        at += (term != last) & (weight > 0)
        weight = (weight & -wide(term == last)) + (entry & WEIGHT_MASK)
        out[np.uint64(at)], last = term << WEIGHT_BITS | min(weight, WEIGHT_MASK), term
    return at + (weight > 0)


@subroutine
def _decayed(weight: int, place: int, share: int, seed: int) -> int:
    """Rounds up or down by a hash, so that a decay too small to move one weight still holds on average."""
    noise = (place + seed) * 0x9E3779B1 & 0xFFFFFFFF
    noise = (noise ^ noise >> 15) * 0x2C1B3C6D & 0xFFFFFFFF
    return (weight * share + noise) >> 32


@subroutine
def _decay(counts: Integers, entries: Entries, decay: float, out: Entries) -> int:
    """Decays a bag's counts in place, and its other entries into `out`. Returns how many of those are left."""
    share = int(decay * _NO_DECAY)
    # Without a count of the decays, a bag that one decay left unchanged would stay so for ever.
    decays = counts[_DECAYS] + 1
    seed = (decays * 0x632BE5AB + counts[TOKENS] * 0x2545F491 + len(entries)) & 0xFFFFFFF
    for count in range(COUNTS):
        counts[count] = _decayed(counts[count], count, share, seed)
    counts[_DECAYS] = decays & WEIGHT_MASK if counts[POSTS] else 0
    kept = 0
    for entry in entries:
        weight = _decayed(wide(entry & WEIGHT_MASK), wide(entry >> WEIGHT_BITS), share, seed)
        out[np.uint64(kept)] = entry & ~WEIGHT_MASK | weight
        kept += weight > 0
    return kept


@subroutine
def _put_sum(old: Entries, new: Entries, out: Entries) -> int:
    """Adds two bags' entries, and returns how many that makes. It is quickest when the new ones are the fewer."""
    taken = at = wide(0)
    for entry in new:
        limit, copied = entry | WEIGHT_MASK, LANES
        while copied == LANES and taken + LANES <= len(old):  # no processor predicts how many come first
            copied = copy_up_to(old, taken, out, at, limit)
            taken, at = taken + copied, at + copied
        while copied == LANES and taken < len(old) and old[np.uint64(taken)] <= limit:
            out[np.uint64(at)] = old[np.uint64(taken)]
            taken, at = taken + 1, at + 1
        last = old[np.uint64(taken - 1)] if taken else 0
        is_held = wide(last | WEIGHT_MASK == limit)
        out[np.uint64(at - is_held)] = min(entry + (last & WEIGHT_MASK & -is_held), limit)
        at += 1 - is_held
    for place in range(taken, len(old)):
        out[np.uint64(at + place - taken)] = old[np.uint64(place)]
    return at + len(old) - taken


@compiled
def _collect_all(entries: Entries, starts: Integers, ends: Integers, out: Entries, sizes: Integers) -> None:
    counts, at = np.empty(COUNTS, np.int64), 0
    for group in range(len(sizes)):
        own, counts[:] = entries[starts[group] : ends[group]], 0
        terms = own[_add_counts(own, counts) :]
        first = at + _put_counts(counts, out[at:])
        end = first + _keep_heaviest(out[first : first + _put_distinct(terms, out[first:])])
        sizes[group], at = end - at, end


@compiled
def _merge_all(bags: Any, blocks: Any, decays: NDArray[np.float64], out: Entries, sizes: Integers) -> None:
    """`bags` and `blocks` are each the three arrays of a Ragged."""
    counts, decayed, at = np.empty(COUNTS, np.int64), np.empty(len(out), np.uint32), 0
    for user in range(len(sizes)):
        bag, block = bags[0][bags[1][user] : bags[2][user]], blocks[0][blocks[1][user] : blocks[2][user]]
        counts[:] = 0
        old = bag[_add_counts(bag, counts) :]
        decay = min(decays[user], MEMORY_TOKENS * ONE / max(counts[TOKENS], 1) if len(block) else 1.0)
        if decay < 1:
            old = decayed[: _decay(counts, old, decay, decayed)]
        new = block[_add_counts(block, counts) :]
        first = at + _put_counts(counts, out[at:])
        end = first + _keep_heaviest(out[first : first + _put_sum(old, new, out[first:])])
        sizes[user], at = end - at, end


def _room(entries: int, bags: int) -> tuple[Entries, Integers]:
    """Arrays for the bags that so many entries can make, and for their sizes."""
    return np.empty(entries + bags * RESERVED, np.uint32), np.empty(bags, np.int64)


def collect(groups: Sequence[bytes]) -> Ragged:
    """A bag for each group of entries, which may be in any order. The rows of a Ragged are sorted in place."""
    rows = Ragged.of(groups)
    rows.sort()
    out, sizes = _room(rows.sizes.sum(), len(rows))
    _collect_all(*rows.arrays, out, sizes)
    return Ragged.of_sizes(out, sizes)


def merge_many(bags: Sequence[bytes], blocks: Sequence[bytes], decays: ArrayLike) -> Ragged:
    """For each user: their decay times their bag, plus their block, which is a bag too.

    A result keeps the MAX_TERMS heaviest terms. Before anything is added to a bag of over MEMORY_TOKENS tokens, it is
    decayed to that size, so that a busy author's bag follows their recent posts.
    """
    old, new, factors = Ragged.of(bags), Ragged.of(blocks), np.array(decays, np.float64)
    if not len(old) == len(new) == len(factors):
        raise ValueError("give one block and one decay for each bag")
    out, sizes = _room(old.sizes.sum() + new.sizes.sum(), len(old))
    _merge_all(old.arrays, new.arrays, factors, out, sizes)
    return Ragged.of_sizes(out, sizes)


def merge(bag: bytes, additions: Sequence[bytes], decay: float = 1.0) -> bytes:
    """`merge_many` for one user, with additions that are any entries in any order."""
    return merge_many([bag], collect([b"".join(additions)]), [decay])[0]


@compiled
def _count_all(entries: Entries, starts: Integers, ends: Integers, table: NDArray[np.float32]) -> None:
    counts = np.empty(COUNTS, np.int64)
    for row in range(len(table)):
        counts[:] = 0
        _add_counts(entries[starts[row] : ends[row]], counts)
        for count in range(COUNTS):
            table[row, count] = np.float32(counts[count]) / np.float32(ONE)


class Counts:
    """The counts of many bags at once, after decay. Each attribute has one item a bag."""

    def __init__(self, bags: Sequence[bytes]) -> None:
        heads = bags if isinstance(bags, Ragged) else Ragged.of([bag[: 4 * RESERVED] for bag in bags])
        self._table = np.empty((len(bags), COUNTS), np.float32)
        _count_all(*heads.arrays, self._table)

    @property
    def posts(self) -> NDArray[np.float32]:
        return self._table[:, POSTS]

    @property
    def words(self) -> NDArray[np.float32]:
        return self._table[:, _WORDS]

    @property
    def language(self) -> list[str | None]:
        """The code of the language of most of the posts, or None where nothing points to one."""
        return language_votes.winners(self._table)

    def of(self, places: Sequence[int] | Integers) -> "Counts":
        """Those of some of the bags."""
        some = object.__new__(Counts)
        some._table = self._table[places]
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


def words(bag: bytes) -> float:
    return float(Counts([bag]).words[0])


def language(bag: bytes) -> str | None:
    return Counts([bag]).language[0]
