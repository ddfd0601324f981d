"""The loops from posts' token numbers to their fingerprints and bags."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import compiled, prefetch, wide, wrapped
from agewatch.profiling.features import bags
from agewatch.profiling.features.bags import COUNTS, ONE, WEIGHT_BITS, Entries, Integers, pack
from agewatch.profiling.features.rows import MAX_WORDS, Rows
from agewatch.profiling.features.terms import PAIRS
from agewatch.profiling.features.traits import BIT
from agewatch.profiling.features.vocabulary import SKIPPED, Vocabulary
from agewatch.profiling.text.stated_age_gate import CLOSES, gate

_FIRST_PAIR, _PAIRS = PAIRS.start, len(PAIRS)
_MIXER = 0x2545F4914F6CDD1D
_EDGE = 1  # stands for the start or the end of a post in a pair
_AHEAD = 48  # tokens
_ENTRIES_A_TOKEN = 2 * MAX_WORDS + 3
_WORD = BIT["word"]
_CAPITAL = BIT["capitalised"] | BIT["upper_case"]
_STOP = BIT["full_stop"] | BIT["exclamation"] | BIT["question"]
_FULL_STOP = BIT["full_stop"]
_STARTS_WITH_CAPITAL, _ENDS_WITH_STOP, _ENDS_WITH_WORD, _SENTENCE_IN_LOWER_CASE = range(
    bags.FIRST_HABIT, bags.FIRST_TRAIT
)
_LOW_BITS = 0x0101010101010101  # of each byte
# NumPy sorts several groups' terms in one call: above a term's bits is where its group starts in that stretch.
_TERM_BITS, _STRETCH = 32 - WEIGHT_BITS, 1 << WEIGHT_BITS


class Survey(NamedTuple):
    fingerprints: Integers
    pairs: Integers  # what `stated_age_gate.worth_reading` gives for each post
    places: Integers  # of the tokens that close a pair
    closed: Integers  # the pairs that each of those closes


@compiled
def _survey(
    tokens: Entries,
    ends: Integers,
    langs: Integers,
    rows: Rows,
    within: Integers,
    closes: int,
    found: Integers,
    places: Integers,
) -> int:
    start, hits, last = 0, 0, len(tokens) - 1
    w0, w1, w2, w3, w4 = within[0], within[1], within[2], within[3], within[4]
    for post in range(len(ends)):
        own = rows[max(langs[post], 0)]
        mixed = pairs = m1 = m2 = m3 = m4 = 0  # the last are the marks of that many tokens earlier
        for i in range(start, ends[post] if langs[post] != SKIPPED else start):
            prefetch(own, tokens[np.uint64(min(i + _AHEAD, last))])
            row = own[tokens[np.uint64(i)]]
            if row.folded:
                mixed = wrapped(mixed ^ (mixed >> 29) ^ row.folded, wide(_MIXER))
            closed = (row.marks >> closes) & (row.marks & w0 | m1 & w1 | m2 & w2 | m3 & w3 | m4 & w4)
            pairs |= closed
            if closed:
                places[0, hits], places[1, hits] = i, closed
                hits += 1
            m1, m2, m3, m4 = row.marks, m1, m2, m3
        found[0, post], found[1, post] = (mixed >> 32) & 0xFFFFFFFF, pairs
        start = ends[post]
    return hits


def survey(vocabulary: Vocabulary, tokens: Entries, ends: Integers, langs: Integers) -> Survey:
    found, places = np.empty((2, len(ends)), np.int64), np.empty((2, len(tokens)), np.int64)
    hits = _survey(tokens, ends, langs, vocabulary.rows, np.array(gate().within), CLOSES, found, places)
    return Survey(found[0], found[1], places[0, :hits], places[1, :hits])


@compiled
def _pair(first: int, second: int) -> int:
    mixed = (wrapped(first << 20 | second, wide(_MIXER)) >> 32) & 0xFFFFFFFF
    return _FIRST_PAIR + (mixed * _PAIRS >> 32)


@compiled
def _list_terms(
    tokens: Entries,
    ends: Integers,
    langs: Integers,
    votes: NDArray[np.bool_],
    groups: Integers,
    rows: Rows,
    more: Entries,
    terms: Entries,
    table: NDArray[np.int32],
    stretches: Integers,
) -> int:
    """Lists each group's terms and fills its row of counts; returns the number of `stretches`' edges.

    `groups` turns from counts of posts into counts of terms.
    """
    tallies = np.zeros(8, np.int64)  # byte b of tally t counts trait 8b + t
    size = first = wide(0)
    edges = 1
    for group in range(len(groups)):
        if size - stretches[edges - 1] >= _STRETCH:
            stretches[edges], edges = size, edges + 1
        counts, own = table[group], (size - stretches[edges - 1]) << _TERM_BITS
        for post in range(first, groups[group]):
            start, end, lang = ends[post - 1] if post else 0, ends[post], langs[post]
            if lang == SKIPPED or start == end:
                continue
            known, last = rows[lang], wide(_EDGE)
            before = letters = lower_case = 0
            for block in range(start, end, 255):
                for i in range(block, min(block + 255, end)):
                    prefetch(known, tokens[np.uint64(min(i + _AHEAD, len(tokens) - 1))])
                    row = known[tokens[np.uint64(i)]]
                    word, further, traits = wide(row.word), wide(row.more), row.traits
                    terms[np.uint64(size)], terms[np.uint64(size + 1)] = own | row.outline, own | row.typed
                    size += 1 + (row.typed > 0)
                    while word:
                        terms[np.uint64(size)], terms[np.uint64(size + 1)] = own | word, own | _pair(last, word)
                        size += 2
                        last, word = word, wide(more[np.uint64(further)])
                        further += 1
                    letters += row.letters
                    lower_case += (before & _STOP != 0) & (traits & (_WORD | _CAPITAL) == _WORD)
                    for tally in range(8):
                        tallies[tally] += (traits >> tally) & _LOW_BITS
                    before = traits
                for byte in range(8):
                    for tally in range(8):
                        counts[bags.FIRST_TRAIT + 8 * byte + tally] += (tallies[tally] >> 8 * byte) & 255
                for tally in range(8):
                    tallies[tally] = 0
            terms[size] = own | _pair(last, wide(_EDGE))
            size += 1
            counts[bags.POSTS] += 1
            counts[bags.TOKENS] += end - start
            counts[bags.LETTERS] += letters
            counts[bags.FIRST_LANGUAGE + lang] += votes[post]
            counts[_STARTS_WITH_CAPITAL] += known[tokens[start]].traits & _CAPITAL != 0
            counts[_ENDS_WITH_STOP] += before & _FULL_STOP != 0
            counts[_ENDS_WITH_WORD] += before & _WORD != 0
            counts[_SENTENCE_IN_LOWER_CASE] += lower_case
        first, groups[group] = groups[group], size
    stretches[edges] = size
    return edges + 1


@compiled
def _pack_all(terms: Entries, groups: Integers, table: NDArray[np.int32], out: Entries) -> None:
    """Writes the bags, and turns `groups` from counts of terms into ends in `out`."""
    counts = np.empty(COUNTS, np.int64)
    at = first = wide(0)
    for i in range(groups[-1]):
        terms[i] = terms[i] << WEIGHT_BITS | ONE
    for group in range(len(groups)):
        for count in range(COUNTS):
            counts[count] = table[group, count] * ONE
        at = pack(counts, terms[first : groups[group]], out, at)
        first, groups[group] = groups[group], at


def bagged(
    vocabulary: Vocabulary, tokens: Entries, ends: Integers, langs: Integers, votes: NDArray[np.bool_], groups: Integers
) -> list[bytes]:
    """One bag for each run of posts that ends at one of `groups`. A post counts for its language where `votes`."""
    terms, table = np.empty(_ENTRIES_A_TOKEN * int(ends[-1]) + 1, np.uint32), np.zeros((len(groups), COUNTS), np.int32)
    stops, stretches = groups.copy(), np.zeros(len(groups) + 1, np.int64)
    edges = _list_terms(tokens, ends, langs, votes, stops, vocabulary.rows, vocabulary.more, terms, table, stretches)
    for start, stop in pairwise(stretches[:edges].tolist()):
        terms[start:stop].sort()
    out = np.empty(stops[-1] + 2 * table.size, np.uint32)
    _pack_all(terms, stops, table, out)
    packed = out[: stops[-1]].tobytes()
    return [packed[start:stop] for start, stop in pairwise([0, *(4 * stops).tolist()])]
