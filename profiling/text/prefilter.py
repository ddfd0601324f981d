"""Tells which loose lines (see `loose_lines`) may hold one of a book's phrases.

It seeks a looser form of each phrase: with no sign but pauses, with all pauses alike, with no look-ahead but the last,
with any word for a word's ending, and with numbers in several parts. So it passes some lines that hold no phrase.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from agewatch.profiling.text.loose_lines import PAUSE
from agewatch.profiling.text.phrase_compiler import Compiler
from agewatch.profiling.text.phrase_grammar import (
    EDGES,
    LOOK_AHEADS,
    PAUSES,
    Choice,
    Group,
    Phrase,
    is_number,
    is_sign,
    number_range,
    parsed,
)
from agewatch.profiling.text.phrase_matcher import PatternSet, Symbols
from agewatch.profiling.text.phrases import Phrasebook
from agewatch.profiling.text.table import Integers

Words = frozenset[str]

_LONG_WORD = 4  # letters
_JOINERS = ("y", "e")  # between the tens and the units of a spelled number


class Prefilter:
    """For the phrases of the patterns that have these `names`.

    `anchors` marks some symbols, of which every phrase holds one. Most tokens are near none of them.
    """

    def __init__(self, book: Phrasebook, names: Sequence[str]) -> None:
        loose = _loose_book(book)
        phrases = [loose.whole(phrase) for _, phrase in book.phrases(names)]
        rarest = [loose.rarest(phrase) or (0, Words()) for phrase in phrases]
        cuts = [(phrase, _pivot(phrase, at)) for phrase, (at, _) in zip(phrases, rarest, strict=True)]
        self._phrases = PatternSet(  # each is sought both ways from its pivot
            loose.forward.program([(phrase[at:],) for phrase, at in cuts]),
            loose.backward.program([(phrase[:at],) for phrase, at in cuts]),
        )
        symbols = 0
        for word in Words().union(*(words or ("*", PAUSE) for _, words in rarest)):
            symbols |= book.matched(word)
        self.anchors = np.array([symbols >> symbol & 1 for symbol in range(book.size)], np.bool_)

    def passing(self, lines: Symbols, ends: Integers) -> Integers:
        """The places of the loose lines that may hold a phrase, some more than once. The lines stop at `ends`."""
        return self._phrases.matches(lines, ends)[:, 0]


class _LooseBook:
    """The looser form of a book's patterns. A number, such as "#6-12", is the name of the ways to write it."""

    def __init__(self, book: Phrasebook) -> None:
        joiners = " | ".join(word for word in _JOINERS if word in book.vocabulary)
        self._named = cache(
            lambda name: parsed(_ways(name, joiners)) if is_number(name) else self._choice(book.named(name))
        )
        self._named_anchors = cache(lambda name: self._anchors(self._named(name)))
        self.forward = Compiler(self._named, book.matched, book.size)
        self.backward = Compiler(self._named, book.matched, book.size, backward=True)

    def whole(self, phrase: Phrase) -> Phrase:
        """The looser form of a phrase, with what must follow it as its last part."""
        while isinstance(last := phrase[-1], Group) and last.opener == "!(":
            phrase = phrase[:-1]
        if isinstance(last, Group) and last.opener == "&(":
            phrase = (*phrase[:-1], last._replace(opener="("))
        return tuple(self._parts(phrase))

    def _choice(self, choice: Choice) -> Choice:
        return tuple([tuple(self._parts(phrase)) for phrase in choice])

    def _parts(self, phrase: Phrase) -> Iterator[str | Group]:
        for part in phrase:
            if isinstance(part, str):
                yield from _loose_word(part)
            elif part.opener not in LOOK_AHEADS:
                yield part if part.name else Group(part.opener, self._choice(part.choice), part.most)

    def rarest(self, phrase: Phrase) -> tuple[int, Words] | None:
        """The place of a loose phrase's value, number or longest words, and words of which that part holds one."""
        values = [at for at, part in enumerate(phrase) if isinstance(part, Group) and part.opener == "{"]
        choices = [(at, words) for at in values or range(len(phrase)) if (words := self._part_anchors(phrase[at]))]
        return max(choices, key=lambda choice: _rarity(choice[1]), default=None)

    def _part_anchors(self, part: str | Group) -> Words | None:
        if isinstance(part, str):
            return Words([part]) if is_number(part) or part.isalpha() else None
        if part.opener == "[":
            return None
        return self._named_anchors(part.name) if part.name else self._anchors(part.choice)

    def _anchors(self, choice: Choice) -> Words | None:
        found: set[str] = set()
        for phrase in choice:
            if not (rarest := self.rarest(phrase)):
                return None
            found |= rarest[1]
        return Words(found)


prefilter = cache(Prefilter)
_loose_book = cache(_LooseBook)


def _pivot(phrase: Phrase, anchor: int) -> int:
    """The place from which a loose phrase is sought: its first long word, which is rarer than a number, or `anchor`."""
    return next((at for at, part in enumerate(phrase) if isinstance(part, str) and len(part) >= _LONG_WORD), anchor)


@cache
def _loose_word(word: str) -> Phrase:
    if "*" in word or word == "##":
        return ("*",)
    if is_number(word):
        return (Group("<", (), name=word),)
    if is_sign(word):
        return (word,) if word in EDGES else (PAUSE,) if word in PAUSES else ()
    return (word,)


def _ways(number: str, joiners: str) -> str:
    """A pattern for a number in one token or several: two keycaps, "treinta y dos", "twenty first", "1 . er"."""
    if number == "####":
        return f"#### | 2 2000 [ [ and | {joiners} ] # [ [ {joiners} ] #1-9 ] ]"  # "two thousand and nine"
    numbers, ordinal = number_range(number), "º" * number.endswith("º")
    ways = [number, f"{number.removesuffix('º')} , [ * ]"] if ordinal else [number]
    if numbers.stop > 10 and not ordinal:
        ways.append("#0-9 #0-9")
    if tens := [str(ten) for ten in range(20, numbers.stop, 10) if ten + 10 > numbers.start]:
        ways.append(f"( {' | '.join(tens)} ) [ {joiners} ] #1-9{ordinal}")
    return " | ".join(ways)


@cache
def _rarity(words: Words) -> float:
    """Long words are rare. Numbers cost nothing, as most phrases need one, but "one" and "first" are no anchors."""
    if any(word in ("1", "2") or (word.endswith("º") and number_range(word).start <= 2) for word in words):
        return 0
    return min(math.inf if is_number(word) else len(word) for word in words)
