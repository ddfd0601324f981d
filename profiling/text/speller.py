"""Finds the standard word behind an unknown spelling. A language's rules propose; word frequency chooses.

A guess scores its word's Zipf frequency less the cost of the slips, and has to beat the spelling as typed.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from itertools import product, takewhile

from agewatch.profiling.text.dictionary import UNSEEN, dictionary
from agewatch.profiling.text.letters import bare, unaccented
from agewatch.profiling.text.lexicons import rows
from agewatch.profiling.text.slips import Slips

LONGEST_WORD = 40  # once runs of one letter are cut to three; anything longer is left as typed
MOST_CANDIDATES = 32  # the commonest words of each sound
MOST_RUNS = 4
MOST_GLUED_WORDS = 5
COMMON = 3.7  # a word that loses its vowels, or is glued to another, is at least this frequent
SLANG_FREQUENCY = 3.5
# A short string is near too many words for more than its accents and repeats to be changed, and names vary freely.
SHORTNESS = {1: 9.0, 2: 9.0, 3: 1.8, 4: 0.8, 5: 0.3}
CLEAR_SLIP = 1.5  # slips that cost less are spelling by ear, and pay only their share of SHORTNESS
OTHER_NAME = 1.4
SAME_LETTERS = 0.8  # a bonus: many words are typed more often without their accent than with it
LOST_VOWEL = 1.5  # no more than the cheapest habit that loses a vowel which is not silent
UNLISTED_WORD = 0.3
GLUED_SLANG = 0.3
STRETCHED_SLANG = 0.6
# Past LONG_WORD letters, each one makes it likelier that an unknown string is several words.
LONG_WORD = 9
GLUED_LETTER = 0.6
_CERTAIN = 9.0  # the Zipf frequency of a probability of 1

_RUN = re.compile(r"(.)\1+")
_LONG_RUN = re.compile(r"(.)(?=\1\1\1)")
_STRETCH = re.compile(r"(.)\1\1")
_REPEAT = re.compile(rb"(.)(?=\1)")
_ACCENTED = dict(zip("aeiou", "áéíóú", strict=True))
_VOWELS = b"aeiou"

Guess = tuple[float, str]


class Speller:
    """Applies `resources/<lang>/rules.tsv`. The Spanish file explains each kind of rule."""

    def __init__(self, lang: str) -> None:
        rules: dict[str, list[list[str]]] = defaultdict(list)
        for kind, *fields in rows(f"{lang}/rules.tsv"):
            rules[kind].append(fields)
        self._dictionary = dictionary(lang)
        self._costs = {name: float(cost) for name, cost in rules["cost"]}
        self._fallbacks = [(re.compile(pattern), meant) for pattern, meant in rules["fallback"]]
        self._slips = Slips(rules["habit"], self._costs["doubled"], self._costs["doubled last"])
        self._noise = re.compile("|".join(f"({pattern})" for pattern, _ in rules["noise"]))
        self.noises = [standard for _, standard in rules["noise"]]
        self._rewrites = [(re.compile(pattern), meant, float(cost)) for pattern, meant, cost in rules["rewrite"]]
        self._glued = {row[0]: row[1] for row in rules["glued"]}
        self._short_words, self._prefixes, self._never_last = (
            frozenset(word for (words,) in rules[kind] for word in words.split())
            for kind in ("short", "prefix", "never last")
        )
        alike = [letters.encode("latin-1") for (groups,) in rules["alike"] for letters in groups.split()]
        self._sounds = bytes.maketrans(b"".join(alike), b"".join(group[:1] * len(group) for group in alike))
        self._silent = rules["silent"][0][0].encode("latin-1")
        self._letters = rules["letters"][0][0]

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
        unseen = max(0, UNSEEN - self._costs["letter"] * max(0, len(typed) - len(SHORTNESS)))
        as_typed = best = (0.0 if stretched else seen or unseen), word
        best = max((best, *self._shortened(typed, slang)))
        for spelling, cost in self._rewritten(typed):
            best = self._nearest(typed, spelling, cost, best)
        if best is as_typed and not seen and (rare := self._rare(typed)):
            return rare
        if best is as_typed or thorough:
            score, words = self._split(typed, MOST_GLUED_WORDS if thorough else 2)
            length = 0 if seen else GLUED_LETTER * max(0, len(typed) - LONG_WORD)
            best = max(best, (score + length - SHORTNESS.get(len(typed), 0), words))
        meant = (self._mistyped(typed, best) if thorough and not stretched else best)[1]
        for pattern, replacement in self._fallbacks if meant == word and not seen else ():
            meant = pattern.sub(replacement, meant)
        return slang.get(meant, meant)

    def _key(self, words: str) -> bytes:
        """What is left of words once the letters that are confused are merged and those that are often lost go."""
        return words.encode("latin-1", "replace").translate(self._sounds, self._silent)

    def _index(self, words: list[str], lost: bytes) -> dict[bytes, tuple[str, ...]]:
        keys = _REPEAT.sub(b"", self._key("\n.".join(words)).translate(None, lost)).split(b"\n.")
        index: dict[bytes, tuple[str, ...]] = {}
        for key, word in zip(keys, words, strict=True):
            if len(alike := index.get(key, ())) < MOST_CANDIDATES:
                index[key] = (*alike, word)
        return index

    @cached_property
    def _by_sound(self) -> dict[bytes, tuple[str, ...]]:
        return self._index(list(self._dictionary.standard), b"")

    @cached_property
    def _common(self) -> list[str]:
        standard = self._dictionary.standard
        return list(takewhile(lambda word: standard[word] >= COMMON, standard))

    @cached_property
    def _by_consonants(self) -> dict[bytes, tuple[str, ...]]:
        return self._index(self._common, _VOWELS)

    def _rewritten(self, typed: str) -> list[tuple[str, float]]:
        spellings = [(typed, 0.0)]
        for pattern, meant, cost in self._rewrites:
            if pattern.search(typed):
                spellings += [(pattern.sub(meant, spelling), spent + cost) for spelling, spent in spellings[:3]]
        return spellings

    def _shortened(self, typed: str, slang: Mapping[str, str]) -> Iterator[Guess]:
        """Slang and unlisted words that were stretched: lmaooo, pelii."""
        pieces = _RUN.split(typed)
        if not 1 < len(pieces) <= 2 * MOST_RUNS + 1:
            return
        seen = self._dictionary.seen
        choices = [(piece, piece * 2) if place % 2 else (piece,) for place, piece in enumerate(pieces)]
        for spelling in map("".join, product(*choices)):
            if spelling != typed and spelling in slang and len(typed) > 2:
                yield max(seen.get(spelling, 0), SLANG_FREQUENCY) - STRETCHED_SLANG, slang[spelling]
        if (shortest := "".join(pieces)) in seen and len(shortest) > 2 and not pieces[-1]:
            yield seen[shortest] - UNLISTED_WORD - self._costs["doubled last"], shortest

    def _nearest(self, typed: str, spelling: str, spent: float, best: Guess) -> Guess:
        standard = self._dictionary.standard
        key = _REPEAT.sub(b"", self._key(spelling))
        for meant in self._by_sound.get(key, ()):
            if standard[meant] - spent + SAME_LETTERS <= best[0]:
                break
            best = self._better(best, typed, spelling, meant, spent)
        for meant in self._by_consonants.get(_REPEAT.sub(b"", key.translate(None, _VOWELS)), ()):
            if standard[meant] - spent - LOST_VOWEL <= best[0]:
                break
            if len(meant) > len(set(spelling)):
                best = self._better(best, typed, spelling, meant, spent)
        return best

    def _better(
        self, best: Guess, typed: str, spelling: str, meant: str, spent: float, accidents: bool = False
    ) -> Guess:
        frequency = self._dictionary.standard[meant]
        cost = spent + self._slips.cost(
            spelling, meant, frequency + SAME_LETTERS - spent - best[0], accidents=accidents
        )
        if cost == math.inf:
            return best
        if (letters := bare(typed)) == bare(meant):
            cost -= SAME_LETTERS
        else:
            cost += self._costs["respelling"] + SHORTNESS.get(len(letters), 0) * min(1, cost / CLEAR_SLIP)
        if meant in self._dictionary.names and unaccented(meant) != typed:
            cost += OTHER_NAME
        return (frequency - cost, meant) if frequency - cost > best[0] else best

    def _rare(self, typed: str) -> str | None:
        """The rare inflection, which no index holds, that is this spelling with an accent."""
        accented = (
            typed[:place] + accent + typed[place + 1 :]
            for place, letter in enumerate(typed)
            if (accent := _ACCENTED.get(letter))
        )
        return next(filter(self._dictionary.is_rare, accented), None) if "á" in self._letters else None

    @cached_property
    def _parts(self) -> dict[str, Guess]:
        """What can be one of several words that were typed without spaces."""
        standard, names = self._dictionary.standard, self._dictionary.names
        usable = (word for word in self._common if (word in self._short_words if len(word) <= 3 else word not in names))
        glued = {piece: (standard[meant] - GLUED_SLANG, meant) for piece, meant in self._glued.items()}
        return {word: (standard[word], word) for word in usable} | glued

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
        for meant in sorted(filter(self._dictionary.standard.__contains__, near)):
            best = self._better(best, typed, typed, meant, self._costs["accident"], accidents=True)
        return best


@cache
def speller(lang: str) -> Speller:
    return Speller(lang)
