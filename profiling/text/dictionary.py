"""A language's standard words and how often each spelling is used."""

from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.text.column import Column
from agewatch.profiling.text.lexicons import rows
from agewatch.profiling.text.table import WordLists

# Frequencies are on the Zipf scale, the base-10 logarithm of uses in a thousand million words: "the" is 7.7.
UNSEEN = 1.5
COMMON = 3.7  # a word that loses its vowels, or is glued to another, is at least this frequent
STEM = 5  # letters by which the rare words are filed


class Group(NamedTuple):
    """Words of one frequency, in lower case and with spaces between."""

    frequency: float
    is_name: bool
    words: str


class Frequencies:
    """How often each of some words is used. A dict would take ten times the memory."""

    def __init__(self, groups: list[Group]) -> None:
        self.groups = groups  # the commonest first
        self._lists = WordLists(((group.words, number) for number, group in enumerate(groups, 1)), np.uint16)

    def get(self, word: str) -> float | None:
        number = self._lists.bits_of(word)
        return self.groups[number - 1].frequency if number else None

    def __contains__(self, word: str) -> bool:
        return self._lists.bits_of(word) > 0

    def contain(self, words: Column) -> NDArray[np.bool_]:
        return self._lists.bits(words) > 0


class Dictionary:
    """A language's words, loaded from its folder in `resources`. All are looked up in lower case."""

    def __init__(self, lang: str) -> None:
        self._lang, listed = lang, rows(f"{lang}/words.tsv.zst")
        standard: list[Group] = []
        seen: list[Group] = []
        for status, zipf, spellings in listed:
            (seen if status == "seen" else standard).append(Group(float(zipf), status == "name", spellings.lower()))
        self.standard = Frequencies(standard)  # words and proper names
        self.seen = Frequencies(seen)  # spellings in use that no word list vouches for: loans, slang, mistakes
        self._cased = [spellings for status, _, spellings in listed if status == "name"]

    @cached_property
    def names(self) -> dict[str, str]:
        """How each proper name is cased."""
        return {name.lower(): name for names in self._cased for name in names.split()}

    @cached_property
    def _rare_endings(self) -> dict[str, str]:
        # Spanish has some 700,000 rare inflections.
        return {stem: f" {endings} " for stem, endings in rows(f"{self._lang}/rare_words.tsv.zst")}

    def __contains__(self, word: str) -> bool:
        return word in self.standard or self.are_rare([word])[0]

    def are_rare(self, words: list[str]) -> list[bool]:
        """Whether each is one of the inflections that are too rare to have a frequency."""
        endings = self._rare_endings.get
        return [(listed := endings(word[:STEM])) is not None and f" {word[STEM:]} " in listed for word in words]

    @cached_property
    def common(self) -> dict[str, float]:
        """The frequencies of the words, but not the names, that are at least COMMON."""
        groups = (group for group in self.standard.groups if group.frequency >= COMMON and not group.is_name)
        return {word: group.frequency for group in groups for word in group.words.split()}


@cache
def dictionary(lang: str) -> Dictionary:
    return Dictionary(lang)
