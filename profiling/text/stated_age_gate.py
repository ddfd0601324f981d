"""A cheap test of whether a post can hold a stated age or a contact cue at all.

Under [gate], each language lists pairs: a set of opening words, a set of closing words, and how many tokens later the
closing word may come. A token's marks name the pairs that it opens in their low `CLOSES` bits, and those that it closes
in the bits above, so that the test can run on arrays.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache

from agewatch.profiling.text.lexicons import LANGUAGES
from agewatch.profiling.text.phrase_lines import atoms, chosen, folded
from agewatch.profiling.text.phrases import Phrasebook, parsed, phrasebook
from agewatch.profiling.text.tokens import Token

REACH = 4  # the most tokens from an opening word to its closing word; `features/bagging.py` holds as many
CLOSES = 31  # marks then fit a signed 64-bit integer; with more pairs, some share a bit
AGES = range(6, 96)  # what somebody who writes posts could seriously claim

_LONGEST_WORD = 20
# Handles, hashtags, times, decades, dates and links.
_NO_WORD = re.compile(r"[@#]\w|\d+(?:[ap]m|'?s)$|\d{5}|\d+[a-z]+\d|[\w.:]{4,}/")
_PIECES = re.compile(r"[a-z]+|\d+(?:[.,:]\d+)*|[/'&]").findall
_SMALL_NUMBER = re.compile(r"\d(?:º|[a-z])").search
_NUMBERS = {
    "#": [*map(str, AGES), *(f"{tens}0+" for tens in range(2, 10))],
    "#º": [f"{number}º" for number in range(1, AGES.stop)],
    "####": [*map(str, range(1925, 2100)), "1000+", *(f"{year % 100:02}" for year in range(96, 110))],
}


class Gate:
    """`within[d]` has the bits of the pairs that may lie `d` tokens apart; `ages` and `cues` those of each topic."""

    def __init__(self) -> None:
        self.within, self.ages, self.cues = [0] * (REACH + 1), 0, 0
        self.bits: dict[tuple[Phrasebook, str], int] = defaultdict(int)
        self.of_book: dict[Phrasebook, int] = defaultdict(int)
        self.words: dict[Phrasebook, dict[str, int]] = {phrasebook(lang): {} for lang in LANGUAGES}
        pairs = [
            (book, name, pair) for book in self.words for name, group in book.tables["gate"].items() for pair in group
        ]
        for place, (book, name, (opening, closing, reach)) in enumerate(pairs):
            bit = 1 << place % CLOSES
            self.bits[book, name] |= bit
            self.of_book[book] |= bit
            if any(name in rule["gate"] for rule in book.tables["statements"].values()):
                self.ages |= bit
            else:
                self.cues |= bit
            for distance in range(reach + 1):
                self.within[distance] |= bit
            for source, mark in ((opening, bit), (closing, bit << CLOSES)):
                for word in book.words_of(parsed(source)):
                    for each in _NUMBERS.get(word, [word]):
                        self.words[book][each] = self.words[book].get(each, 0) | mark
        self.known = frozenset(word for book, words in self.words.items() for word in (*words, *book.spellings))


gate = cache(Gate)


def marks(typed: str, standard: str) -> int:
    """The marks of one token, from its text as typed and its standard form. Every post is read in all languages."""
    tables, lower = gate(), typed.lower()
    if len(lower) > _LONGEST_WORD or _NO_WORD.match(lower):
        return 0
    found = 0
    for book, words in tables.words.items():
        word = chosen(book, typed, standard)
        parts = atoms(book, word)
        if len(parts) < 2 or all(part in book.vocabulary for part in parts if part.isalpha()):  # "12yo", not "12kb"
            for each in (word, *parts):
                found |= words.get(each, 0)
    return found


def is_foreign(letter: str) -> bool:
    """Whether a character is in no phrase, even once folded. A token that holds one is not worth marking."""
    return not (folded(letter).isascii() or folded(letter) in "º¿¡")


def marks_of(typed: Sequence[str], standards: Sequence[str]) -> list[int]:
    """`marks` for many tokens. Nearly all unchanged ones can be seen to have none once they are folded together."""
    known, words = gate().known, folded("\n".join(typed)).split("\n")[: len(typed)]
    return [
        marks(text, standard)
        if standard != (lower := text.lower())
        or lower in known
        or not known.isdisjoint(_PIECES(word))
        or _SMALL_NUMBER(word)
        else 0
        for text, standard, word in zip(typed, standards, words, strict=True)
    ]


_cached_marks = lru_cache(maxsize=1 << 15)(marks)


def worth_reading(marked: Sequence[int]) -> int:
    """The test, for one post's marks in order: the bits of the pairs that are there."""
    pairs, within = 0, gate().within
    for at, mark in enumerate(marked):
        if closes := mark >> CLOSES:
            for distance in range(min(at, REACH) + 1):
                pairs |= closes & marked[at - distance] & within[distance]
    return pairs


def pairs_in(tokens: Sequence[Token], standards: Sequence[str]) -> int:
    """What `worth_reading` gives for a post."""
    words = zip((token.text for token in tokens), standards, strict=True)
    return worth_reading([_cached_marks(*word) if len(word[0]) <= _LONGEST_WORD else 0 for word in words])


@lru_cache(maxsize=1 << 10)
def groups_of(book: Phrasebook, pairs: int) -> frozenset[str]:
    """The book's groups among these pairs. A phrase is looked for only beside its own, so gating changes no result."""
    return frozenset(name for (owner, name), bits in gate().bits.items() if owner is book and pairs & bits)
