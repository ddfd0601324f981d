"""The loops from posts' token numbers to their fingerprints and bags."""

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import compiled, prefetch, wide, wrapped
from agewatch.profiling.features import bags
from agewatch.profiling.features.bags import COUNTS, ONE, TALLY_SIZE, WEIGHT_BITS, Entries, Integers, pack, sort_terms
from agewatch.profiling.features.rows import MAX_WORDS, Rows
from agewatch.profiling.features.terms import PAIRS
from agewatch.profiling.features.traits import BIT
from agewatch.profiling.features.vocabulary import SKIPPED, Vocabulary
from agewatch.profiling.text.stated_age_gate import CLOSES, gate

_FIRST_PAIR, _PAIRS = PAIRS.start, len(PAIRS)
_MIXER = 0x2545F4914F6CDD1D
_EDGE = 1  # stands for the start or the end of a post in a pair
_AHEAD = 24  # tokens
_ENTRIES_A_TOKEN = 2 * MAX_WORDS + 3
_WORD = BIT["word"]
_CAPITAL = BIT["capitalised"] | BIT["upper_case"]
_STOP = BIT["full_stop"] | BIT["exclamation"] | BIT["question"]
_FULL_STOP = BIT["full_stop"]
_STARTS_WITH_CAPITAL, _ENDS_WITH_STOP, _ENDS_WITH_WORD, _SENTENCE_IN_LOWER_CASE = range(
    bags.FIRST_HABIT, bags.FIRST_TRAIT
)


@compiled
def _survey(
    tokens: Entries, ends: Integers, langs: Integers, rows: Rows, within: Integers, closes: int, found: Integers
) -> None:
    start = 0
    for post in range(len(ends)):
        lang, mixed, pairs = langs[post], 0, 0
        for i in range(start, ends[post] if lang != SKIPPED else start):
            prefetch(rows[lang], tokens[min(i + _AHEAD, len(tokens) - 1)])
            row = rows[lang, tokens[i]]
            if row.folded:
                mixed = wrapped(mixed ^ (mixed >> 29) ^ row.folded, wide(_MIXER))
            if row.marks >> closes:
                for earlier in range(max(start, i + 1 - len(within)), i + 1):
                    pairs |= (row.marks >> closes) & rows[lang, tokens[earlier]].marks & within[i - earlier]
        found[0, post], found[1, post] = (mixed >> 32) & 0xFFFFFFFF, pairs
        start = ends[post]


def survey(vocabulary: Vocabulary, tokens: Entries, ends: Integers, langs: Integers) -> tuple[Integers, Integers]:
    """Each post's fingerprint, and what `stated_age_gate.worth_reading` gives for it."""
    found = np.empty((2, len(ends)), np.int64)
    _survey(tokens, ends, langs, vocabulary.rows, np.array(gate().within), CLOSES, found)
    return found[0], found[1]


@compiled
def _pair(first: int, second: int) -> int:
    mixed = (wrapped(first << 20 | second, wide(_MIXER)) >> 32) & 0xFFFFFFFF
    return (_FIRST_PAIR + (mixed * _PAIRS >> 32)) << WEIGHT_BITS | ONE


@compiled
def _fill(
    tokens: Entries,
    ends: Integers,
    langs: Integers,
    votes: NDArray[np.bool_],
    groups: Integers,
    rows: Rows,
    more: Entries,
    space: Entries,
    numbers: Integers,
    out: Entries,
) -> None:
    """Writes one bag for each group of posts, and turns `groups` from counts of posts into ends in `out`."""
    counts, tally = numbers[:COUNTS], numbers[COUNTS:]
    entries, ordered = space[: len(space) // 2], space[len(space) // 2 :]
    at = first = wide(0)
    for group in range(len(groups)):
        size = wide(0)
        for count in range(COUNTS):
            counts[count] = 0
        for post in range(first, groups[group]):
            start, end, lang = ends[post - 1] if post else 0, ends[post], langs[post]
            if lang == SKIPPED or start == end:
                continue
            last, before = wide(_EDGE), 0
            for i in range(start, end):
                row = rows[np.uint32(lang), tokens[np.uint32(i)]]
                word, further, traits = wide(row.word), wide(row.more), row.traits
                entries[np.uint32(size)] = row.outline << WEIGHT_BITS | ONE
                entries[np.uint32(size + 1)] = row.typed << WEIGHT_BITS | ONE
                size += 1 + (row.typed > 0)
                while word:
                    entries[np.uint32(size)] = word << WEIGHT_BITS | ONE
                    entries[np.uint32(size + 1)] = _pair(last, word)
                    size += 2
                    last, word = word, wide(more[np.uint32(further)])
                    further += 1
                counts[bags.LETTERS] += row.letters
                counts[_SENTENCE_IN_LOWER_CASE] += (before & _STOP != 0) & (traits & (_WORD | _CAPITAL) == _WORD)
                for bit in range(64):
                    counts[bags.FIRST_TRAIT + bit] += (traits >> bit) & 1
                before = traits
            entries[size] = _pair(last, wide(_EDGE))
            size += 1
            counts[bags.POSTS] += 1
            counts[bags.TOKENS] += end - start
            counts[bags.FIRST_LANGUAGE + lang] += votes[post]
            counts[_STARTS_WITH_CAPITAL] += rows[lang, tokens[start]].traits & _CAPITAL != 0
            counts[_ENDS_WITH_STOP] += before & _FULL_STOP != 0
            counts[_ENDS_WITH_WORD] += before & _WORD != 0
        for count in range(COUNTS):
            counts[count] *= ONE
        sort_terms(entries, size, ordered, tally)
        at = pack(counts, ordered, size, out, at, tally)
        first, groups[group] = groups[group], at


def bagged(
    vocabulary: Vocabulary, tokens: Entries, ends: Integers, langs: Integers, votes: NDArray[np.bool_], groups: Integers
) -> list[bytes]:
    """One bag for each run of posts that ends at one of `groups`. A post counts for its language where `votes`."""
    most = _ENTRIES_A_TOKEN * int(ends[-1]) + bags.RESERVED
    space, out = np.empty(2 * most, np.uint32), np.empty(most + 2 * COUNTS * len(groups), np.uint32)
    stops, numbers = groups.copy(), np.empty(COUNTS + TALLY_SIZE, np.int64)
    _fill(tokens, ends, langs, votes, stops, vocabulary.rows, vocabulary.more, space, numbers, out)
    packed, edges = out[: stops[-1]].tobytes(), (4 * stops).tolist()
    return [packed[start:stop] for start, stop in zip([0, *edges], edges, strict=False)]
