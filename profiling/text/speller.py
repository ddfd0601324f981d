"""Finds the standard word behind an unknown spelling. A language's rules propose; word frequency chooses."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from itertools import product, takewhile

from agewatch.profiling.text.dictionary import UNSEEN, dictionary
from agewatch.profiling.text.lexicons import rows
from agewatch.profiling.text.slips import DOUBLED_LETTER, MISSING_LETTER, Slips

LONGEST_WORD = 40  # after runs of one letter are cut to three; anything longer is left as typed
# Scores are Zipf frequencies less costs. A candidate has to beat the score of the spelling as typed.
COMMON = 3.7  # a word that loses most of its vowels, or is glued to another, is at least this frequent
SLANG_FREQUENCY = 3.5
SHORT_WORD_DOUBT = 0.6  # for each letter short of SAFE_LENGTH: short strings are near too many words
SAFE_LENGTH = 5
MISSING_SPACE = 1.0
GLUED_SLANG = 0.5
_CERTAIN = 9.0  # the Zipf frequency of a probability of 1

_RUN = re.compile(r"(.)\1+")
_LONG_RUN = re.compile(r"(.)\1\1+")
_ACCENTED = dict(zip("aeiou", "áéíóú", strict=True))
_VOWELS = b"aeiou"


def _first(run: re.Match[str]) -> str:
    return run[1]


class Speller:
    """Reads `resources/<lang>/rules.tsv`, which explains each kind of rule."""

    def __init__(self, lang: str) -> None:
        rules: dict[str, list[list[str]]] = defaultdict(list)
        for kind, *fields in rows(f"{lang}/rules.tsv"):
            rules[kind].append(fields)
        self._dictionary = dictionary(lang)
        self._slips = Slips(rules["habit"])
        self._noise = re.compile("|".join(f"({pattern})" for pattern, _ in rules["noise"]))
        self._noises = [standard for _, standard in rules["noise"]]
        self._rewrites = [(re.compile(pattern), meant, float(cost)) for pattern, meant, cost in rules["rewrite"]]
        self._glued = {form: standard for form, standard in rules["glued"]}
        self._short_words = {word for (words,) in rules["short"] for word in words.split()}
        alike = [letters.encode("latin-1") for (groups,) in rules["alike"] for letters in groups.split()]
        self._sounds = bytes.maketrans(b"".join(alike), b"".join(group[:1] * len(group) for group in alike))
        self._silent = "".join(letters for (letters,) in rules["silent"]).encode("latin-1")
        self._letters = "".join(letters for (letters,) in rules["letters"])

    def _key(self, words: str) -> bytes:
        """What is left of words, one a line, once letters that are confused are merged and those often lost go."""
        return words.encode("latin-1", "replace").translate(self._sounds, self._silent)

    def _index(self, words: list[str], lost: bytes) -> dict[bytes, tuple[str, ...]]:
        index: dict[bytes, tuple[str, ...]] = {}
        for word, key in zip(words, self._key("\n".join(words)).translate(None, lost).split(b"\n"), strict=True):
            key = _single(key)
            index[key] = (*index.get(key, ()), word)
        return index

    @cached_property
    def _by_sound(self) -> dict[bytes, tuple[str, ...]]:
        return self._index(list(self._dictionary.standard), b"")

    @cached_property
    def _by_consonants(self) -> dict[bytes, tuple[str, ...]]:
        standard = self._dictionary.standard
        return self._index(list(takewhile(lambda word: standard[word] >= COMMON, standard)), _VOWELS)

    def correct(self, word: str, slang: Mapping[str, str], *, thorough: bool = False, doubt: float = 0) -> str:
        """The likeliest meaning of a lower-case word that is in neither the dictionary nor `slang`, or the word itself.

        `thorough` also looks for typing accidents and longer strings of glued words, at some 30 times the cost.
        `doubt` is how much likelier the context makes it that the word is meant as typed.
        """
        typed, stretches = _LONG_RUN.subn(lambda run: run[0][:3], word)
        if noise := self._noise.fullmatch(typed):
            return self._noises[(noise.lastindex or 0) - 1].strip("=") or word
        if len(typed) > LONGEST_WORD or len(typed) < 2:
            return word
        if stretches:
            score = 0.0
        else:
            shortness = SHORT_WORD_DOUBT * max(0, SAFE_LENGTH - len(typed))
            score = max(self._dictionary.seen.get(typed, 0), UNSEEN + shortness) + doubt
        best = score, word
        for value, meant in self._shortened(typed, slang):
            best = max(best, (value, meant))
        for spelling, cost in self._rewritten(typed):
            best = self._nearest(spelling, cost, best)
        if best[1] == word:
            best = max(best, self._split(typed, parts=5 if thorough else 2))
        if best[1] == word and typed not in self._dictionary.seen:
            return next(filter(self._dictionary.__contains__, self._accented(typed)), None) or (
                self._mistyped(typed, best) if thorough else word
            )
        return self._mistyped(typed, best) if thorough and best[1] == word else best[1]

    def _rewritten(self, typed: str) -> list[tuple[str, float]]:
        spellings = [(typed, 0.0)]
        for pattern, meant, cost in self._rewrites:
            if pattern.search(typed):
                spellings += [(pattern.sub(meant, spelling), spent + cost) for spelling, spent in spellings[:4]]
        return spellings

    def _shortened(self, typed: str, slang: Mapping[str, str]) -> Iterator[tuple[float, str]]:
        """Slang and loans that were stretched: lmaooo, pelii."""
        pieces = _RUN.split(typed)
        if not 1 < len(pieces) <= 9:
            return
        seen = self._dictionary.seen
        choices = [(piece, piece * 2) if place % 2 else (piece,) for place, piece in enumerate(pieces)]
        shortest = "".join(pieces)
        for spelling in map("".join, product(*choices)):
            if spelling == typed or len(spelling) < 2:
                continue
            if spelling in slang:
                yield max(seen.get(spelling, 0), SLANG_FREQUENCY) - DOUBLED_LETTER, slang[spelling]
            elif spelling == shortest and spelling in seen and typed[-1] == typed[-2]:
                yield seen[spelling] - MISSING_LETTER, spelling

    def _nearest(self, spelling: str, spent: float, best: tuple[float, str]) -> tuple[float, str]:
        standard = self._dictionary.standard
        key = self._key(spelling)
        for candidates, least in (
            (self._by_sound.get(_single(key), ()), 0.0),
            (self._by_consonants.get(_single(key.translate(None, _VOWELS)), ()), 1.5),
        ):
            for meant in candidates:
                value = standard[meant] - spent
                if value - least <= best[0]:
                    break
                if not least or len(meant) > len(spelling):
                    best = max(best, (value - self._slips.cost(spelling, meant, value - best[0]), meant))
        return best

    def _accented(self, typed: str) -> Iterator[str]:
        """Spellings with one accent more, which reach the rare inflections that are not indexed."""
        if "á" in self._letters:
            for place, letter in enumerate(typed):
                if letter in _ACCENTED:
                    yield typed[:place] + _ACCENTED[letter] + typed[place + 1 :]

    def _part(self, piece: str) -> tuple[float, str] | None:
        """The score and standard form of one of several words that were typed without spaces."""
        meant = self._glued.get(piece, piece)
        frequency = self._dictionary.standard.get(meant, 0)
        if meant != piece:
            return frequency - GLUED_SLANG, meant
        usable = piece in self._short_words if len(piece) <= 3 else piece not in self._dictionary.names
        return (frequency, piece) if usable and frequency >= COMMON else None

    def _split(self, typed: str, parts: int) -> tuple[float, str]:
        best = (0.0, typed)
        for cut in range(1, len(typed)):
            if first := self._part(typed[:cut]):
                rest = self._part(typed[cut:]) or (parts > 2 and self._split(typed[cut:], parts - 1))
                if rest:
                    best = max(best, (first[0] + rest[0] - _CERTAIN - MISSING_SPACE, f"{first[1]} {rest[1]}"))
        return best

    def _mistyped(self, typed: str, best: tuple[float, str]) -> str:
        standard = self._dictionary.standard
        cuts = [(typed[:cut], typed[cut:]) for cut in range(1, len(typed) + 1)]
        near = {
            head + letter + tail[skip:] for head, tail in cuts for letter in ("", *self._letters) for skip in (0, 1)
        }
        near |= {head[:-1] + tail[:1] + head[-1] + tail[1:] for head, tail in cuts}
        for meant in sorted(near & standard.keys()):
            if meant not in self._dictionary.names:
                value = standard[meant]
                best = max(best, (value - self._slips.cost(typed, meant, value - best[0], accidents=True), meant))
        return best[1]


def _single(key: bytes) -> bytes:
    return _DOUBLE.sub(b"", key)


_DOUBLE = re.compile(rb"(.)(?=\1)")


@cache
def speller(lang: str) -> Speller:
    return Speller(lang)
