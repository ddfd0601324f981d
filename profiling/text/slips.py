"""How unlikely it is that someone who meant one word typed another: the channel of a noisy-channel speller.

A cost is in Zipf units, so it is subtracted from the meant word's frequency.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agewatch.profiling.text.letters import unaccented

MISSING_ACCENT = 0.5
WRONG_ACCENT = 1.9
# Accidents of the keyboard, as against habits of spelling.
SWAPPED_LETTERS = 2.2
MISSING_LETTER = 2.5
NEIGHBOURING_KEY = 2.7
STRAY_LETTER = 3.3

_KEYBOARD = ("qwertyuiop", "asdfghjklñ", "zxcvbnm")
_NEIGHBOURS = {
    pair
    for row in _KEYBOARD
    for place in range(len(row) - 1)
    for pair in (row[place : place + 2], row[place : place + 2][::-1])
}


class Habit(NamedTuple):
    """`typed` is written for `meant` after one of the letters `before` and ahead of one of `after`.

    The neighbours are those of the meant word; ^ and $ are its ends, and an empty string allows any.
    """

    typed: str
    meant: str
    cost: float
    before: str
    after: str


class Slips:
    def __init__(self, habits: Iterable[Sequence[str]], doubled: float, doubled_last: float) -> None:
        self._doubled, self._doubled_last = doubled, doubled_last
        self._habits: dict[tuple[str, str], list[Habit]] = defaultdict(list)
        for typed, meant, cost, before, after in habits:
            habit = Habit(typed.strip("-"), meant.strip("-"), float(cost), before.strip("-"), after.strip("-"))
            self._habits[habit.typed[:1], habit.meant[:1]].append(habit)

    def cost(self, typed: str, meant: str, limit: float, *, accidents: bool = False) -> float:
        """The cheapest way from one word to the other, or infinity where none costs less than `limit`."""
        typed, meant, bare = f"^{typed}$", f"^{meant}$", f"^{unaccented(meant)}$"
        best = math.inf
        paths = [(1, 1, 0.0)]
        while paths:
            i, j, spent = paths.pop()
            if spent >= limit:
                continue
            while typed[i] == meant[j] != "$":
                i += 1
                j += 1
            got, wanted = typed[i], bare[j]
            if got == wanted == "$":
                best = limit = spent
                continue
            if got == wanted or unaccented(got) == wanted:
                paths.append((i + 1, j + 1, spent + (MISSING_ACCENT if got == wanted else WRONG_ACCENT)))
                continue
            if got == typed[i - 1] or got == bare[j - 1]:
                stretched = got * 3 in typed[max(0, i - 2) : i + 2]
                doubled = self._doubled_last if wanted == "$" else self._doubled
                paths.append((i + 1, j, spent + (0 if stretched else doubled)))
            for key in ((got, wanted), (got, ""), ("", wanted)):
                for written, instead, cost, before, after in self._habits.get(key, ()):
                    end = j + len(instead)
                    fits = typed.startswith(written, i) and bare.startswith(instead, j)
                    if fits and (not before or bare[j - 1] in before) and (not after or bare[end] in after):
                        paths.append((i + len(written), end, spent + cost))
            if accidents and spent + SWAPPED_LETTERS < limit:
                paths += ((i + di, j + dj, spent + cost) for di, dj, cost in _accidents(typed, bare, i, j))
        return best


def _accidents(typed: str, meant: str, i: int, j: int) -> Iterable[tuple[int, int, float]]:
    """The letters used up on each side, and the cost, of each accident that explains a difference."""
    got, wanted = typed[i], meant[j]
    if wanted != "$":
        yield 0, 1, MISSING_LETTER
    if got != "$":
        beside = got + typed[i - 1] in _NEIGHBOURS or got + typed[i + 1] in _NEIGHBOURS
        yield 1, 0, NEIGHBOURING_KEY if beside else STRAY_LETTER
    if "$" not in (got, wanted):
        yield 1, 1, NEIGHBOURING_KEY if got + wanted in _NEIGHBOURS else STRAY_LETTER
        if typed[i + 1] == wanted and meant[j + 1] == got:
            yield 2, 2, SWAPPED_LETTERS
