"""Finds the standard word behind an unknown spelling. A language's rules propose; word frequency chooses.

A guess scores its word's Zipf frequency less the cost of the slips, and has to beat the spelling as typed.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from itertools import compress, product
from typing import Any

import re2

from agewatch.profiling.text.column import Column
from agewatch.profiling.text.dictionary import COMMON, UNSEEN, dictionary
from agewatch.profiling.text.lexicons import rows
from agewatch.profiling.text.nearest import SHORTNESS, Guess, Nearest

LONGEST_WORD = 40  # once runs of one letter are cut to three; anything longer is left as typed
MOST_RUNS = 4
MOST_GLUED_WORDS = 5
SLANG_FREQUENCY = 3.5
UNLISTED_WORD = 0.3
GLUED_SLANG = 0.3
STRETCHED_SLANG = 0.6
SHORT_WORD = 5  # letters; each further one makes it less likely that an unknown string is meant as typed
# Past LONG_WORD letters, each one makes it likelier that an unknown string is several words.
LONG_WORD = 9
GLUED_LETTER = 0.6
_CERTAIN = 9.0  # the Zipf frequency of a probability of 1

_RUN = re.compile(r"(.)\1+")
_LONG_RUN = re.compile(r"(.)(?=\1\1\1)")
_STRETCH = re.compile(r"(.)\1\1")
_ACCENTED = dict(zip("aeiou", "áéíóú", strict=True))


def _pattern_set(patterns: list[str]) -> Any:
    """Tells in one pass which of the patterns a word holds. For that, to look ahead or behind is to match."""
    found = re2.Set.SearchSet()
    for pattern in patterns:
        found.Add(re.sub(r"\(\?<?=", "(?:", pattern).replace(r"\w", r"[\pL\pN_]"))
    found.Compile()
    return found


class Speller:
    """Applies `resources/<lang>/rules.tsv`. The Spanish file explains each kind of rule."""

    def __init__(self, lang: str) -> None:
        rules: dict[str, list[list[str]]] = defaultdict(list)
        for kind, *fields in rows(f"{lang}/rules.tsv"):
            rules[kind].append(fields)
        self._dictionary = dictionary(lang)
        self._costs = defaultdict(float, {name: float(cost) for name, cost in rules["cost"]})
        self._fallbacks = [(re.compile(pattern), meant) for pattern, meant in rules["fallback"]]
        self._nearest = Nearest(self._dictionary, rules, self._costs)
        self._noise = re.compile("|".join(f"({pattern})" for pattern, _ in rules["noise"]))
        self.noises = [standard for _, standard in rules["noise"]]
        self._rewrites = [(re.compile(pattern), meant, float(cost)) for pattern, meant, cost in rules["rewrite"]]
        self._any_rewrite = _pattern_set([pattern for pattern, _, _ in rules["rewrite"]])
        self._glued = {row[0]: row[1] for row in rules["glued"]}
        self._short_words, self._prefixes, self._never_last = (
            frozenset(word for (words,) in rules[kind] for word in words.split())
            for kind in ("short", "prefix", "never last")
        )
        self._letters = "".join(letters for (letters,) in rules["letters"])

    def correct(self, word: str, slang: Mapping[str, str], *, thorough: bool = False) -> str:
        """The likeliest meaning of a lower-case word that is in neither the dictionary nor `slang`, or the word itself.

        `thorough` also looks for typing accidents and for longer strings of glued words, at some ten times the cost.
        """
        stretched = _STRETCH.search(word)
        typed = _LONG_RUN.sub("", word) if stretched else word
        if noise := self._noise.fullmatch(typed):
            return self.noises[(noise.lastindex or 0) - 1].strip("=") or word
        if typed in slang:
            return slang[typed]
        if not 1 < len(typed) <= LONGEST_WORD:
            return word
        seen = self._dictionary.seen.get(typed)
        unseen = max(0.0, UNSEEN - self._costs["letter"] * max(0, len(typed) - SHORT_WORD))
        as_typed = best = (0.0 if stretched else seen or unseen), word
        if _RUN.search(typed):
            best = max((best, *self._shortened(typed, slang)))
        for spelling, cost in self._rewritten(typed):
            best = self._nearest.by_sound(typed, spelling, cost, best)
        if best is as_typed and not seen and (rare := self._rare(typed)):
            return rare
        if best is as_typed or thorough:
            score, words = self._split(typed, MOST_GLUED_WORDS if thorough else 2)
            length = 0 if seen else GLUED_LETTER * max(0, len(typed) - LONG_WORD)
            best = max(best, (score + length - SHORTNESS[min(len(typed), SHORT_WORD + 1)], words))
        meant = (self._mistyped(typed, best) if thorough and not stretched else best)[1]
        for pattern, replacement in self._fallbacks if meant == word and not seen else ():
            if pattern.search(meant):  # far quicker than a `sub` that finds nothing
                meant = pattern.sub(replacement, meant)
        return slang.get(meant, meant)

    def _rewritten(self, typed: str) -> list[tuple[str, float]]:
        spellings = [(typed, 0.0)]
        for place in sorted(self._any_rewrite.Match(typed.encode("utf-8", "replace")) or ()):
            pattern, meant, cost = self._rewrites[place]
            spellings += [(pattern.sub(meant, spelling), spent + cost) for spelling, spent in spellings[:3]]
        return spellings

    def _shortened(self, typed: str, slang: Mapping[str, str]) -> Iterator[Guess]:
        """Slang and unlisted words that were stretched: lmaooo, pelii."""
        pieces = _RUN.split(typed)
        if len(pieces) > 2 * MOST_RUNS + 1:
            return
        seen = self._dictionary.seen
        choices = [(piece, piece * 2) if place % 2 else (piece,) for place, piece in enumerate(pieces)]
        for spelling in map("".join, product(*choices)):
            if spelling != typed and spelling in slang and len(typed) > 2:
                yield max(seen.get(spelling) or 0, SLANG_FREQUENCY) - STRETCHED_SLANG, slang[spelling]
        if not pieces[-1] and len(shortest := "".join(pieces)) > 2 and (frequency := seen.get(shortest)):
            yield frequency - UNLISTED_WORD - self._costs["doubled last"], shortest

    def _rare(self, typed: str) -> str | None:
        """The rare inflection, which no index holds, that is this spelling with an accent."""
        vowels = (at for at, letter in enumerate(typed if "á" in self._letters else "") if letter in _ACCENTED)
        accented = [f"{typed[:at]}{_ACCENTED[typed[at]]}{typed[at + 1 :]}" for at in vowels]
        return next(compress(accented, self._dictionary.are_rare(accented)), None) if accented else None

    @cached_property
    def _parts(self) -> dict[str, Guess]:
        """What can be one of several words that were typed without spaces."""
        frequency = self._dictionary.standard.get
        parts = {word: (common, word) for word, common in self._dictionary.common.items() if len(word) > 3}
        parts |= {word: (common, word) for word in self._short_words if (common := frequency(word) or 0) >= COMMON}
        return parts | {piece: ((frequency(meant) or 0) - GLUED_SLANG, meant) for piece, meant in self._glued.items()}

    def _split(self, typed: str, parts: int) -> Guess:
        best, known = (-_CERTAIN, typed), self._parts.get
        for cut in range(1, len(typed)):
            head = typed[:cut]
            if (first := known(head)) and head not in self._prefixes and (tail := typed[cut:]) not in self._never_last:
                rest = known(tail) or (parts > 2 and self._split(tail, parts - 1))
                if rest:
                    best = max(best, (first[0] + rest[0] - _CERTAIN - self._costs["space"], f"{first[1]} {rest[1]}"))
        return best

    def _mistyped(self, typed: str, best: Guess) -> Guess:
        """Words one keystroke away. The first letter is seldom the wrong one."""
        cuts = [(typed[:cut], typed[cut:]) for cut in range(1, len(typed) + 1)]
        letters = ("", *self._letters)
        near = {head + letter + tail[skip:] for head, tail in cuts for letter in letters for skip in (0, 1)}
        near |= {head[:-1] + tail[:1] + head[-1] + tail[1:] for head, tail in cuts}
        for meant in sorted(compress(near, self._dictionary.standard.contain(Column.of(list(near))).tolist())):
            best = self._nearest.by_accident(typed, meant, self._costs["accident"], best)
        return best


@cache
def speller(lang: str) -> Speller:
    return Speller(lang)
