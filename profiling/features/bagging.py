"""The loop from the rows of posts' tokens to their entries (see `bags`), fingerprints and numbers of words."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import inner, subroutine, wide
from agewatch.profiling.features import bags, language_votes
from agewatch.profiling.features.bags import ONE, WEIGHT_BITS, WEIGHT_MASK, Entries, put_count
from agewatch.profiling.features.rows import MAX_WORDS, Rows
from agewatch.profiling.features.terms import PAIRS, RESERVED, SHAPES
from agewatch.profiling.features.traits import BIT
from agewatch.profiling.intrinsics import add_bits, lowest_bit, prefetch, wrapped
from agewatch.profiling.text.table import Integers, Numbers

_FIRST_PAIR, _PAIRS = PAIRS.start, len(PAIRS)
_MIXER = 0x2545F4914F6CDD1D
_EDGE = 1  # stands for the start or the end of a post in a pair
_AHEAD = 24  # tokens
_TRAIT_BITS = 64
_WORD, _FULL_STOP = BIT["word"], BIT["full_stop"]
_CAPITAL = BIT["capitalised"] | BIT["upper_case"]
_STOP = BIT["full_stop"] | BIT["exclamation"] | BIT["question"]
_STARTS_WITH_CAPITAL, _ENDS_WITH_STOP, _ENDS_WITH_WORD, _SENTENCE_IN_LOWER_CASE = range(
    bags.FIRST_HABIT, bags.FIRST_TRAIT
)


class Tallies(NamedTuple):
    """Room for one post's counts, which is all zeros between posts. No post has more tokens than two bytes count."""

    traits: NDArray[np.uint16]
    shapes: NDArray[np.uint16]
    shapes_met: Numbers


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
def _put_post(
    rows: Rows, places: Numbers, start: int, end: int, tallies: Tallies, out: Entries, at: int
) -> tuple[int, int, int]:
    """Writes the entries of the tokens from `start` to `end`. Returns their end, a fingerprint and the words."""
    last = wide(_EDGE)
    shapes = traits = before = mixed = letters = lower_case = wide(0)
    for i in range(start, end):
        ahead = places[np.uint64(min(i + _AHEAD, len(places) - 1))]
        prefetch(rows, ahead)
        prefetch(rows, ahead + 1)  # a row may end in the next line of the cache
        row = rows[places[np.uint64(i)]]
        at, last = _put_words(row, last, out, at)
        tallies.shapes_met[np.uint64(shapes)] = row.shape
        shapes += tallies.shapes[row.shape] == 0
        tallies.shapes[row.shape] += 1
        add_bits(tallies.traits, row.traits)
        mixed = wrapped(mixed ^ (mixed >> 29) ^ row.digest, wide(_MIXER)) if row.digest else mixed
        lower_case += (before & _STOP != 0) & (row.traits & (_WORD | _CAPITAL) == _WORD)
        traits, before, letters = traits | row.traits, row.traits, letters + row.letters
    words = wide(tallies.traits[lowest_bit(wide(_WORD))])
    at = _put_tallies(tallies, shapes, traits, out, _put(_pair(last, wide(_EDGE)), out, at))
    for count, value in (
        (wide(bags.POSTS), wide(1)),
        (wide(bags.TOKENS), end - start),
        (wide(bags.LETTERS), letters),
        (wide(_STARTS_WITH_CAPITAL), wide(rows[places[start]].traits & _CAPITAL != 0)),
        (wide(_ENDS_WITH_STOP), wide(before & _FULL_STOP != 0)),
        (wide(_ENDS_WITH_WORD), wide(before & _WORD != 0)),
        (wide(_SENTENCE_IN_LOWER_CASE), lower_case),
    ):
        at = put_count(count, ONE * value, out, at)
    return at, (mixed >> 32) & 0xFFFFFFFF, words


@subroutine
def _put_words(row: Any, last: int, out: Entries, at: int) -> tuple[int, int]:
    """Writes a token's spelling, its standard words, and the pair that each makes with the `last` word before it."""
    at = _put(wide(row.typed), out, at) - (row.typed == 0)
    for word in range(MAX_WORDS):
        term = wide(row.words[word])
        if not term:
            break
        at, last = _put(_pair(last, term), out, _put(term, out, at)), term
    return at, last


@subroutine
def _put_tallies(tallies: Tallies, shapes: int, traits: int, out: Entries, at: int) -> int:
    """Writes and clears the tallies of so many `shapes`, and of the `traits` whose bits are set."""
    for shape in tallies.shapes_met[:shapes]:
        out[np.uint64(at)] = shape << WEIGHT_BITS | min(ONE * tallies.shapes[shape], WEIGHT_MASK)
        at, tallies.shapes[shape] = at + 1, 0
    while traits:
        trait = lowest_bit(traits)
        at = put_count(bags.FIRST_TRAIT + trait, ONE * tallies.traits[np.uint64(trait)], out, at)
        traits &= traits - 1
    for trait in range(_TRAIT_BITS):
        tallies.traits[trait] = 0
    return at


@inner
def _put_posts(
    rows: Rows, places: Numbers, ends: Integers, langs: Integers, votes: Integers, tallies: Tallies, out: Bagged
) -> None:
    start = at = wide(0)
    for post in range(len(ends)):
        end = ends[post]
        if end > start:
            at, out.fingerprints[post], out.words[post] = _put_post(rows, places, start, end, tallies, out.entries, at)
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
    tallies = Tallies(
        np.zeros(_TRAIT_BITS, np.uint16), np.zeros(SHAPES.stop, np.uint16), np.empty(SHAPES.stop, np.uint32)
    )
    _put_posts(rows, places, ends, langs, votes, tallies, out)
    out.entries.resize(out.ends[-1], refcheck=False)  # frees the rest, and copies nothing
    return out
