"""A cheap test of whether a post can hold a stated age or a contact cue at all.

Each token has marks: its low 16 bits name the pairs that it can open, and its high 16 bits those that it can close.
A post is worth reading when some token closes a pair opened by itself or by one of the `REACH` tokens before it.
The pairs are listed under [gate] in each language's phrases.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache

from agewatch.profiling.text.lexicons import LANGUAGES
from agewatch.profiling.text.phrase_lines import atoms, chosen
from agewatch.profiling.text.phrases import Phrasebook, phrasebook
from agewatch.profiling.text.tokens import Token

REACH = 4
CLOSES = 16
AGES = range(6, 96)  # what somebody who writes posts could seriously claim


@cache
def _table(book: Phrasebook) -> dict[str, int]:
    numbers = {
        "#": [f"{age}{spelled}" for age in AGES for spelled in ("", "+")],
        "#º": [f"{number}º" for number in range(1, AGES.stop)],
        "####": [*map(str, range(1925, 2100)), "1000+", *(f"0{digit}" for digit in range(10))],
    }
    table: dict[str, int] = defaultdict(int)
    for bit, pair in enumerate(book.tables["gate"].values()):
        for source, shift in zip(pair, (0, CLOSES), strict=True):
            for word in book.words_of(source):
                for each in numbers.get(word, [word]):
                    table[each] |= 1 << bit + shift
    return dict(table)


def _marks(book: Phrasebook, typed: str, standard: str) -> int:
    table, found = _table(book), 0
    for word in atoms(book, chosen(book, typed, standard)):
        found |= table.get(word, 0)
    return found


_cached_marks = lru_cache(maxsize=1 << 15)(_marks)


def marks(typed: str, standard: str, lang: str) -> int:
    """The marks of one token, from its text as typed and its standard form. Fits in 32 unsigned bits.

    They are the same for every `lang`, because a post is read with the phrases of all languages.
    """
    found = 0
    for each in LANGUAGES:
        found |= _marks(phrasebook(each), typed, standard)
    return found


def worth_reading(marked: Sequence[int]) -> int:
    """The rule, for one post's marks in order: the bits of the pairs that are there."""
    pairs = 0
    for at, mark in enumerate(marked):
        if closes := mark >> CLOSES:
            for earlier in marked[max(0, at - REACH) : at + 1]:
                pairs |= closes & earlier
    return pairs


def pairs_in(book: Phrasebook, tokens: Sequence[Token], standards: Sequence[str]) -> set[str]:
    """The names of one language's pairs in a post. A phrase is only looked for where its pair is."""
    marked = [_cached_marks(book, token.text, standard) for token, standard in zip(tokens, standards, strict=True)]
    pairs = worth_reading(marked)
    return {name for bit, name in enumerate(book.tables["gate"]) if pairs >> bit & 1}
