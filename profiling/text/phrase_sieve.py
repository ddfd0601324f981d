"""Tells in one pass over a line which of many patterns may match it, so that the others need not be tried.

The patterns become one automaton (Glushkov 1961), whose states are the bits of an integer. It leaves out what a pattern
only looks ahead at, so it passes some lines that do not match. It stops none that do.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import compress

from agewatch.profiling.text.memo import Memo
from agewatch.profiling.text.phrases import UNNAMED, UNREAD, Choice, Group, Phrasebook, is_wildcard, word_pattern

_REMEMBERED_STEPS = 1 << 13


class Sieve:
    """A state awaits a word. The lowest bits, one for each of `names`, await nothing: that pattern has matched."""

    def __init__(self, book: Phrasebook, names: Sequence[str]) -> None:
        self._book, self._names = book, names
        self._matched = (1 << len(names)) - 1
        self._next = [0] * len(names)  # for each state, those that its word leads to
        self._awaiting: dict[str, int] = defaultdict(int)  # for each word or wildcard, its states
        self._named = cache(lambda name, then: self._first(book.named(name), then))
        self._starts = 0
        for place, name in enumerate(names):
            self._starts |= self._named(name, 1 << place)
        self._named.cache_clear()
        self._every = (1 << len(self._next)) - 1
        self._wildcards = list(filter(is_wildcard, self._awaiting))
        self._fitting = re.compile("".join(f"(?=({word_pattern(each)})?)" for each in self._wildcards))
        self._awaiting[UNNAMED] = self._join("", *("*" in each and not each[0].isdigit() for each in self._wildcards))
        self._awaiting[UNREAD] = self._every
        self._states = Memo(self._states_for)
        self._joined = cache(self._join)
        self._after = lru_cache(_REMEMBERED_STEPS)(self._step)

    def possible(self, line: str) -> list[str]:
        """The names of the patterns that may match."""
        _, reached = self._walk(line.split(), 0, self._starts)
        return [name for place, name in enumerate(self._names) if reached >> place & 1]

    def may_span(self, piece: str, before: int | None, after: int | None) -> bool:
        """Whether a match may take in some word in the middle of this piece of a line.

        At least `before` words stand before that one and `after` behind it; None where the line itself starts or ends.
        """
        words = piece.split()
        first = before or 0
        last = max(len(words) - (after or 0), first)
        awaited, _ = self._walk(words[:first], 0 if before is None else self._every, self._starts)
        awaited, reached = self._walk(words[first:last], awaited, self._starts)
        awaited, later = self._walk(words[last:], awaited, 0)
        return bool(reached or later or (awaited and after is not None))

    def _walk(self, words: list[str], awaited: int, starts: int) -> tuple[int, int]:
        """The states that await the next word, and the patterns that have matched."""
        reached, after = 0, self._after
        for states in map(self._states.__getitem__, words):
            if met := (awaited | starts if awaited else starts) & states:
                awaited, matched = after(met)
                reached |= matched
            else:
                awaited = 0
        return awaited, reached

    def _first(self, choice: Choice, then: int) -> int:
        """Adds the states of a choice that the states `then` follow, and returns those with which it starts."""
        first, words = 0, []
        for sequence in choice:
            if len(sequence) == 1 and isinstance(sequence[0], str) and sequence[0] != "$":
                words.append(sequence[0])
                continue
            ahead = then
            for part in reversed(sequence):
                ahead = self._before(part, ahead)
            first |= ahead
        return first | self._state(words, then) if words else first

    def _before(self, part: str | Group, then: int) -> int:
        if isinstance(part, str):
            return then if part == "$" else self._state([part], then)
        if part.opener == "<":
            return self._named(part.name, then)
        if part.opener == "[":
            for _ in range(part.most):
                then |= self._first(part.choice, then)
            return then
        is_last = then <= self._matched  # then to look ahead is as good as to match
        return then if part.opener == "!(" or (part.opener == "&(" and not is_last) else self._first(part.choice, then)

    def _state(self, words: list[str], then: int) -> int:
        state = 1 << len(self._next)
        self._next.append(then)
        for word in words:
            self._awaiting[word] |= state
        return state

    def _states_for(self, word: str) -> int:
        fits = self._fitting.match(f"{word} ")
        assert fits
        return self._joined(word if word in self._awaiting else "", *map(bool, fits.groups()))

    def _join(self, word: str, *fits: bool) -> int:
        states = self._awaiting.get(word, 0)
        for wildcard in compress(self._wildcards, fits):
            states |= self._awaiting[wildcard]
        return states

    def _step(self, states: int) -> tuple[int, int]:
        """The states that these lead to, and the patterns that have matched."""
        awaited = 0
        while states:
            state = states.bit_length() - 1
            awaited, states = awaited | self._next[state], states ^ 1 << state
        return awaited, awaited & self._matched


@cache
def sieve_of(book: Phrasebook, names: tuple[str, ...]) -> Sieve | None:
    return Sieve(book, names) if names else None
