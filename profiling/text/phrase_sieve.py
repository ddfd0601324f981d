"""Tells in one pass over a line which of many patterns may match it, so that the others need not be tried.

The patterns become one automaton (Glushkov 1961), whose states are the bits of an integer. It leaves out what a pattern
only looks ahead at, so it passes some lines that do not match. It stops none that do. It can also follow tokens that
are not yet written as a line.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import compress

from agewatch.profiling.text.memo import Memo
from agewatch.profiling.text.phrase_lines import may_join, may_vanish
from agewatch.profiling.text.phrases import Choice, Group, Phrasebook, is_wildcard, word_pattern

_REMEMBERED = 1 << 14  # results of each kind
_MOST_WORDS = 6  # in a token that is worth following


# Both of these are known by their identity, which is far quicker to hash than thousands of bits.
@dataclass(frozen=True, eq=False, slots=True)
class _States:
    bits: int
    matched: int


@dataclass(frozen=True, eq=False, slots=True)
class Step:
    """The words of a token: for each, the states that await it, and whether it may vanish from the line."""

    words: tuple[tuple[int, bool], ...]


class Sieve:
    """A state awaits a word. The lowest bits, one for each of `names`, await nothing: that pattern has matched."""

    def __init__(self, book: Phrasebook, names: Sequence[str]) -> None:
        self.book, self._names = book, names
        self._matched = (1 << len(names)) - 1
        self._next = [0] * len(names)  # for each state, those that its word leads to
        self._awaiting: dict[str, int] = defaultdict(int)  # for each word or wildcard, its states
        self._named = cache(lambda name, then: self._first(book.named(name), then))
        self._starts = 0
        for place, name in enumerate(names):
            self._starts |= self._named(name, 1 << place)
        self._named.cache_clear()
        self._wildcards = list(filter(is_wildcard, self._awaiting))
        self._fitting = re.compile("".join(f"(?=({word_pattern(each)})?)" for each in self._wildcards))
        self._step = lru_cache(_REMEMBERED)(Step)
        self._after = lru_cache(_REMEMBERED)(self._take)
        self._following = lru_cache(_REMEMBERED)(self._follow)
        self._set = lru_cache(_REMEMBERED)(lambda bits: _States(bits, bits & self._matched))
        self._words = Memo(lambda word: self._step(((self._states_for(word), False),)))
        self._every = self._set((1 << len(self._next)) - 1)
        self._unsure = Step(())
        self.outside = Step(((self._states_for("."), False),))  # what lies before a post and after it
        self.unread = Step(((self._every.bits, False), (self._every.bits, True)))  # any word, or two glued
        endings = ("*" in each and not each[0].isdigit() for each in self._wildcards)
        self.unnamed = Step(((self._joined("", endings), False),))  # any word of letters that no pattern names

    def possible(self, line: str) -> list[str]:
        """The names of the patterns that may match."""
        awaited, reached, after = self._set(0), 0, self._after
        for step in map(self._words.__getitem__, line.split()):
            awaited = after(awaited, step, True, False)
            reached |= awaited.matched
        return [name for place, name in enumerate(self._names) if reached >> place & 1]

    def step(self, words: list[str]) -> Step:
        """That of a token which, taken alone, comes to these words."""
        if len(words) > _MOST_WORDS or any(map(may_join, words)):
            return self._unsure
        return self._step(tuple((self._states_for(word.removesuffix("+")), may_vanish(word)) for word in words))

    def may_span(self, steps: list[Step], middle: int, *, broken: bool) -> bool:
        """Whether a match may take in the token at `middle` of these few. If `broken`, a line may end at any."""
        awaited, after = self._every, self._after
        if self._unsure in steps:
            return True
        for step in steps[:middle]:
            awaited = after(self._set(0) if step is self.outside else awaited, step, True, broken)
        for at, step in enumerate(steps[middle:]):
            awaited = after(awaited, step, at == 0, broken)
            if awaited.matched or not awaited.bits or step is self.outside:
                return bool(awaited.matched)
        return True

    def _take(self, awaited: _States, step: Step, starting: bool, broken: bool) -> _States:
        """The states after a step, with the patterns that matched in it."""
        bits, starts = awaited.bits & ~self._matched, self._starts if starting else 0
        for fitting, vanishes in ((self.outside.words[0][0], True),) * broken + step.words:
            kept = bits if vanishes else bits & self._matched
            bits = kept | self._following((bits | starts) & fitting)
        return self._set(bits)

    def _follow(self, met: int) -> int:
        bits = 0
        while met:
            state = met.bit_length() - 1
            bits, met = bits | self._next[state], met ^ 1 << state
        return bits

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
        return self._joined(word, fits.groups())

    def _joined(self, word: str, fits: Iterable[object]) -> int:
        states = self._awaiting.get(word, 0)
        for wildcard in compress(self._wildcards, fits):
            states |= self._awaiting[wildcard]
        return states
