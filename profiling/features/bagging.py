"""The loop from the rows of posts' tokens to their entries (see `bags`), fingerprints and numbers of words."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import inner, lowest_bit, prefetch, subroutine, wide, wrapped
from agewatch.profiling.features import bags, language_votes
from agewatch.profiling.features.bags import ONE, WEIGHT_BITS, Entries, put_count
from agewatch.profiling.features.rows import MAX_WORDS, Rows
from agewatch.profiling.features.terms import PAIRS, RESERVED, SHAPES
from agewatch.profiling.features.traits import BIT
from agewatch.profiling.text.table import Integers, Numbers

_FIRST_PAIR, _PAIRS = PAIRS.start, len(PAIRS)
_MIXER = 0x2545F4914F6CDD1D
_EDGE = 1  # stands for the start or the end of a post in a pair
_AHEAD = 24  # tokens
_WORD, _FULL_STOP = BIT["word"], BIT["full_stop"]
_CAPITAL = BIT["capitalised"] | BIT["upper_case"]
_STOP = BIT["full_stop"] | BIT["exclamation"] | BIT["question"]
_STARTS_WITH_CAPITAL, _ENDS_WITH_STOP, _ENDS_WITH_WORD, _SENTENCE_IN_LOWER_CASE = range(
    bags.FIRST_HABIT, bags.FIRST_TRAIT
)
# A tally is a byte, so it is good for this many tokens. Traits are tallied eight to a word.
_TALLY_TOKENS, _LOW_BITS = 255, 0x0101010101010101


class Tallies(NamedTuple):
    shapes: NDArray[np.uint8]
    traits: Integers


class Bagged(NamedTuple):
    entries: Entries
    ends: Integers
    fingerprints: Numbers
    words: Integers


@subroutine
def _put(term: int, out: Entries, at: int) -> int:
    out[np.uint64(at)] = term << WEIGHT_BITS | ONE
    return at + 1


@subroutine
def _pair(first: int, second: int) -> int:
    mixed = (wrapped(first << 20 | second, wide(_MIXER)) >> 32) & 0xFFFFFFFF
    return _FIRST_PAIR + (mixed * _PAIRS >> 32)


@subroutine
def _put_terms(rows: Rows, places: Numbers, start: int, end: int, out: Entries, at: int) -> int:
    """Writes each token's spelling and standard words, and each pair of neighbouring words."""
    last = wide(_EDGE)
    for i in range(start, end):
        ahead = places[np.uint64(min(i + _AHEAD, len(places) - 1))]
        prefetch(rows, ahead)
        prefetch(rows, ahead + 1)  # a row may end in the next line of the cache
        row = rows[places[np.uint64(i)]]
        at = _put(wide(row.typed), out, at) - (row.typed == 0)
        for word in range(MAX_WORDS):
            term = wide(row.words[word])
            if not term:
                break
            at, last = _put(_pair(last, term), out, _put(term, out, at)), term
    return _put(_pair(last, wide(_EDGE)), out, at)


@subroutine
def _put_shapes(rows: Rows, places: Numbers, tallies: NDArray[np.uint8], out: Entries, at: int) -> int:
    """Writes how many of at most _TALLY_TOKENS tokens have each shape. `tallies` start and end as zeros."""
    first = at
    for place in places:
        shape = rows[place].shape
        out[np.uint64(at)] = shape
        at += tallies[shape] == 0
        tallies[shape] += 1
    for i in range(np.uint64(first), np.uint64(at)):
        shape = out[i]
        out[i], tallies[shape] = shape << WEIGHT_BITS | ONE * tallies[shape], 0
    return at


@subroutine
def _put_traits(rows: Rows, places: Numbers, tallies: Integers, out: Entries, at: int) -> int:
    """Writes how many of at most _TALLY_TOKENS tokens have each trait. Byte b of tally t counts trait 8b + t."""
    present = 0
    tallies[:8] = 0
    for place in places:
        traits = rows[place].traits
        present |= traits
        for tally in range(8):
            tallies[tally] += traits >> tally & _LOW_BITS
    while present:
        trait = lowest_bit(present)
        at = put_count(bags.FIRST_TRAIT + trait, ONE * (tallies[np.uint64(trait & 7)] >> (trait & 56) & 255), out, at)
        present &= present - 1
    return at


@subroutine
def _put_counts(rows: Rows, places: Numbers, out: Entries, at: int) -> tuple[int, int, int]:
    """Writes a post's other counts. Returns their end, its fingerprint and its number of words."""
    mixed = words = letters = lower_case = before = 0
    for place in places:
        row = rows[place]
        if row.digest:
            mixed = wrapped(mixed ^ (mixed >> 29) ^ row.digest, wide(_MIXER))
        words += row.traits & _WORD != 0
        letters += row.letters
        lower_case += (before & _STOP != 0) & (row.traits & (_WORD | _CAPITAL) == _WORD)
        before = row.traits
    for count, value in (
        (wide(bags.POSTS), wide(1)),
        (wide(bags.TOKENS), len(places)),
        (wide(bags.LETTERS), letters),
        (wide(_STARTS_WITH_CAPITAL), wide(rows[places[0]].traits & _CAPITAL != 0)),
        (wide(_ENDS_WITH_STOP), wide(before & _FULL_STOP != 0)),
        (wide(_ENDS_WITH_WORD), wide(before & _WORD != 0)),
        (wide(_SENTENCE_IN_LOWER_CASE), lower_case),
    ):
        at = put_count(count, ONE * value, out, at)
    return at, (mixed >> 32) & 0xFFFFFFFF, words


@inner
def _put_posts(
    rows: Rows, places: Numbers, ends: Integers, langs: Integers, votes: Integers, tallies: Tallies, out: Bagged
) -> None:
    start = at = wide(0)
    for post in range(len(ends)):
        end = ends[post]
        if end > start:
            at = _put_terms(rows, places, start, end, out.entries, at)
            for first in range(start, end, _TALLY_TOKENS):
                some = places[first : min(first + _TALLY_TOKENS, end)]
                at = _put_shapes(rows, some, tallies.shapes, out.entries, at)
                at = _put_traits(rows, some, tallies.traits, out.entries, at)
            at, out.fingerprints[post], out.words[post] = _put_counts(rows, places[start:end], out.entries, at)
            for count in votes[langs[post]]:
                if count:
                    at = put_count(count, wide(ONE), out.entries, at)
        start, out.ends[post] = end, at


def bagged(rows: Rows, places: Numbers, ends: Integers, langs: Integers, codes: list[str | None]) -> Bagged:
    """`places` has each token's place in `rows`, `ends` where each post's stop, and `langs` its place in `codes`."""
    votes = np.array(list(map(language_votes.counts_of, codes)), np.int64)
    # A token has a shape, a spelling and traits, and each of its words makes a pair.
    room = (2 * MAX_WORDS + 3) * len(places) + RESERVED // 2 * len(ends)
    out = Bagged(np.empty(room, np.uint32), np.zeros_like(ends), np.zeros(len(ends), np.uint32), np.zeros_like(ends))
    _put_posts(rows, places, ends, langs, votes, Tallies(np.zeros(SHAPES.stop, np.uint8), np.empty(8, np.int64)), out)
    return out._replace(entries=out.entries[: out.ends[-1]])
